"""Fuzzy topics of a corpus, without its labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from wenlei.learn import fuzzy, topics
from wenlei.learn.split import Rows
from wenlei.learn.tuning import BAYES_FEATURES
from wenlei.learn.vocabulary import Vocabulary
from wenlei.model.profile import strongest
from wenlei.settings import ClusterSettings, SelectionSettings
from wenlei.spark.corpus import Corpus, CountedBlock
from wenlei.spark.counts import TermFilter, term_table
from wenlei.spark.progress import Progress
from wenlei.spark.selection import require_terms, select

_SCHEMA = "id string, label string, topic int, membership double, memberships array<double>"
_MOST_TOPICS = 30
_ROUNDS = 20
# k is chosen on a fixed number of documents, so that it does not drift up with the corpus.
_SAMPLED_DOCUMENTS = 6000
_TOP_TERMS = 15


class Clusters(NamedTuple):
    memberships: DataFrame
    top_terms: list[list[str]]
    facts: dict[str, Any]


def cluster(
    corpus: Corpus, stop_words: Sequence[str], settings: ClusterSettings, progress: Progress
) -> Clusters:
    corpus.ignore_labels()
    # A term in one document joins it to no other.
    wanted = TermFilter.of(settings.defaulting(min_df=2), stop_words)
    with progress.stage("select"):
        by_frequency = SelectionSettings(
            selector="df", features=settings.features or BAYES_FEATURES
        )
        table = term_table(corpus, wanted, Rows(), corpus.sizes)
        vocabulary = require_terms(select(table, by_frequency)).vocabulary
    with progress.stage("sample"):
        sample = corpus.sample(
            settings.sample_size, max(_SAMPLED_DOCUMENTS, 20 * (settings.k or 0))
        )
        vectors = sample.block(vocabulary, settings).vectors
        first, candidates = topics.first_centres(
            vectors, settings, settings.max_k or _MOST_TOPICS, with_q=True
        )
    with progress.stage("fit"), corpus.vectors(vocabulary, settings) as blocks:
        start = fuzzy.Centres(first, np.zeros(first.shape[0], np.int32))
        fit = fuzzy.fit(blocks, start, settings, settings.iterations or _ROUNDS, progress.round)
    centres = fit.centres.vectors
    k = centres.shape[0]
    if fit.outcome == "collapsed":
        progress.warn(fuzzy.COLLAPSE_ADVICE)
    if settings.k and k < settings.k:
        progress.warn(f"There are too few distinct documents for {settings.k} topics: k is {k}.")
    elif not settings.k and k > 1 and k == (settings.max_k or _MOST_TOPICS):
        progress.warn(f"k is the largest that was tried, {k}. Raise --max-k to look further.")
    usual = centres.mean(axis=0) * (k > 1)
    shared = corpus.spark.sparkContext.broadcast((vocabulary, centres, settings))
    return Clusters(
        corpus.to_frame(lambda block: _memberships(block, *shared.value), _SCHEMA),
        strongest(centres, usual, np.ones(len(vocabulary)), vocabulary, _TOP_TERMS),
        {
            "k": k,
            "chosen": settings.k is None,
            **fit.facts(),
            "candidates": [candidate._asdict() for candidate in candidates],
        },
    )


def _memberships(
    block: CountedBlock, vocabulary: Vocabulary, centres: Any, settings: ClusterSettings
) -> pa.RecordBatch:
    """A document with no known term belongs to all topics alike, and has no `topic`."""
    counts = block.counted.counts.take(columns=vocabulary.table.find(block.counted.keys))
    distances = fuzzy.squared_distances(vocabulary.weighting(settings).vectors(counts), centres)
    empty = np.diff(counts.offsets) == 0
    distances[empty] = 1
    shares = fuzzy.memberships(distances, settings.fuzzifier)
    offsets = np.arange(len(shares) + 1, dtype=np.int32) * shares.shape[1]
    columns = {
        "topic": pa.array(shares.argmax(axis=1).astype(np.int32), mask=empty),
        "membership": pa.array(shares.max(axis=1), mask=empty),
        "memberships": pa.ListArray.from_arrays(offsets, shares.ravel()),
    }
    return pa.record_batch([*block.identities(), *columns.values()], ["id", "label", *columns])
