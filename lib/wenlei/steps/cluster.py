"""Fuzzy topics of a corpus, without its labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy import sparse

from wenlei.features.vocabulary import Vocabulary
from wenlei.learn import fuzzy, topics
from wenlei.learn.blocks import Blocks
from wenlei.learn.sampling import Sample
from wenlei.learn.tuning import BAYES_FEATURES
from wenlei.model.profile import strongest
from wenlei.settings import ClusterSettings, FuzzySettings, SelectionSettings
from wenlei.spark.counts import TermFilter, term_table
from wenlei.spark.selection import require_terms, select
from wenlei.steps.count import Corpus, CountedBlock
from wenlei.steps.progress import Progress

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
        table = term_table(corpus, wanted)
        vocabulary = require_terms(select(table, by_frequency)).vocabulary
    with progress.stage("sample"):
        vectors = topic_sample(corpus, settings).block(vocabulary, settings).vectors
    with progress.stage("fit"), corpus.vectors(vocabulary, settings) as blocks:
        centres, facts = fit_topics(vectors, blocks, settings, progress)
    usual = centres.mean(axis=0) * (centres.shape[0] > 1)
    shared = corpus.spark.sparkContext.broadcast((vocabulary, centres, settings))
    return Clusters(
        corpus.to_frame(lambda block: _memberships(block, *shared.value), _SCHEMA),
        strongest(centres, usual, np.ones(len(vocabulary)), vocabulary, _TOP_TERMS),
        facts,
    )


def topic_sample(corpus: Corpus, settings: FuzzySettings) -> Sample:
    return corpus.sample(settings.sample_size, max(_SAMPLED_DOCUMENTS, 20 * (settings.k or 0)))


def fit_topics(
    sampled: sparse.csr_array, blocks: Blocks, settings: FuzzySettings, progress: Progress
) -> tuple[sparse.csr_array, dict[str, Any]]:
    """The centres of `blocks`, started from their `sampled` vectors, and how the fit went."""
    first, candidates = topics.first_centres(
        sampled, settings, settings.max_k or _MOST_TOPICS, with_q=True
    )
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
    tried = [candidate._asdict() for candidate in candidates]
    return centres, {"k": k, "chosen": settings.k is None, **fit.facts(), "candidates": tried}


def topic_shares(
    vectors: sparse.csr_array, centres: sparse.csr_array, fuzzifier: float
) -> tuple[np.ndarray, pa.Array]:
    """Memberships and topics. A document with no known term is in all alike, and has no topic."""
    distances, empty = fuzzy.squared_distances(vectors, centres), np.diff(vectors.indptr) == 0
    distances[empty] = 1
    shares = fuzzy.memberships(distances, fuzzifier)
    return shares, pa.array(shares.argmax(axis=1).astype(np.int32), mask=empty)


def _memberships(
    block: CountedBlock, vocabulary: Vocabulary, centres: Any, settings: ClusterSettings
) -> pa.RecordBatch:
    counts = block.counted.counts.take(columns=vocabulary.table.find(block.counted.keys))
    vectors = vocabulary.weighting(settings).vectors(counts)
    shares, topic = topic_shares(vectors, centres, settings.fuzzifier)
    offsets = np.arange(len(shares) + 1, dtype=np.int32) * shares.shape[1]
    columns = {
        "topic": topic,
        "membership": pa.array(shares.max(axis=1), mask=np.asarray(topic.is_null())),
        "memberships": pa.ListArray.from_arrays(offsets, shares.ravel()),
    }
    return pa.record_batch([*block.identities(), *columns.values()], ["id", "label", *columns])
