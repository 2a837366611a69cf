"""Vectors to fuzzy topics."""

from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import IntegerType, StructField
from scipy import sparse

from wenlei.learn.blocks import unit_rows
from wenlei.ml.columns import append_computed, vector_field
from wenlei.ml.params import SettingsParams, settings_of
from wenlei.ml.stage import BaseEstimator, BaseModel, StageProgress, State
from wenlei.ml.vector_corpus import VectorCorpus
from wenlei.ml.vectors import (
    dense_vectors,
    sparse_vectors,
    stored_matrix,
    to_features,
    vector_parts,
)
from wenlei.model.layout import Tables
from wenlei.settings import FuzzySettings
from wenlei.steps.cluster import fit_topics, topic_sample, topic_shares


class _Params(SettingsParams):
    _settings = settings_of(FuzzySettings)
    _columns: ClassVar = {
        "featuresCol": ("features", "the column of vectors"),
        "membershipsCol": ("memberships", "the new column of memberships, a vector"),
        "topicCol": ("topic", "the new column with the strongest topic's number"),
    }


class FuzzyCMeans(_Params, BaseEstimator):
    """Finds topics as `wenlei cluster` does, and chooses k unless it is given.

    `fit` returns a `FuzzyCMeansModel`.

    Parameters
    ----------
    featuresCol, membershipsCol, topicCol : str
        By default `features`, `memberships` and `topic`.
    k : int, optional
        The number of topics.
    **params
        `fuzzifier`, `maxK`, `iterations`, `seed` and the like.

    Examples
    --------
    >>> len(FuzzyCMeans(k=3, featuresCol="counts").fit(counts).clusterCenters())
    3
    """

    def _learn(self, dataset: DataFrame) -> "FuzzyCMeansModel":
        settings = FuzzySettings.of(self._values())
        with (
            VectorCorpus(self, dataset, "featuresCol", None, settings.seed) as corpus,
            corpus.rows(unit=True) as blocks,
        ):
            sample = corpus.unit_sample(topic_sample(corpus, settings))
            return FuzzyCMeansModel._of(
                fit_topics(sample.vectors, blocks, settings, StageProgress())
            )


class FuzzyCMeansModel(_Params, BaseModel):
    """Vectors to memberships and the strongest topic."""

    _learned: tuple[sparse.csr_array, dict[str, Any]]

    @property
    def facts(self) -> dict[str, Any]:
        """The k found, the values of k tried, each round's objective and the outcome."""
        return self._learned[1]

    def clusterCenters(self) -> list[np.ndarray]:
        return list(self._learned[0].toarray())

    def _transform(self, dataset: DataFrame) -> DataFrame:
        centres, parts = self._learned[0], vector_parts(self, dataset, "featuresCol")
        fields = [
            vector_field("membershipsCol", centres.shape[0]),
            StructField("topicCol", IntegerType()),
        ]
        state = centres, self.getOrDefault("fuzzifier")
        return append_computed(self, dataset, parts, fields, _topics, state)

    def _state(self) -> State:
        centres, facts = self._learned
        return {"centres": pa.table({"centre": sparse_vectors(centres)})}, {"facts": facts}

    def _restore(self, tables: Tables, manifest: dict[str, Any]) -> None:
        self._learned = stored_matrix(tables["centres"]["centre"]), manifest["facts"]


def _topics(state: tuple[sparse.csr_array, float], *parts: pa.Array) -> dict[str, pa.Array]:
    centres, fuzzifier = state
    vectors = unit_rows(to_features(centres.shape[1], *parts))
    shares, topics = topic_shares(vectors, centres, fuzzifier)
    return {"membershipsCol": dense_vectors(shares), "topicCol": topics}
