"""Blocks on the executors' disks, and rounds over them by `mapPartitions`.

Parameters go out by broadcast, and sums come back by a tree.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark import RDD, StorageLevel
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame

from wenlei.learn.blocks import Block, Sums, add
from wenlei.selection.contingency import Contingency
from wenlei.selection.filters import TermFilter
from wenlei.spark import pieces, writing
from wenlei.spark.terms import SparkTermTable
from wenlei.steps.engine import OutputTable, Result, TableStep

# Up to this many tasks, the driver adds their sums itself: a tree would cost a further stage.
_DIRECT_TASKS = 8
_BYTES_PER_TASK = 2 << 30


class SparkBlocks:
    """The learners' `Blocks`, as an RDD."""

    def __init__(self, blocks: RDD) -> None:
        self.rdd = blocks

    def map(self, step: Callable[..., Any], *shared: Any) -> "SparkBlocks":
        broadcast = self.rdd.context.broadcast(shared)
        return SparkBlocks(self.rdd.map(lambda block: step(block, *broadcast.value)))

    def aggregate(self, step: Callable[..., Sums], *shared: Any) -> Sums:
        broadcast = self.rdd.context.broadcast(shared)

        def sum_partition(blocks: Iterable[Block]) -> Iterator[Sums]:
            results = (step(block, *broadcast.value) for block in blocks)
            for first in results:
                yield reduce(add, results, first)

        sums, tasks = self.rdd.mapPartitions(sum_partition), self.rdd.getNumPartitions()
        try:
            if tasks <= _DIRECT_TASKS:
                return sums.reduce(add)
            return sums.treeReduce(add, depth=2 if tasks <= _DIRECT_TASKS**2 else 3)
        finally:
            broadcast.destroy()


class SparkKeptBlocks:
    """`KeptBlocks`, as `size` bytes in the column `piece` of a persisted DataFrame."""

    def __init__(self, kept: DataFrame, size: int) -> None:
        self._size = size
        self._kept, self._pieces = kept, kept.select("piece").dropna()
        self._context = kept.sparkSession.sparkContext

    def collect(self, step: Callable[..., Result], *shared: Any) -> list[Result]:
        # A task for each stored partition: small results cost the JVM's heap much less.
        blocks = SparkBlocks(_as_bytes(self._pieces).mapPartitions(pieces.joined))
        return blocks.map(step, *shared).rdd.collect()

    @contextmanager
    def persist(self, step: Callable[..., Block], *shared: Any) -> Iterator[SparkBlocks]:
        results = self._in_few_tasks().map(step, *shared).rdd
        stored = results.mapPartitions(pieces.cut_all).persist(StorageLevel.DISK_ONLY)
        try:
            yield SparkBlocks(stored.mapPartitions(pieces.joined))
        finally:
            stored.unpersist()

    def term_table(
        self, step: Callable[..., Contingency], *shared: Any, sizes: np.ndarray, wanted: TermFilter
    ) -> SparkTermTable:
        parts = self._in_few_tasks().map(step, *shared).rdd
        return SparkTermTable(self._kept.sparkSession, parts, self._size, sizes, wanted)

    def write(self, step: TableStep[Sums], *shared: Any, table: OutputTable) -> Sums:
        broadcast = self._context.broadcast(shared)

        def results(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[Any, Sums]]:
            blocks = pieces.joined(piece.as_py() for batch in batches for piece in batch["piece"])
            return (step(block, *broadcast.value) for block in blocks)

        return reduce(add, writing.by_map_in_arrow(self._pieces, results, table))

    def close(self) -> None:
        self._kept.unpersist()

    def _in_few_tasks(self) -> SparkBlocks:
        """In as few tasks as fill the cores, since each task sends back a whole set of sums."""
        tasks = math.ceil(self._size / _BYTES_PER_TASK)
        packed = _as_bytes(self._pieces).coalesce(max(tasks, self._context.defaultParallelism))
        return SparkBlocks(packed.mapPartitions(pieces.joined))


def _as_bytes(frame: DataFrame) -> "RDD[bytes]":
    """A binary column as an RDD.

    `frame.rdd` pickles binary values as text, which takes several times as long.
    """
    context = frame.sparkSession.sparkContext
    try:
        binary = context._jvm.org.apache.spark.sql.Encoders.BINARY()  # type: ignore[union-attr]
        return RDD(getattr(frame._jdf, "as")(binary).toJavaRDD(), context, NoOpSerializer())
    except (AttributeError, Py4JError):
        return frame.rdd.map(lambda row: bytes(row[0]))
