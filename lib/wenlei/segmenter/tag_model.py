"""The HMM of `jieba.posseg`, whose 256 states pair a place in a word with a tag, as flat tables."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from wenlei.jit.cache import Arrays
from wenlei.jit.once import locked_cache
from wenlei.segmenter import jieba_data
from wenlei.text.dictionary import FIRST_HAN, LAST_HAN


class TagModel(NamedTuple):
    """States are numbered in sorted order, since jieba gives a tie to the one that sorts last."""

    starts: np.ndarray  # by state, as are the next two
    closes_word: np.ndarray
    opens_word: np.ndarray
    transitions: np.ndarray  # [to, from]; -inf where there is none
    source_offsets: np.ndarray  # by state, into `sources`
    sources: np.ndarray  # the states that lead to it, in order
    allowed_offsets: np.ndarray  # by character, into the next two; none listed means all
    allowed: np.ndarray
    allowed_emissions: np.ndarray
    emitter_offsets: np.ndarray  # by character, into the next two
    emitters: np.ndarray
    emissions: np.ndarray


@locked_cache
def tag_model() -> tuple[TagModel, list[str]]:
    """The model, and the tag of each state."""
    tables = jieba_data.cached_tables("tags", _build_tables)
    return TagModel(*(tables[name] for name in TagModel._fields)), tables["tags"].tolist()


def _build_tables() -> Arrays:
    starts, transitions, emissions, allowed_by_char = (
        jieba_data.read_model("posseg", name)
        for name in ("prob_start", "prob_trans", "prob_emit", "char_state_tab")
    )
    states = sorted(transitions)
    number = {state: at for at, state in enumerate(states)}
    characters = [chr(code) for code in range(FIRST_HAN, LAST_HAN + 1)]
    emitted: dict[str, dict[int, float]] = {}
    for state in states:
        for char, emission in emissions[state].items():
            emitted.setdefault(char, {})[number[state]] = emission

    matrix = np.array([[transitions[old].get(new, -np.inf) for old in states] for new in states])
    sources = [np.flatnonzero(row > -np.inf).tolist() for row in matrix]
    emitters = [emitted.get(char, {}) for char in characters]
    allowed = [sorted(map(number.__getitem__, allowed_by_char.get(c, ()))) for c in characters]
    allowed_emissions = [
        [known.get(state, jieba_data.UNSEEN) for state in listed]
        for listed, known in zip(allowed, emitters, strict=True)
    ]
    model = TagModel(
        starts=np.array([starts[state] for state in states]),
        closes_word=np.array([place in "ES" for place, _ in states]),
        opens_word=np.array([place in "BS" for place, _ in states]),
        transitions=matrix,
        source_offsets=_offsets(sources),
        sources=_flat(sources, np.uint8),
        allowed_offsets=_offsets(allowed),
        allowed=_flat(allowed, np.uint8),
        allowed_emissions=_flat(allowed_emissions, np.float64),
        emitter_offsets=_offsets(emitters),
        emitters=_flat(emitters, np.uint8),
        emissions=_flat([known.values() for known in emitters], np.float64),
    )
    return {**model._asdict(), "tags": np.array([tag for _, tag in states])}


def _offsets(rows: Sequence[Collection[object]]) -> np.ndarray:
    return np.cumsum([0, *map(len, rows)], dtype=np.uint32)


def _flat(rows: Sequence[Collection[object]], dtype: type) -> np.ndarray:
    return np.array([value for row in rows for value in row], dtype)
