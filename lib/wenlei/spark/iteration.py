"""Rounds over persisted blocks: parameters go out by broadcast, sums come back by a tree."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Self

import numpy as np
from pyspark import RDD, StorageLevel

from wenlei.learn.blocks import Block, Parameters, Sums, add
from wenlei.spark import pieces

# Up to this many tasks, the driver adds their sums itself: a tree would cost a further stage.
_DIRECT_TASKS = 8


class SparkBlocks:
    """`learn.blocks.Blocks` on Spark, persisted within a `with` block."""

    def __init__(self, blocks: "RDD[Block]") -> None:
        self._blocks = blocks

    def __enter__(self) -> Self:
        self._stored = self._blocks.mapPartitions(pieces.cut_all).persist(StorageLevel.DISK_ONLY)
        self._blocks = self._stored.mapPartitions(pieces.joined)
        return self

    def __exit__(self, *error: object) -> None:
        self._stored.unpersist()

    def filtered(self, keep: Callable[[Block], np.ndarray]) -> "SparkBlocks":
        return SparkBlocks(self._blocks.map(lambda block: block.filtered(keep)))

    def aggregate(self, step: Callable[[Block, Parameters], Sums], parameters: Parameters) -> Sums:
        shared = self._blocks.context.broadcast(parameters)

        def sum_partition(blocks: Iterable[Block]) -> Iterator[Sums]:
            results = (step(block, shared.value) for block in blocks)
            for first in results:
                yield reduce(add, results, first)

        sums = self._blocks.mapPartitions(sum_partition)
        tasks = self._blocks.getNumPartitions()
        try:
            if tasks <= _DIRECT_TASKS:
                return sums.reduce(add)
            return sums.treeReduce(add, depth=2 if tasks <= _DIRECT_TASKS**2 else 3)
        finally:
            shared.destroy()
