"""The most probable way through a text's dictionary words, which cutting and tagging share."""

from typing import NamedTuple

import numpy as np

from wenlei.text.dictionary import FIRST_HAN, LAST_HAN
from wenlei.text.kernels import kernel, step
from wenlei.text.trie import BREAK, child, find, value_of

# Nearly all words are this short. Looking this far ahead whether or not the trie goes on
# is cheaper than the branch that would be mispredicted.
_LOOKAHEAD = 3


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


@kernel
def new_route(offsets: np.ndarray) -> Route:
    """Space for the longest of some texts."""
    size = 0
    for row in range(len(offsets) - 1):
        size = max(size, offsets[row + 1] - offsets[row])
    size += _LOOKAHEAD + 1
    return Route(np.empty(size, np.uint16), np.empty(size, np.float64), np.empty(size, np.int32))


@step
def find_route(graph: Graph, log_total: float, text: np.ndarray, route: Route) -> None:
    """Fill `route` for `text`, from its end."""
    for at in range(len(text)):
        route.labels[at] = graph.labels[min(text[at], len(graph.labels) - 1)]
    for at in range(len(text), len(text) + _LOOKAHEAD + 1):
        route.labels[at], route.scores[at], route.lengths[at] = BREAK, 0.0, 0
    for at in range(len(text) - 1, -1, -1):
        score, length = _best_word(graph, log_total, route, at)
        inside = route.labels[np.uintp(at)] != BREAK
        route.scores[np.uintp(at)] = score if inside else 0.0
        route.lengths[np.uintp(at)] = length if inside else 0


@step
def _best_word(graph: Graph, log_total: float, route: Route, at: int) -> tuple[float, int]:
    """The order of the additions, and the longer word winning a tie, are jieba's."""
    best, best_length = -np.inf, 1
    length = 0
    node = child(graph.nodes, graph.nodes[0], route.labels[np.uintp(at)])
    while length < _LOOKAHEAD or node != 0:
        length += 1
        after = np.uintp(at + length)
        score = graph.log_freqs[value_of(node)] - log_total + route.scores[after]
        best_length = length if score >= best else best_length
        best = score if score >= best else best
        node = child(graph.nodes, node, route.labels[after])
    if best == -np.inf:  # No word starts here: the character counts as seen once.
        return route.scores[np.uintp(at + 1)] - log_total, 1
    return best, best_length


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
def end_of_loner(text: np.ndarray, at: int) -> int:
    """Outside blocks each character is a token, except that CR LF is one."""
    pair = text[np.uintp(at)] == 0x0D and at + 1 < len(text) and text[at + 1] == 0x0A
    return at + 2 if pair else at + 1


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
