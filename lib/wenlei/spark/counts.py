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
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from wenlei.learn import contingency
from wenlei.learn.contingency import Contingency
from wenlei.learn.split import Rows
from wenlei.settings import KINDS, ClusterSettings, SelectSettings, TrainSettings
from wenlei.spark.corpus import Corpus, CountedBlock
from wenlei.text.codepoints import decode
from wenlei.text.occurrences import kinds_of
from wenlei.text.stopwords import stop_keys

SCHEMA = (
    "term string, doc_freq long, occurrences long,"
    " cells array<struct<class: int, docs: double, size: double>>"
)
_ENTRIES_PER_TASK = 30_000_000
_BATCH_TERMS = 100_000
# Every block sends a part to every bucket, and with more the parts would be mostly wrapping.
_MOST_BUCKETS = 2048


class TermFilter(NamedTuple):
    """The terms that may be selected."""

    kinds: tuple[str, ...] = KINDS
    stop_words: Sequence[str] = ()
    min_df: int = 1
    max_df: float = 1.0

    @staticmethod
    def of(
        settings: TrainSettings | SelectSettings | ClusterSettings, stop_words: Sequence[str]
    ) -> "TermFilter":
        kinds = settings.kinds or KINDS
        return TermFilter(kinds, stop_words, settings.min_df or 1, settings.max_df)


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


def term_table(corpus: Corpus, wanted: TermFilter, rows: Rows, sizes: np.ndarray) -> TermTable:
    """Count the terms of `rows`, in which the classes have these `sizes`."""
    order = np.argsort(-sizes, kind="stable")
    by_size = np.argsort(order).tolist()
    numbers = {name: by_size[number] for name, number in corpus.numbers.items()}
    present = order[: np.count_nonzero(sizes)]
    context = corpus.spark.sparkContext
    tasks = math.ceil(corpus.entries * rows.share / _ENTRIES_PER_TASK / context.defaultParallelism)
    tasks = min(max(tasks, 1) * context.defaultParallelism, _MOST_BUCKETS // 4)
    shared = context.broadcast((rows, numbers, len(present), wanted))
    # Many buckets to a task, since Spark deals them out by a hash.
    buckets = max(32, 4 * tasks)
    partials = corpus.blocks().flatMap(lambda block: _partials(block, buckets, *shared.value))
    frame = (
        corpus.spark.createDataFrame(partials, "bucket int, counts binary", verifySchema=False)
        .repartition(tasks, "bucket")
        .sortWithinPartitions("bucket")
        .mapInArrow(partial(_merged, sizes[present], wanted._replace(stop_words=())), SCHEMA)
    )
    return TermTable(frame, sizes[present].tolist(), present.tolist())


def class_counts(table: TermTable, names: Sequence[str]) -> Column:
    """A term's cells, as a map from each class that holds it to its documents there."""
    # One literal, since every call into the JVM costs a millisecond.
    labels = F.from_json(F.lit(json.dumps([names[at] for at in table.classes])), "array<string>")
    cells = F.transform("cells", lambda c: F.struct(labels[c["class"]], c["docs"].cast("long")))
    return F.map_from_entries(cells).alias("class_counts")


def _partials(
    block: CountedBlock,
    buckets: int,
    rows: Rows,
    numbers: dict[str | None, int],
    classes: int,
    wanted: TermFilter,
) -> Iterator[tuple[int, bytes]]:
    counts, terms, keys, fingerprints = block.counted
    kept = np.flatnonzero(rows.mask(fingerprints))
    if len(kept) < counts.rows:
        counts = counts.take(kept)
    counted = contingency.of_documents(counts, block.classes(numbers)[kept], classes, terms, keys)
    usable = np.isin(KINDS, wanted.kinds)[kinds_of(*decode(terms))] & (counted.occurrences > 0)
    if wanted.stop_words:
        usable &= ~np.isin(keys, stop_keys(wanted.stop_words))
    for bucket, part in counted.take(np.flatnonzero(usable)).by_bucket(buckets):
        yield bucket, pickle.dumps(part)


def _merged(
    sizes: np.ndarray, wanted: TermFilter, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    rows = (row for batch in batches for row in zip(batch["bucket"], batch["counts"], strict=True))
    for _, parts in groupby(rows, lambda row: row[0].as_py()):
        merged = contingency.merge([pickle.loads(part.as_buffer()) for _, part in parts])
        doc_freq = merged.cells.sum(axis=1)
        kept = np.flatnonzero(
            (doc_freq >= wanted.min_df) & (doc_freq / sizes.sum() <= wanted.max_df)
        )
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
