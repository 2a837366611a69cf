"""Viterbi's search for the best states of a run of Han characters, as `jieba.posseg` does it."""

from typing import Any, NamedTuple

import numpy as np

from wenlei.jit.kernels import kernel, step
from wenlei.segmenter.jieba_data import UNSEEN
from wenlei.segmenter.tag_model import TagModel
from wenlei.text.dictionary import FIRST_HAN, LAST_HAN

_STATES = 256


class Trellis(NamedTuple):
    """Working space. `scores` and `closers` have a row for even and one for odd positions."""

    scores: np.ndarray  # by state; -inf if it cannot be reached
    closers: np.ndarray  # the reachable states that end a word, in order
    closer_counts: np.ndarray
    emissions: np.ndarray  # by state, for one character
    sources: np.ndarray  # [position, state]: the state before it on its best path


@kernel
def new_trellis(codes: np.ndarray, offsets: np.ndarray) -> Trellis:
    """Space for the longest run of Han characters in some texts."""
    longest = 0
    for row in range(len(offsets) - 1):
        run = 0
        for at in range(offsets[row], offsets[row + 1]):
            run = (run + 1) * ((codes[at] >= FIRST_HAN) & (codes[at] <= LAST_HAN))
            longest = max(longest, run)
    return Trellis(
        np.empty((2, _STATES), np.float64),
        np.empty((2, _STATES), np.uint8),
        np.empty(2, np.int32),
        np.empty(_STATES, np.float64),
        np.empty((longest, _STATES), np.uint8),
    )


@step
def search(model: TagModel, trellis: Trellis, text: np.ndarray, start: int, stop: int) -> int:
    """Fill `trellis.sources` for `text[start:stop]`, and return the best path's last state."""
    for at in range(stop - start):
        char = text[np.uintp(start + at)] - FIRST_HAN
        for state in range(_STATES):
            trellis.scores[at & 1, state] = -np.inf
        trellis.closer_counts[at & 1] = 0
        if not _enter_allowed(model, trellis, at, char):
            _enter_all(model, trellis, at, char)
    best, last = -np.inf, 0
    for state in range(_STATES):
        if trellis.scores[stop - start - 1 & 1, state] >= best:
            best, last = trellis.scores[stop - start - 1 & 1, state], state
    return last


@step
def _enter_allowed(model: TagModel, trellis: Trellis, at: int, char: int) -> bool:
    """Try the states that the character is known to take. Returns whether any can be reached."""
    reached = False
    for index in range(model.allowed_offsets[char], model.allowed_offsets[char + 1]):
        reached |= _enter(model, trellis, at, model.allowed[index], model.allowed_emissions[index])
    return reached


@step
def _enter_all(model: TagModel, trellis: Trellis, at: int, char: int) -> None:
    for state in range(_STATES):
        trellis.emissions[state] = UNSEEN
    for index in range(model.emitter_offsets[char], model.emitter_offsets[char + 1]):
        trellis.emissions[model.emitters[index]] = model.emissions[index]
    for state in range(_STATES):
        _enter(model, trellis, at, np.uint8(state), trellis.emissions[state])


@step
def _enter(model: TagModel, trellis: Trellis, at: int, state: Any, emission: float) -> bool:
    if at == 0:
        score = model.starts[state] + emission
    else:
        score, source = _best_source(model, trellis, at - 1 & 1, state, emission)
        trellis.sources[np.uintp(at), state] = source
    reached = score > -np.inf
    trellis.scores[at & 1, state] = score
    trellis.closers[at & 1, np.uintp(trellis.closer_counts[at & 1])] = state
    trellis.closer_counts[at & 1] += reached & model.closes_word[state]
    return reached


@step
def _best_source(
    model: TagModel, trellis: Trellis, side: int, state: int, emission: float
) -> tuple[float, int]:
    """The emission is added before comparing, since UNSEEN turns every difference into a tie."""
    candidates = model.sources[model.source_offsets[state] : model.source_offsets[state + 1]]
    # A word can open after dozens of states, of which few are usually reachable.
    if model.opens_word[state] and trellis.closer_counts[side] < len(candidates):
        candidates = trellis.closers[side, : trellis.closer_counts[side]]
    best, best_source = -np.inf, 0
    for source in candidates:
        score = trellis.scores[side, source] + model.transitions[state, source] + emission
        best_source = source if score >= best else best_source
        best = score if score > best else best
    return best, best_source
