"""Count vectors to weighted vectors."""

from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy import sparse

from wenlei.errors import InputError
from wenlei.features.counts import TermCounts
from wenlei.features.vocabulary import Vocabulary
from wenlei.features.weights import Weighting
from wenlei.learn.blocks import Block
from wenlei.ml.columns import append_computed, label_column, vector_field
from wenlei.ml.params import SettingsParams, settings_of
from wenlei.ml.selector import vocabulary_state
from wenlei.ml.stage import BaseEstimator, BaseModel, State
from wenlei.ml.vector_corpus import VectorCorpus
from wenlei.ml.vectors import sparse_vectors, to_features, vector_parts
from wenlei.model import layout
from wenlei.model.layout import Tables
from wenlei.settings import WeightSettings


class _Params(SettingsParams):
    # A count vector knows neither where a term stood nor of what kind it is.
    _settings = settings_of(
        WeightSettings, ("tf", "idf", "frequency_factor", "frequency_cap", "core_terms")
    )
    _columns: ClassVar = {
        "inputCol": ("counts", "the column of count vectors"),
        "labelCol": ("label", "the column of labels, which only the frequency factor reads"),
        "outputCol": ("features", "the new column of weighted vectors"),
    }


class TermWeighting(_Params, BaseEstimator):
    """Learns each column's document frequency and occurrences.

    `fit` returns a `TermWeightingModel`.

    Parameters
    ----------
    inputCol, outputCol : str
        By default `counts` and `features`.
    **params
        `tf`, `idf`, `coreTerms`, and `frequencyFactor`, which reads `labelCol`.

    Examples
    --------
    >>> weighted = TermWeighting().fit(counts).transform(counts)
    >>> print(f"{weighted.first().features.norm(2):.3f}")
    1.000
    """

    def _learn(self, dataset: DataFrame) -> "TermWeightingModel":
        by_class = self.getOrDefault("frequencyFactor") and self.getOrDefault("labelCol")
        label = label_column(self, dataset)[0] if by_class else None
        with (
            VectorCorpus(self, dataset, "inputCol", label) as corpus,
            corpus.rows(unit=False) as blocks,
        ):
            doc_freq, occurrences = blocks.aggregate(_frequencies)
        # The frequency factor divides by the occurrences, and new rows may hold any column.
        counts = doc_freq, np.maximum(occurrences, 1)
        unnamed = pa.nulls(corpus.width, pa.string())
        return TermWeightingModel._of(
            Vocabulary(unnamed, *counts, corpus.documents, len(corpus.sizes))
        )


class TermWeightingModel(_Params, BaseModel):
    """Count vectors to TF · IDF · frequency factor, at unit length."""

    _learned: Vocabulary

    def _transform(self, dataset: DataFrame) -> DataFrame:
        weighting = self._learned.weighting(
            WeightSettings.of(self._values()).replace(position=False)
        )
        parts = vector_parts(self, dataset, "inputCol")
        fields = [vector_field("outputCol", len(self._learned))]
        return append_computed(self, dataset, parts, fields, _weighted, weighting)

    def _state(self) -> State:
        return vocabulary_state(self._learned)

    def _restore(self, tables: Tables, manifest: dict[str, Any]) -> None:
        self._learned = layout.stored_vocabulary(tables, manifest["documents"], manifest["classes"])


def _counts(matrix: sparse.csr_array) -> TermCounts:
    counts = matrix.data.astype(np.int32)
    if np.any(counts != matrix.data):
        raise InputError("TermWeighting takes counts, and a vector holds a fraction.")
    lengths = np.diff(matrix.indptr)
    return TermCounts(matrix.indptr, matrix.indices, counts, np.zeros_like(counts), lengths)


def _frequencies(block: Block) -> np.ndarray:
    counts, width = _counts(block.vectors), block.vectors.shape[1]
    sums = [np.bincount(counts.columns, weights, width) for weights in (None, counts.counts)]
    return np.array(sums, np.int64)


def _weighted(weighting: Weighting, *parts: pa.Array) -> dict[str, pa.Array]:
    counts = _counts(to_features(len(weighting.idf), *parts))
    return {"outputCol": sparse_vectors(weighting.vectors(counts))}
