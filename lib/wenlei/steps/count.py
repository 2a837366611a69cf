"""The one pass over the text, and the persisted term counts that all later passes read."""

import json
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame

from wenlei.features.featurizer import Counted
from wenlei.features.vocabulary import Vocabulary
from wenlei.learn import sampling
from wenlei.learn.blocks import Block
from wenlei.learn.sampling import Sample
from wenlei.learn.tuning import CorpusSize
from wenlei.settings import WeightSettings
from wenlei.spark import pieces
from wenlei.spark.iteration import SparkBlocks
from wenlei.spark.row_counts import usable_rows

# With the spellings of its terms, a block takes about 10 bytes an entry.
_BLOCK_ENTRIES = 4_000_000
_BLOCK_ROWS = 200_000
_MOST_SAMPLED_ROWS = 200_000
_ENTRIES_PER_TASK = 200_000_000
_CACHED_BATCH_ROWS = "spark.sql.inMemoryColumnarStorage.batchSize"
_changing_conf = threading.Lock()


class TermCounter(Protocol):
    entries: int

    def add(self, batch: pa.RecordBatch) -> None: ...
    def result(self) -> Counted: ...


class CountedBlock(NamedTuple):
    """Some documents' term counts. `labels` index `names`, which only this block numbers so."""

    counted: Counted
    ids: pa.Array
    labels: np.ndarray
    names: list[str | None]

    def identities(self) -> list[pa.Array]:
        """The ids and the labels."""
        return [self.ids, pa.array(self.names, pa.string()).take(self.labels)]

    def classes(self, numbers: dict[str | None, int]) -> np.ndarray:
        """Each row's class number, or 0 where classes play no part."""
        return np.array([numbers.get(name, 0) for name in self.names], np.int32)[self.labels]


