"""The table of terms and their counts per class, which every score reads."""

import json
import math
import pickle
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from wenlei.features.occurrences import kinds_of
from wenlei.features.stopwords import stop_keys
from wenlei.learn.sampling import Sample
from wenlei.selection import contingency
from wenlei.selection.contingency import Contingency
from wenlei.settings import KINDS, ClusterSettings, SelectSettings, TrainSettings
from wenlei.steps.count import Corpus, CountedBlock
from wenlei.text.codepoints import decode
from wenlei.text.private import could_be_ids

SCHEMA = (
    "term string, doc_freq long, occurrences long,"
    " cells array<struct<class: int, docs: double, size: double>>"
)
_PARTS = "bucket int, counts binary"
_SAMPLE_BUCKETS = 16
_ENTRIES_PER_TASK = 30_000_000
_BATCH_TERMS = 100_000
_FEWEST_FOR_ID_LIKE = 5
_LETTERS_AND_DIGITS = "[a-z][0-9]|[0-9][a-z]"
# Every block sends a part to every bucket, and with more the parts would be mostly wrapping.
_MOST_BUCKETS = 2048


class TermFilter(NamedTuple):
    """The terms that may be selected.

    `lone_ids` lets in terms that occur in a few documents only and could be someone's id. They
    belong in a table of all terms, but never in a model, which is handed to others.
    """

    kinds: tuple[str, ...] = KINDS
    stop_words: Sequence[str] = ()
    min_df: int = 1
    max_df: float = 1.0
    lone_ids: bool = True

    @staticmethod
    def of(
        settings: TrainSettings | SelectSettings | ClusterSettings, stop_words: Sequence[str]
    ) -> "TermFilter":
        kinds, lone_ids = settings.kinds or KINDS, isinstance(settings, SelectSettings)
        return TermFilter(kinds, stop_words, settings.min_df or 1, settings.max_df, lone_ids)


class TermTable(NamedTuple):
    """A row per term, with a cell for each class that it occurs in.

    A cell has the documents of the class that hold the term, and the size of the class, as
    doubles: χ² overflows 64-bit integers. Here classes are numbered from the largest down, and
    cells are in that order. `sizes` has their sizes and `classes` their numbers elsewhere.
    """

    frame: DataFrame
    sizes: list[int]
    classes: list[int]

    @property
    def documents(self) -> int:
        return sum(self.sizes)


