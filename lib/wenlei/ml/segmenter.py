"""Text to tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from wenlei.config import setting
from wenlei.defaults import with_paper_defaults
from wenlei.errors import InputError
from wenlei.features.featurizer import Featurizer
from wenlei.features.occurrences import spell
from wenlei.features.stopwords import stop_keys
from wenlei.ml.columns import append, text_column
from wenlei.ml.params import settings_of
from wenlei.ml.stage import State
from wenlei.ml.word_lists import WithWordLists
from wenlei.model.layout import Tables
from wenlei.settings import TextSettings, TokenSettings
from wenlei.spark.udfs import pandas_udf
from wenlei.steps.segment import segment
from wenlei.text.codepoints import encode
from wenlei.text.rules import TEXT_RULES, stored_rules


@dataclass(frozen=True)
class _Settings(TextSettings):
    pos: bool = setting(False, "keep only nouns and verbs, or the words with --pos-tags")
    raw: bool = setting(False, "give jieba's tokens of the text as it is")


class Segmenter(WithWordLists, Transformer):
    """Text to `array<string>`: normalised words, without contact details and stop words.

    Parameters
    ----------
    inputCol, outputCol : str
        By default `text` and `tokens`.
    userDict, stopwords : str, optional
        Files of words. `stopwords` may also be `builtin` or `none`.
    pos : bool
        Keep only the words with `posTags`, by default nouns and verbs.
    raw : bool
        Give jieba's tokens of the text as it is.

    Examples
    --------
    >>> texts = spark.createDataFrame([("央行下调了利率",)], ["text"])
    >>> Segmenter().transform(texts).first().tokens
    ['央行', '下调', '利率']
    """

    _settings = settings_of(
        _Settings, ("user_dict", "pos", "pos_tags", "stopwords", "strip_html", "raw")
    )
    _columns: ClassVar = {
        "inputCol": ("text", "the column of text"),
        "outputCol": ("tokens", "the new column of tokens"),
    }
    # A loaded stage keeps its own, since the stages after it were fitted on those tokens.
    _text_rules = TEXT_RULES

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings, text = _Settings.of(self._values()), text_column(self, dataset, "inputCol")
        cut = self._raw(settings) if settings.raw else self._words(settings)
        returned = T.StructType().add("tokens", T.ArrayType(T.StringType()))
        result = pandas_udf(
            lambda batch: pa.record_batch({"tokens": cut(batch["text"])}), {"text": text}, returned
        )
        return append(self, dataset, [("outputCol", result["tokens"], None)])

    def _words(self, settings: _Settings) -> Callable[[pa.Array], pa.Array]:
        settings = with_paper_defaults(settings)
        entries, stop_words = self._entries(normalise=True), self._stop_words(settings.stopwords)
        featurizer = Featurizer.of(settings, entries, text_rules=self._text_rules)
        return partial(_terms, featurizer, stop_keys(stop_words))

    def _raw(self, settings: _Settings) -> Callable[[pa.Array], pa.Array]:
        if settings.stopwords not in (None, "none"):
            raise InputError("raw tokens keep their stop words. Unset raw or stopwords.")
        entries, rules = self._entries(normalise=False), self._text_rules
        strip_html = settings.strip_html and self.isSet("stripHtml")
        raw = TokenSettings(pos=settings.pos, pos_tags=settings.pos_tags, strip_html=strip_html)
        return lambda texts: segment(texts, entries, raw, rules)["tokens"]

    def _state(self) -> State:
        tables, manifest = super()._state()
        return tables, {**manifest, "text_rules": self._text_rules}

    def _restore(self, tables: Tables, manifest: dict[str, Any]) -> None:
        super()._restore(tables, manifest)
        self._text_rules = stored_rules(manifest)


def _terms(featurizer: Featurizer, stopped: np.ndarray, texts: pa.Array) -> pa.Array:
    """The terms that training would count, in the order of the text."""
    lists = [pa.array([], pa.list_(pa.string()))]
    for documents, found in featurizer.scan(pa.nulls(len(texts), pa.string()), texts):
        kept = np.flatnonzero(~np.isin(found.keys, stopped))
        spelled = encode(*spell(documents.texts.codes, found.spans[kept]))
        offsets = np.searchsorted(kept, found.offsets).astype(np.int32)
        lists.append(pa.ListArray.from_arrays(offsets, spelled))
    return pa.concat_arrays(lists)
