"""The segmenter as pandas UDFs. Their Series are backed by Arrow, so no token becomes an object."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from wenlei.features.featurizer import Featurizer
from wenlei.features.occurrences import spell
from wenlei.features.parts_of_speech import words_and_tags
from wenlei.features.stopwords import stop_keys
from wenlei.segmenter.segmenter import shared_segmenter
from wenlei.text.codepoints import encode
from wenlei.text.dictionary import Entry
from wenlei.text.html import strip_pages
from wenlei.text.rules import TEXT_RULES


def tokens(
    text: Column, entries: tuple[Entry, ...], strip_html: bool = False, text_rules: int = TEXT_RULES
) -> Column:
    """jieba's tokens, as `array<string>`."""

    def cut(texts: pa.Array) -> pa.Array:
        return shared_segmenter(entries).cut_batch(texts)

    return _on_arrow(cut, "array<string>", strip_html, text_rules)(text)


def tagged_tokens(
    text: Column,
    entries: tuple[Entry, ...],
    patterns: tuple[str, ...] = (),
    strip_html: bool = False,
    text_rules: int = TEXT_RULES,
) -> tuple[Column, Column]:
    """jieba.posseg's words and their tags, each `array<string>`; only `patterns`', if given."""

    def tag(texts: pa.Array) -> pa.Array:
        # Two lists to a row, since the JVM would take a struct apart for every token.
        pairs = words_and_tags(shared_segmenter(entries), texts, patterns)
        lists = [
            pa.ListArray.from_arrays(pairs.offsets, values, mask=pairs.is_null())
            for values in pairs.values.flatten()
        ]
        places = np.arange(2 * len(pairs), dtype=np.int32)
        by_row = pa.concat_arrays(lists).take(places.reshape(2, -1).T.ravel())
        return pa.ListArray.from_arrays(np.append(places[::2], np.int32(len(places))), by_row)

    both = _on_arrow(tag, "array<array<string>>", strip_html, text_rules)(text)
    return both[0], both[1]


def terms(text: Column, featurizer: Featurizer, stop_words: Sequence[str]) -> Column:
    """The terms that training would count, in the order of the text, as `array<string>`."""
    stopped = stop_keys(stop_words)

    def find(texts: pa.Array) -> pa.Array:
        lists = [pa.array([], pa.list_(pa.string()))]
        for documents, found in featurizer.scan(pa.nulls(len(texts), pa.string()), texts):
            kept = np.flatnonzero(~np.isin(found.keys, stopped))
            spelled = encode(*spell(documents.texts.codes, found.spans[kept]))
            offsets = np.searchsorted(kept, found.offsets).astype(np.int32)
            lists.append(pa.ListArray.from_arrays(offsets, spelled))
        return pa.concat_arrays(lists)

    return _on_arrow(find, "array<string>")(text)


class _Converted(pd.Series):
    """A result that is Arrow already.

    PySpark prepares a Series of lists for Arrow by `apply`, which makes a Python object of every
    token, and fails on a null.
    """

    def apply(self, *arguments: Any, **options: Any) -> "_Converted":
        return self


def _on_arrow(
    work: Callable[[pa.Array], Any],
    schema: str,
    strip_html: bool = False,
    text_rules: int = TEXT_RULES,
) -> Any:
    def convert(series: pd.Series) -> Any:
        texts = pa.array(series, pa.string(), from_pandas=True)
        if strip_html:
            texts = strip_pages(pa.nulls(len(texts), pa.string()), texts, text_rules)[1]
        return _Converted(pd.arrays.ArrowExtensionArray(work(texts)))

    convert.__annotations__ = {}
    return F.pandas_udf(convert, schema)  # type: ignore[call-overload]
