"""Hu's filter: keeping words by their tags."""

from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from wenlei.segmenter.segmenter import Segmenter
from wenlei.text.codepoints import decode, encode


def wanted_tags(segmenter: Segmenter, patterns: tuple[str, ...]) -> np.ndarray:
    """Whether each tag matches a pattern. A user's word with no tag is always wanted."""
    wanted = np.array([any(fnmatchcase(t, p) for p in patterns) for t in segmenter.tag_names])
    wanted[segmenter.untagged] = True
    return wanted


def words_and_tags(segmenter: Segmenter, strings: pa.Array, patterns: tuple[str, ...]) -> pa.Array:
    """`tag_batch`, keeping only the words whose tags match a pattern. No patterns keep all."""
    if not patterns:
        return segmenter.tag_batch(strings)
    texts = decode(strings)
    ends, offsets, tags = segmenter.split_tagged(texts)
    assert tags is not None
    kept = np.flatnonzero(wanted_tags(segmenter, patterns)[tags])
    words, names = encode(texts.codes, ends), pa.array(segmenter.tag_names)
    pairs = pa.StructArray.from_arrays([words.take(kept), names.take(tags[kept])], ["word", "tag"])
    bounds = np.searchsorted(kept, offsets).astype(np.int32)
    return pa.ListArray.from_arrays(bounds, pairs, mask=strings.is_null())
