"""`Segmenter`: jieba's tokens and tags, for one string, an Arrow array or flat code points."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from wenlei.errors import InputError
from wenlei.segmenter.cutting import boundary_model, cut_texts
from wenlei.segmenter.lexicon import UNTAGGED, Lexicon, indexed_tags, with_entries
from wenlei.segmenter.tag_model import tag_model
from wenlei.segmenter.tagging import Tagger, for_tagging, tag_texts
from wenlei.text.codepoints import (
    Texts,
    codes_of,
    decode,
    encode,
    is_valid,
    pick,
    texts_of,
    utf8_of,
)
from wenlei.text.dictionary import Entry, checked, never_a_token, parse_user_dict, unusable

_PIECE_BYTES = 1 << 18  # A batch is cut in pieces whose arrays stay in the processor's cache.
_MAX_OFFSET = np.iinfo(np.int32).max


class Tokens(NamedTuple):
    """Tokens tile their texts, so each starts where the one before it ends."""

    ends: np.ndarray  # int32[tokens], exclusive, into the texts' codes
    offsets: np.ndarray  # int64[texts + 1], into `ends`
    tags: np.ndarray | None = None  # uint16[tokens], into `Segmenter.tag_names`


class Segmenter:
    """The results of jieba 0.42.1 (accurate mode, with the HMM) on the text as given.

    `user_dict` is the path of a dictionary in jieba's format, or its entries. A segmenter
    never changes, shares no state with others, and may be used from several threads.
    """

    untagged: int = UNTAGGED
    """The tag index of a user's word that has no tag. Its name is `x`, as in jieba."""

    def __init__(self, user_dict: str | os.PathLike[str] | Iterable[Entry] | None = None) -> None:
        if isinstance(user_dict, str | os.PathLike):
            self.entries = _read_entries(Path(user_dict))
            warn_of_unusable(self.unusable, user_dict)
        else:
            self.entries = tuple(map(checked, user_dict or ()))

    def __reduce__(self) -> tuple[Any, ...]:
        return shared_segmenter, (self.entries,)

    @cached_property
    def unusable(self) -> list[str]:
        """The user's words that can never be a token."""
        return unusable(self.entries)

    def cut(self, text: str) -> list[str]:
        """What `jieba.lcut(text)` returns."""
        return _words(text, self.split(_one_text(text)))

    def tag(self, text: str) -> list[tuple[str, str]]:
        """The words and parts of speech of `jieba.posseg`, which cuts a little differently."""
        tokens = self.split_tagged(_one_text(text))
        tags = map(self.tag_names.__getitem__, cast(np.ndarray, tokens.tags).tolist())
        return list(zip(_words(text, tokens), tags, strict=True))

    def cut_batch(self, strings: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """The tokens of each string, as `list<string>`. Null stays null."""
        return _map_pieces(self._cut_piece, strings)

    def tag_batch(self, strings: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """The tagged words of each string, as `list<struct<word, tag>>`. Null stays null."""
        return _map_pieces(self._tag_piece, strings)

    def split(self, texts: Texts) -> Tokens:
        """The tokens of `cut`, as positions."""
        ends, offsets = _space_for_tokens(texts)
        count = cut_texts(*self._cut_tables, texts.codes, texts.offsets, ends, offsets)
        return Tokens(ends[:count], offsets)

    def split_tagged(self, texts: Texts) -> Tokens:
        """The words of `tag`, as positions, with their tags."""
        ends, offsets = _space_for_tokens(texts)
        tags = np.empty(len(ends), np.uint16)
        count = tag_texts(self._tagger, *texts, ends, offsets, tags)
        return Tokens(ends[:count], offsets, tags[:count])

    @cached_property
    def tag_names(self) -> tuple[str, ...]:
        """The name of each tag index."""
        return indexed_tags(self._lexicon.tag_names, tag_model()[1])[0]

    def _cut_piece(self, texts: Texts) -> tuple[pa.Array, np.ndarray]:
        tokens = self.split(texts)
        return encode(texts.codes, tokens.ends), tokens.offsets

    def _tag_piece(self, texts: Texts) -> tuple[pa.Array, np.ndarray]:
        tokens = self.split_tagged(texts)
        words = encode(texts.codes, tokens.ends)
        tags = pick(self._tag_strings, cast(np.ndarray, tokens.tags))
        return pa.StructArray.from_arrays([words, tags], ["word", "tag"]), tokens.offsets

    @cached_property
    def _tag_strings(self) -> pa.Array:
        names = texts_of(self.tag_names)
        return encode(names.codes, names.offsets[1:].astype(np.int32))

    @cached_property
    def _tagger(self) -> Tagger:
        lexicon, (model, state_tags) = self._lexicon, tag_model()
        graph, log_total = for_tagging(lexicon.graph), math.log(lexicon.total)
        return Tagger(
            graph, log_total, lexicon.tags, model, indexed_tags(self.tag_names, state_tags)[1]
        )

    @cached_property
    def _lexicon(self) -> Lexicon:
        return with_entries(self.entries)

    @cached_property
    def _cut_tables(
        self,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray, np.ndarray]:
        # Flat, since Numba takes longer to check nested arguments than to cut a headline.
        lexicon = self._lexicon
        return *lexicon.graph, math.log(lexicon.total), lexicon.forced, boundary_model()


@lru_cache(maxsize=4)
def shared_segmenter(entries: tuple[Entry, ...]) -> Segmenter:
    """This process's segmenter for `entries`, so that a reused worker builds its tables once."""
    return Segmenter(entries)


def _read_entries(path: Path) -> tuple[Entry, ...]:
    # Imported here, since workers are given entries and should not pay for it.
    from wenlei.text.decoding import to_text

    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the user dictionary {path}: {error.strerror}.") from None
    return tuple(parse_user_dict(to_text(data), str(path)))


def warn_of_unusable(words: list[str], source: object) -> None:
    if words:
        warnings.warn(never_a_token(words, source), stacklevel=3)


def _one_text(text: str) -> Texts:
    if not isinstance(text, str):
        raise TypeError(f"expected a string, not {type(text).__name__}")
    return Texts(codes_of(text), np.array((0, len(text)), np.int64))


def _words(text: str, tokens: Tokens) -> list[str]:
    start = 0
    return [text[start : (start := end)] for end in tokens.ends.tolist()]


def _space_for_tokens(texts: Texts) -> tuple[np.ndarray, np.ndarray]:
    if len(texts.codes) > _MAX_OFFSET // 4:  # Its UTF-8 must fit 32-bit offsets too.
        raise InputError(f"Cannot segment {len(texts.codes):,} characters at once.")
    return np.empty(len(texts.codes), np.int32), np.empty(len(texts.offsets), np.int64)


def _map_pieces(
    work: Callable[[Texts], tuple[pa.Array, np.ndarray]], strings: pa.Array | pa.ChunkedArray
) -> pa.Array | pa.ChunkedArray:
    """One list array of all results, or a chunked one if they pass its limit of 2 GB."""
    if not isinstance(strings, pa.Array | pa.ChunkedArray):
        raise TypeError(f"expected an Arrow array of strings, not {type(strings).__name__}")
    pieces = list(_pieces(strings)) or [pa.nulls(0, pa.string())]
    lists = [_lists(*work(decode(piece)), is_valid(piece)) for piece in pieces]
    try:
        return pa.concat_arrays(lists)
    except pa.ArrowInvalid:
        return pa.chunked_array(lists)


def _pieces(strings: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    for chunk in strings.chunks if isinstance(strings, pa.ChunkedArray) else [strings]:
        if len(chunk):
            starts = utf8_of(chunk)[1][:-1]
            firsts = np.flatnonzero(np.diff(starts // _PIECE_BYTES, prepend=-1)).tolist()
            yield from (chunk[first:last] for first, last in pairwise([*firsts, len(chunk)]))


def _lists(values: pa.Array, offsets: np.ndarray, valid: np.ndarray) -> pa.Array:
    buffers = [np.packbits(valid, bitorder="little"), offsets.astype(np.int32)]
    return pa.Array.from_buffers(
        pa.list_(values.type), len(valid), list(map(pa.py_buffer, buffers)), children=[values]
    )
