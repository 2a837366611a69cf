"""`Segmenter`: jieba's tokens and tags, for one string, an Arrow array or flat code points."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from wenlei.errors import InputError
from wenlei.jit.once import locked_cache, locked_property
from wenlei.segmenter.cutting import boundary_model, cut_texts
from wenlei.segmenter.lexicon import UNTAGGED, Lexicon, indexed_tags, with_entries
from wenlei.segmenter.tag_model import tag_model
from wenlei.segmenter.tagging import Tagger, for_tagging, tag_texts
from wenlei.text.codepoints import Texts, codes_of, decode, encode, utf8_of
from wenlei.text.decoding import to_text
from wenlei.text.dictionary import Entry, checked, never_a_token, parse_user_dict, unusable

_PIECE_BYTES = 1 << 18  # A batch is cut in pieces whose arrays stay in the processor's cache.
_MAX_OFFSET = np.iinfo(np.int32).max


class Tokens(NamedTuple):
    """Tokens as positions in their texts. Each starts where the one before it ends."""

    ends: np.ndarray  # int32[tokens], exclusive, into the texts' codes
    offsets: np.ndarray  # int64[texts + 1], into `ends`
    tags: np.ndarray | None = None  # uint16[tokens], into `Segmenter.tag_names`


class Segmenter:
    """Split Chinese text into the words of jieba 0.42.1 (accurate mode, with the HMM).

    The text is not normalised. A segmenter never changes, so threads can share one.

    Parameters
    ----------
    user_dict : path or iterable of wenlei.text.dictionary.Entry, optional
        A dictionary file in jieba's format, or its entries. It affects only this segmenter.

    Examples
    --------
    >>> wenlei.Segmenter().cut("他来到了网易杭研大厦")
    ['他', '来到', '了', '网易', '杭研', '大厦']
    """

    untagged: int = UNTAGGED
    """The tag index of a user's word that has no tag. Its name is `x`, as in jieba."""

    def __init__(self, user_dict: str | os.PathLike[str] | Iterable[Entry] | None = None) -> None:
        if isinstance(user_dict, str | os.PathLike):
            self.entries = _read_entries(Path(user_dict))
            if self.unusable:
                warnings.warn(never_a_token(self.unusable, user_dict), stacklevel=2)
        else:
            self.entries = tuple(map(checked, user_dict or ()))

    def __reduce__(self) -> tuple[Any, ...]:
        return shared_segmenter, (self.entries,)

    @locked_property
    def unusable(self) -> list[str]:
        """The user's words that can never be a token."""
        return unusable(self.entries)

    def cut(self, text: str) -> list[str]:
        """Split a text into tokens, as `jieba.lcut` does.

        Parameters
        ----------
        text : str

        Returns
        -------
        list of str
            The tokens, including spaces and punctuation.

        Examples
        --------
        >>> wenlei.Segmenter().cut("我爱北京")
        ['我', '爱', '北京']
        """
        return _words(text, self.split(_one_text(text)))

    def tag(self, text: str) -> list[tuple[str, str]]:
        """Tag parts of speech, as `jieba.posseg` does. Its words can differ from those of `cut`.

        Parameters
        ----------
        text : str

        Returns
        -------
        list of (str, str)
            Each word and its tag.

        Examples
        --------
        >>> wenlei.Segmenter().tag("我爱北京")
        [('我', 'r'), ('爱', 'v'), ('北京', 'ns')]
        """
        tokens = self.split_tagged(_one_text(text))
        tags = map(self.tag_names.__getitem__, cast(np.ndarray, tokens.tags).tolist())
        return list(zip(_words(text, tokens), tags, strict=True))

    def cut_batch(self, strings: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Apply `cut` to each string of an Arrow array.

        Parameters
        ----------
        strings : pyarrow.Array or pyarrow.ChunkedArray of strings

        Returns
        -------
        pyarrow.Array of list<string>
            Null stays null. A result of over 2 GB is a ChunkedArray.

        Examples
        --------
        >>> import pyarrow as pa
        >>> wenlei.Segmenter().cut_batch(pa.array(["我爱北京", None])).to_pylist()
        [['我', '爱', '北京'], None]
        """
        return _map_pieces(self._cut_piece, strings)

    def tag_batch(self, strings: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Apply `tag` to each string of an Arrow array.

        Parameters
        ----------
        strings : pyarrow.Array or pyarrow.ChunkedArray of strings

        Returns
        -------
        pyarrow.Array of list<struct<word, tag>>
            Null stays null. A result of over 2 GB is a ChunkedArray.

        Examples
        --------
        >>> import pyarrow as pa
        >>> wenlei.Segmenter().tag_batch(pa.array(["北京"])).to_pylist()
        [[{'word': '北京', 'tag': 'ns'}]]
        """
        return _map_pieces(self._tag_piece, strings)

    def split(self, texts: Texts) -> Tokens:
        """The tokens of `cut` as positions in code points, for the featurizer."""
        ends, offsets = _space_for_tokens(texts)
        count = cut_texts(*self._cut_tables, texts.codes, texts.offsets, ends, offsets)
        return Tokens(ends[:count], offsets)

    def split_tagged(self, texts: Texts) -> Tokens:
        """The words of `tag` as positions in code points, with their tags, for the featurizer."""
        ends, offsets = _space_for_tokens(texts)
        tags = np.empty(len(ends), np.uint16)
        count = tag_texts(self._tagger, *texts, ends, offsets, tags)
        return Tokens(ends[:count], offsets, tags[:count])

    @locked_property
    def tag_names(self) -> tuple[str, ...]:
        """The name of each tag index."""
        return indexed_tags(self._lexicon.tag_names, tag_model()[1])[0]

    def _cut_piece(self, texts: Texts) -> tuple[pa.Array, np.ndarray]:
        tokens = self.split(texts)
        return encode(texts.codes, tokens.ends), tokens.offsets

    def _tag_piece(self, texts: Texts) -> tuple[pa.Array, np.ndarray]:
        tokens = self.split_tagged(texts)
        words = encode(texts.codes, tokens.ends)
        tags = pa.array(self.tag_names).take(tokens.tags)
        return pa.StructArray.from_arrays([words, tags], ["word", "tag"]), tokens.offsets

    @locked_property
    def _tagger(self) -> Tagger:
        lexicon, (model, state_tags) = self._lexicon, tag_model()
        graph, log_total = for_tagging(lexicon.graph), math.log(lexicon.total)
        return Tagger(
            graph, log_total, lexicon.tags, model, indexed_tags(self.tag_names, state_tags)[1]
        )

    @locked_property
    def _lexicon(self) -> Lexicon:
        return with_entries(self.entries)

    @locked_property
    def _cut_tables(
        self,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray, np.ndarray]:
        # Flat, since Numba takes longer to check nested arguments than to cut a headline.
        lexicon = self._lexicon
        return *lexicon.graph, math.log(lexicon.total), lexicon.forced, boundary_model()


@locked_cache
def shared_segmenter(entries: tuple[Entry, ...]) -> Segmenter:
    """This process's segmenter for `entries`, so that a reused worker builds its tables once."""
    return Segmenter(entries)


def _read_entries(path: Path) -> tuple[Entry, ...]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the user dictionary {path}: {error.strerror}.") from None
    return tuple(parse_user_dict(to_text(data), str(path)))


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
    lists = []
    for piece in pieces:
        values, offsets = work(decode(piece))
        lists.append(pa.ListArray.from_arrays(offsets, values, mask=piece.is_null()))
    try:
        return pa.concat_arrays(lists)
    except pa.ArrowInvalid:
        return pa.chunked_array(lists)


def _pieces(strings: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    for chunk in strings.chunks if isinstance(strings, pa.ChunkedArray) else [strings]:
        starts = utf8_of(chunk)[1][:-1]
        firsts = np.flatnonzero(np.diff(starts // _PIECE_BYTES, prepend=-1)).tolist()
        yield from (chunk[first:last] for first, last in pairwise([*firsts, len(chunk)]))