def term_table(corpus: Corpus, wanted: TermFilter) -> TermTable:
    """Count the terms of all documents."""
    present, by_size = _largest_first(corpus.sizes)
    numbers = {name: int(by_size[number]) for name, number in corpus.numbers.items()}
    context = corpus.spark.sparkContext
    tasks = math.ceil(corpus.entries / _ENTRIES_PER_TASK / context.defaultParallelism)
    tasks = min(max(tasks, 1) * context.defaultParallelism, _MOST_BUCKETS // 4)
    shared = context.broadcast((numbers, len(present), wanted))
    # Many buckets to a task, since Spark deals them out by a hash.
    buckets = max(32, 4 * tasks)
    partials = corpus.blocks().flatMap(lambda block: _partials(block, buckets, *shared.value))
    parts = corpus.spark.createDataFrame(partials, _PARTS, verifySchema=False)
    parts = parts.repartition(tasks, "bucket").sortWithinPartitions("bucket")
    return _table(parts, corpus.sizes, wanted)


def sample_table(
    spark: SparkSession, sample: Sample, rows: np.ndarray, wanted: TermFilter
) -> TermTable:
    """Count the terms of those of a sample's `rows` that are true. That takes no pass."""
    sizes = np.bincount(sample.labels[rows], minlength=sample.labels.max() + 1)
    present, by_size = _largest_first(sizes)
    labels = np.where(rows, by_size[sample.labels], -1)
    counted = contingency.of_documents(
        sample.counts, labels, len(present), sample.terms, sample.keys
    )
    counted = _usable(counted.take(_within_limits(counted, sizes.sum(), wanted)), wanted)
    packed = [(at, pickle.dumps(part)) for at, part in counted.by_bucket(_SAMPLE_BUCKETS)]
    context = spark.sparkContext
    tasks = min(context.defaultParallelism, _SAMPLE_BUCKETS)
    parts = spark.createDataFrame(context.parallelize(packed, tasks), _PARTS, verifySchema=False)
    return _table(parts, sizes, wanted)


def class_counts(table: TermTable, names: Sequence[str]) -> Column:
    """A term's cells, as a map from each class that holds it to its documents there."""
    # One literal, since every call into the JVM costs a millisecond.
    labels = F.from_json(F.lit(json.dumps([names[at] for at in table.classes])), "array<string>")
    cells = F.transform("cells", lambda c: F.struct(labels[c["class"]], c["docs"].cast("long")))
    return F.map_from_entries(cells).alias("class_counts")


def _largest_first(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes that have documents, from the largest down, and each class's place there."""
    order = np.argsort(-sizes, kind="stable")
    return order[: np.count_nonzero(sizes)], np.argsort(order)


def _table(parts: DataFrame, sizes: np.ndarray, wanted: TermFilter) -> TermTable:
    """From packed counts, of which those of one bucket lie together."""
    present = _largest_first(sizes)[0]
    merge = partial(_merged, sizes[present], wanted._replace(stop_words=()))
    return TermTable(parts.mapInArrow(merge, SCHEMA), sizes[present].tolist(), present.tolist())


def _partials(
    block: CountedBlock,
    buckets: int,
    numbers: dict[str | None, int],
    classes: int,
    wanted: TermFilter,
) -> Iterator[tuple[int, bytes]]:
    counts, terms, keys, _ = block.counted
    counted = contingency.of_documents(counts, block.classes(numbers), classes, terms, keys)
    for bucket, part in _usable(counted, wanted).by_bucket(buckets):
        yield bucket, pickle.dumps(part)


def _usable(counted: Contingency, wanted: TermFilter) -> Contingency:
    usable = np.isin(KINDS, wanted.kinds)[kinds_of(*decode(counted.terms))]
    if wanted.stop_words:
        usable &= ~np.isin(counted.keys, stop_keys(wanted.stop_words))
    return counted if usable.all() else counted.take(np.flatnonzero(usable))


def _within_limits(counted: Contingency, documents: int, wanted: TermFilter) -> np.ndarray:
    doc_freq = counted.cells.sum(axis=1)
    within = (doc_freq >= wanted.min_df) & (doc_freq / documents <= wanted.max_df)
    if not wanted.lone_ids:
        lone = np.flatnonzero(within & (doc_freq == 1))
        within[lone] = ~could_be_ids(*decode(counted.terms.take(lone)))
        # A row is often repeated, and the id in it with it.
        rare = np.flatnonzero(within & (doc_freq < _FEWEST_FOR_ID_LIKE))
        terms = counted.terms.take(rare)
        is_id_like = pc.match_substring_regex(terms, _LETTERS_AND_DIGITS)
        is_long = pc.match_substring_regex(terms, "[a-z0-9_]{6}")
        within[rare] = ~(np.asarray(is_id_like) & np.asarray(is_long))
    return np.flatnonzero(within)


def _merged(
    sizes: np.ndarray, wanted: TermFilter, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    rows = (row for batch in batches for row in zip(batch["bucket"], batch["counts"], strict=True))
    for _, parts in groupby(rows, lambda row: row[0].as_py()):
        merged = contingency.merge([pickle.loads(part.as_buffer()) for _, part in parts])
        kept = _within_limits(merged, sizes.sum(), wanted)
        for start in range(0, len(kept), _BATCH_TERMS):
            yield _as_batch(merged.take(kept[start : start + _BATCH_TERMS]), sizes)


def _as_batch(counts: Contingency, sizes: np.ndarray) -> pa.RecordBatch:
    cells = counts.cells.sorted_indices()
    fields = cells.indices.astype(np.int32), cells.data * 1.0, sizes[cells.indices] * 1.0
    structs = pa.StructArray.from_arrays(fields, ["class", "docs", "size"])
    return pa.record_batch(
        {
            "term": counts.terms,
            "doc_freq": cells.sum(axis=1),
            "occurrences": counts.occurrences,
            "cells": pa.ListArray.from_arrays(cells.indptr.astype(np.int32), structs),
        }
    )
