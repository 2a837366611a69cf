"""jieba's route: the most probable path through the DAG of a text's dictionary words."""

from typing import Any, NamedTuple

import numpy as np

from wenlei.jit.kernels import kernel, step
from wenlei.segmenter.trie import BREAK, child, find, value_of
from wenlei.text.dictionary import FIRST_HAN, LAST_HAN

# The trie is too large for the processor's cache. Walking it one level at a time for a window
# of positions lets the cache misses overlap, and needs no branch that could be mispredicted.
_WINDOW, _LEVELS = 256, 4
# Indexed by a truth value, since LLVM turns a choice between two floats into a branch.
_FLOORS, _FACTORS = np.array([-np.inf, 0.0]), np.array([0.0, 1.0])


class Graph(NamedTuple):
    """The dictionary, as the search for a route needs it."""

    labels: np.ndarray  # uint16 by code point; BREAK outside blocks, and in the last place
    nodes: np.ndarray  # the trie, whose values index `log_freqs`
    log_freqs: np.ndarray  # -inf for what is not a word


class Route(NamedTuple):
    """Working space for one text, by position in it."""

    labels: np.ndarray
    scores: np.ndarray  # log probability of the best route from here to the block's end
    lengths: np.ndarray  # of that route's first word; 0 for a character outside blocks
    reached: np.ndarray  # [level, position in the window]: the trie's node that far on


@kernel
def new_route(offsets: np.ndarray) -> Route:
    """Space for the longest of some texts."""
    size = 0
    for row in range(len(offsets) - 1):
        size = max(size, offsets[row + 1] - offsets[row])
    size += _LEVELS
    return Route(
        np.empty(size, np.uint16),
        np.empty(size, np.float64),
        np.empty(size, np.int32),
        np.empty((_LEVELS, _WINDOW), np.int64),
    )


@step
def find_route(graph: Graph, log_total: float, text: np.ndarray, route: Route) -> None:
    """Fill `route` for `text`, from its end."""
    for at in range(len(text)):
        route.labels[at] = graph.labels[min(text[at], len(graph.labels) - 1)]
    for at in range(len(text), len(text) + _LEVELS):
        route.labels[at], route.scores[at], route.lengths[at] = BREAK, 0.0, 0
    for stop in range(len(text), 0, -_WINDOW):
        start = max(stop - _WINDOW, 0)
        _walk_trie(graph.nodes, route.labels[start:], route.reached, stop - start)
        _choose_words(graph, log_total, route, start, stop)


@step
def _walk_trie(nodes: np.ndarray, labels: np.ndarray, reached: np.ndarray, size: int) -> None:
    root = nodes[0]
    for at in range(size):
        reached[0, at] = child(nodes, root, labels[at])
    for level in range(1, _LEVELS):
        for at in range(size):
            reached[level, at] = child(nodes, reached[level - 1, at], labels[np.uintp(at + level)])


@step
def _choose_words(graph: Graph, log_total: float, route: Route, start: int, stop: int) -> None:
    """The order of the additions, and the longer word winning a tie, are jieba's."""
    score = route.scores[stop]
    for at in range(stop - 1, start - 1, -1):
        longer, length = _best_longer_word(graph, log_total, route, at, np.uintp(at - start))
        log_freq = graph.log_freqs[value_of(route.reached[0, np.uintp(at - start)])]
        # Where no word at all starts, the character counts as seen once.
        log_freq = max(log_freq, _FLOORS[np.uintp(longer == -np.inf)])
        single = log_freq - log_total + score
        inside = route.labels[np.uintp(at)] != BREAK
        route.lengths[np.uintp(at)] = inside + (length - 1) * (longer >= single)
        score = route.scores[np.uintp(at)] = max(single, longer) * _FACTORS[np.uintp(inside)]


@step
def _best_longer_word(
    graph: Graph, log_total: float, route: Route, at: int, column: Any
) -> tuple[float, int]:
    """The score and length of the best word of two characters or more; -inf if there is none."""
    two = _score(graph, log_total, route, route.reached[1, column], at + 2)
    three = _score(graph, log_total, route, route.reached[2, column], at + 3)
    best, best_length = max(two, three), 2 + (three >= two)
    node, length = route.reached[3, column], 4
    while node != 0:
        score = _score(graph, log_total, route, node, at + length)
        if score >= best:
            best, best_length = score, length
        node = child(graph.nodes, node, route.labels[np.uintp(at + length)])
        length += 1
    return best, best_length


@step
def _score(graph: Graph, log_total: float, route: Route, node: int, end: int) -> float:
    return graph.log_freqs[value_of(node)] - log_total + route.scores[np.uintp(end)]


@step
def end_of_singles(route: Route, at: int) -> int:
    """Where the run of one-character words that starts at `at` ends."""
    while route.lengths[np.uintp(at)] == 1:
        at += 1
    return at


@step
def is_word(graph: Graph, route: Route, start: int, stop: int) -> bool:
    return graph.log_freqs[find(graph.nodes, route.labels, start, stop)] > -np.inf


@step
def end_of_token(text: np.ndarray, route: Route, at: int) -> int:
    """Outside blocks each character is a token, except that CR LF is one."""
    if text[np.uintp(at)] == 0x0D and at + 1 < len(text) and text[at + 1] == 0x0A:
        return at + 2
    return at + max(route.lengths[np.uintp(at)], 1)


@step
def starts_run(route: Route, at: int) -> bool:
    """Whether two one-character words follow, tested with one branch, not two."""
    return (route.lengths[np.uintp(at)] ^ 1 | route.lengths[np.uintp(at + 1)] ^ 1) == 0


# Classes of the characters in a block, as bits so that they can be combined.
HAN, LETTER, DIGIT, DOT, PERCENT, SYMBOL = 1, 2, 4, 8, 16, 32


@step
def class_of(code: int) -> int:
    if FIRST_HAN <= code <= LAST_HAN:
        return HAN
    if 0x30 <= code <= 0x39:
        return DIGIT
    if 0x61 <= code | 0x20 <= 0x7A:
        return LETTER
    return DOT if code == 0x2E else PERCENT if code == 0x25 else SYMBOL


@step
def skip(text: np.ndarray, at: int, stop: int, classes: int) -> int:
    """The first position from `at` whose character is in none of `classes`, or `stop`."""
    while at < stop and class_of(text[np.uintp(at)]) & classes:
        at += 1
    return at
