"""jieba's accurate mode: dictionary words, and a four-state HMM for the characters left over."""

from typing import NamedTuple

import numpy as np

from wenlei.jit.cache import Arrays
from wenlei.jit.kernels import kernel, step
from wenlei.jit.once import locked_cache
from wenlei.segmenter import jieba_data
from wenlei.segmenter.routes import (
    DIGIT,
    DOT,
    HAN,
    LETTER,
    PERCENT,
    SYMBOL,
    Graph,
    Route,
    class_of,
    end_of_singles,
    end_of_token,
    find_route,
    is_word,
    new_route,
    skip,
    starts_run,
)
from wenlei.segmenter.trie import find
from wenlei.text.dictionary import FIRST_HAN, LAST_HAN

# A character begins a word, is in its middle, ends it, or is a word by itself.
_STATES = "BMES"
_BEGIN, _MIDDLE, _END, _SINGLE = range(4)
# The model is one table: a row of four emissions per character, then transitions and starts.
_TRANSITIONS = LAST_HAN - FIRST_HAN + 1
_STARTS = _TRANSITIONS + len(_STATES)


class _Cutter(NamedTuple):
    """What the steps share while they cut one text."""

    graph: Graph
    forced: np.ndarray
    model: np.ndarray
    text: np.ndarray
    route: Route
    states: np.ndarray


@locked_cache
def boundary_model() -> np.ndarray:
    return jieba_data.cached_tables("boundaries", _build_model)["model"]


def _build_model() -> Arrays:
    starts, transitions, emissions = (
        jieba_data.read_model("finalseg", f"prob_{name}") for name in ("start", "trans", "emit")
    )
    characters = map(chr, range(FIRST_HAN, LAST_HAN + 1))
    rows = [[emissions[s].get(char, jieba_data.UNSEEN) for s in _STATES] for char in characters]
    rows += [[transitions[old].get(new, jieba_data.UNSEEN) for new in _STATES] for old in _STATES]
    rows += [[starts[state] for state in _STATES]]
    return {"model": np.array(rows)}


@kernel
def cut_texts(
    labels: np.ndarray,
    nodes: np.ndarray,
    log_freqs: np.ndarray,
    log_total: float,
    forced: np.ndarray,
    model: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    ends: np.ndarray,
    token_offsets: np.ndarray,
) -> int:
    """Fill `ends` and `token_offsets`, and return the number of tokens."""
    graph, route = Graph(labels, nodes, log_freqs), new_route(offsets)
    states = np.empty(len(route.labels), np.uint8)
    count = token_offsets[0] = 0
    for row in range(len(offsets) - 1):
        text = codes[offsets[row] : offsets[row + 1]]
        find_route(graph, log_total, text, route)
        cutter = _Cutter(graph, forced, model, text, route, states)
        count = token_offsets[row + 1] = _follow_route(cutter, offsets[row], ends, count)
    return count


@step
def _follow_route(cutter: _Cutter, origin: int, ends: np.ndarray, count: int) -> int:
    """Write the tokens' ends. A run of single characters first gets new lengths in the route."""
    text, route = cutter.text, cutter.route
    at = run_end = 0
    while at < len(text):
        if starts_run(route, at) and at >= run_end:
            run_end = end_of_singles(route, at)
            # As in jieba, a dictionary word that the route split does not go to the HMM.
            if not is_word(cutter.graph, route, at, run_end):
                _cut_unknown(cutter, at, run_end)
        at = end_of_token(text, route, at)
        ends[np.uintp(count)] = origin + at
        count += 1
    return count


@step
def _cut_unknown(cutter: _Cutter, at: int, stop: int) -> None:
    while at < stop:
        end = skip(cutter.text, at, stop, HAN)
        if end == at:
            end = _end_of_ascii(cutter.text, at, stop)
            cutter.route.lengths[at] = end - at
        elif end > at + 1:
            _join_han(cutter, at, end, _run_viterbi(cutter, at, end))
        at = end


@step
def _end_of_ascii(text: np.ndarray, at: int, stop: int) -> int:
    """A token is letters and digits, with any decimals and percent sign, or a run of the rest."""
    end = skip(text, at, stop, LETTER | DIGIT)
    if end == at:
        return skip(text, at, stop, DOT | PERCENT | SYMBOL)
    if end + 1 < stop and class_of(text[end]) == DOT and class_of(text[end + 1]) == DIGIT:
        end = skip(text, end + 1, stop, DIGIT)
    return end + 1 if end < stop and class_of(text[end]) == PERCENT else end


@step
def _run_viterbi(cutter: _Cutter, start: int, stop: int) -> int:
    """Note each state's best predecessor in two bits of `states`. Returns the last state."""
    model = cutter.model
    row = np.uintp(cutter.text[start] - FIRST_HAN)
    begin = model[_STARTS, _BEGIN] + model[row, _BEGIN]
    middle = model[_STARTS, _MIDDLE] + model[row, _MIDDLE]
    end = model[_STARTS, _END] + model[row, _END]
    single = model[_STARTS, _SINGLE] + model[row, _SINGLE]
    for at in range(start + 1, stop):
        char = cutter.text[np.uintp(at)] - FIRST_HAN
        scores = (begin, middle, end, single)
        begin, to_begin = _better(model, char, scores, _END, _SINGLE, _BEGIN)
        middle, to_middle = _better(model, char, scores, _BEGIN, _MIDDLE, _MIDDLE)
        end, to_end = _better(model, char, scores, _BEGIN, _MIDDLE, _END)
        single, to_single = _better(model, char, scores, _END, _SINGLE, _SINGLE)
        cutter.states[np.uintp(at)] = to_begin | to_middle << 2 | to_end << 4 | to_single << 6
    return _SINGLE if single >= end else _END


@step
def _better(
    model: np.ndarray, char: int, scores: tuple[float, ...], first: int, second: int, state: int
) -> tuple[float, int]:
    """The better predecessor of `state`. Adding UNSEEN rounds scores, so ties are common."""
    emission = model[np.uintp(char), state]
    by_first = scores[first] + model[_TRANSITIONS + first, state] + emission
    by_second = scores[second] + model[_TRANSITIONS + second, state] + emission
    return max(by_first, by_second), second if by_second >= by_first else first


@step
def _join_han(cutter: _Cutter, start: int, stop: int, state: int) -> None:
    """Follow the best path back, and give each of its words a length."""
    route, end = cutter.route, stop
    for at in range(stop - 1, start - 1, -1):
        state = cutter.states[np.uintp(at)] >> 2 * state & 3
        if at == start or state >= _END:
            if end - at > 1 and not _is_forced(cutter, at, end):
                route.lengths[np.uintp(at)] = end - at
            end = at


@step
def _is_forced(cutter: _Cutter, start: int, stop: int) -> bool:
    return (
        len(cutter.forced) > 0
        and cutter.forced[find(cutter.graph.nodes, cutter.route.labels, start, stop)]
    )
