"""Hu's filter: keeping words by their tags."""

from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from wenlei.text.codepoints import decode, encode, is_valid
from wenlei.text.segmenter import Segmenter


def wanted_tags(segmenter: Segmenter, patterns: tuple[str, ...]) -> np.ndarray:
    """Whether each tag matches a pattern. A user's word with no tag is always wanted."""
    wanted = np.array([any(fnmatchcase(t, p) for p in patterns) for t in segmenter.tag_names])
    wanted[segmenter.untagged] = True
    return wanted


def words_and_tags(segmenter: Segmenter, strings: pa.Array, patterns: tuple[str, ...]) -> pa.Table:
    """The list columns `tokens` and `tags`. With no patterns, every word is kept."""
    texts = decode(strings)
    ends, offsets, tags = segmenter.split_tagged(texts)
    words, names = encode(texts.codes, ends), pa.array(segmenter.tag_names).take(tags)
    if patterns:
        kept = np.flatnonzero(wanted_tags(segmenter, patterns)[tags])
        words, names, offsets = words.take(kept), names.take(kept), np.searchsorted(kept, offsets)
    nulls = pa.array(~is_valid(strings))
    lists = (
        pa.ListArray.from_arrays(offsets.astype(np.int32), x, mask=nulls) for x in (words, names)
    )
    return pa.table(list(lists), ["tokens", "tags"])