class Corpus:
    """Counts `documents` at once, and holds the counts on the executors' disks until closed.

    They need an `id` and a `label` column, and the columns that `new_counter`'s counters read.
    Rows with a `reason` are left out, and `row_counts` says how many there were of each kind.
    Counting goes through `mapInArrow`, which hands the kernels Arrow buffers as they are.
    """

    def __init__(self, documents: DataFrame, new_counter: Callable[[], TermCounter]) -> None:
        self.spark = documents.sparkSession
        count = partial(_count_partition, new_counter)
        self._packed = _persisted(documents.mapInArrow(count, "summary string, piece binary"))
        self.class_sizes: Counter[str] = Counter()
        self.row_counts: Counter[str] = Counter()
        self.documents = self.entries = 0
        for row in self._packed.select("summary").dropna().collect():
            sizes, entries, row_counts = json.loads(row.summary)
            self.row_counts.update(row_counts)
            self.class_sizes.update({name: size for name, size in sizes if name is not None})
            self.documents += sum(size for _, size in sizes)
            self.entries += entries
        self.classes = sorted(self.class_sizes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._packed.unpersist()

    @property
    def numbers(self) -> dict[str | None, int]:
        return {name: number for number, name in enumerate(self.classes)}

    @property
    def sizes(self) -> np.ndarray:
        """The documents of each class."""
        return np.array([self.class_sizes[name] for name in self.classes] or [self.documents])

    @property
    def size(self) -> CorpusSize:
        return CorpusSize(self.documents, self.entries, len(self.sizes))

    def ignore_labels(self) -> None:
        """Put all documents in one class."""
        self.classes = []

    def blocks(self) -> "RDD[CountedBlock]":
        """In as few tasks as fill the cores: each task sends back a whole set of sums."""
        packed = self._pieces()
        cores = self.spark.sparkContext.defaultParallelism
        tasks = max(cores, math.ceil(self.entries / _ENTRIES_PER_TASK))
        if packed.getNumPartitions() > tasks:
            packed = packed.coalesce(tasks)
        return packed.mapPartitions(_unpack)

    def _pieces(self) -> "RDD[bytes]":
        return _as_bytes(self._packed.select("piece").dropna())

    def to_frame(self, rows_of: Callable[[CountedBlock], pa.RecordBatch], schema: str) -> DataFrame:
        def convert(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return map(rows_of, _unpack(row.as_py() for batch in batches for row in batch[0]))

        return self._packed.select("piece").dropna().mapInArrow(convert, schema)

    def sample(
        self,
        most_entries: int,
        most_rows: int = _MOST_SAMPLED_ROWS,
        within: Vocabulary | None = None,
    ) -> Sample:
        """As large a share of the documents as has about `most_entries` entries, of all terms or
        of those `within` a vocabulary."""
        entries = self.entries if within is None else int(within.doc_freq.sum())
        share = min(1.0, most_entries / max(entries, 1), most_rows / self.documents)
        shared = self.spark.sparkContext.broadcast((self.numbers, within))

        def draw(share: float, block: CountedBlock) -> sampling.Part:
            numbers, within = shared.value
            return sampling.draw(block.counted, block.classes(numbers), share, within)

        budget = sampling.Budget(most_entries, most_rows)
        # A task for each stored partition: small results cost the JVM's heap much less.
        blocks = self._pieces().mapPartitions(_unpack)
        return sampling.sample(lambda x: blocks.map(partial(draw, x)).collect(), share, budget)

    def vectors(self, vocabulary: Vocabulary, settings: WeightSettings) -> SparkBlocks:
        """The weighted vectors, made when first used."""
        shared = self.spark.sparkContext.broadcast((vocabulary, settings, self.numbers))
        return SparkBlocks(self.blocks().map(lambda block: vector_block(block, *shared.value)))


def vector_block(
    block: CountedBlock,
    vocabulary: Vocabulary,
    settings: WeightSettings,
    numbers: dict[str | None, int],
) -> Block:
    labels = block.classes(numbers)
    order = np.argsort(labels, kind="stable")
    counts = block.counted.counts.take(order, vocabulary.table.find(block.counted.keys))
    return Block(vocabulary.weighting(settings).vectors(counts), labels[order])


def _persisted(frame: DataFrame) -> DataFrame:
    """On disk, so that the heap does not grow with the corpus, and each piece by itself."""
    conf = frame.sparkSession.conf
    with _changing_conf:
        usual = str(conf.get(_CACHED_BATCH_ROWS))
        conf.set(_CACHED_BATCH_ROWS, 1)
        try:
            return frame.persist(StorageLevel.DISK_ONLY)
        finally:
            conf.set(_CACHED_BATCH_ROWS, usual)


def _as_bytes(frame: DataFrame) -> "RDD[bytes]":
    """A binary column as an RDD. `frame.rdd` would have the JVM spell each byte as a character."""
    context = frame.sparkSession.sparkContext
    binary = context._jvm.org.apache.spark.sql.Encoders.BINARY()  # type: ignore[union-attr]
    return RDD(getattr(frame._jdf, "as")(binary).toJavaRDD(), context, NoOpSerializer())


def _count_partition(
    new_counter: Callable[[], TermCounter], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    counter, names, rows = new_counter(), [], 0
    row_counts: Counter[str] = Counter()
    for every_row in batches:
        if not (batch := usable_rows(every_row, row_counts)):
            continue
        counter.add(batch)
        names.append(batch.select(["id", "label"]))
        rows += batch.num_rows
        if counter.entries >= _BLOCK_ENTRIES or rows >= _BLOCK_ROWS:
            yield _pack(counter.result(), names, row_counts)
            counter, names, rows, row_counts = new_counter(), [], 0, Counter()
    if rows:
        yield _pack(counter.result(), names, row_counts)
    elif row_counts:
        no_piece = pa.nulls(1, pa.binary())
        yield pa.record_batch({"summary": [json.dumps([[], 0, row_counts])], "piece": no_piece})


def _pack(
    counted: Counted, batches: list[pa.RecordBatch], row_counts: Counter[str]
) -> pa.RecordBatch:
    ids, labels = (pa.concat_arrays([batch[at] for batch in batches]) for at in range(2))
    encoded = labels.dictionary_encode(null_encoding="encode")
    numbers, names = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    sizes = list(zip(names, np.bincount(numbers).tolist(), strict=True))
    block = CountedBlock(counted._replace(counts=counted.counts.narrowed()), ids, numbers, names)
    summary = json.dumps([sizes, len(counted.counts.columns), row_counts])
    cut = pieces.cut(block)
    return pa.record_batch({"summary": [summary] + [None] * (len(cut) - 1), "piece": cut})


def _unpack(packed: Iterable[bytes]) -> Iterator[CountedBlock]:
    for block in pieces.joined(packed):
        counts = block.counted.counts.widened()
        yield block._replace(counted=block.counted._replace(counts=counts))
