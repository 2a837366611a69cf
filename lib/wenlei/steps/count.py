"""The one pass over the text, and the kept term counts that all later passes read."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from wenlei.corpus.cleaning import usable
from wenlei.corpus.row_counts import RowCounts
from wenlei.defaults import CorpusSize
from wenlei.features.counts import TermCounts
from wenlei.features.featurizer import Counted
from wenlei.features.vocabulary import Vocabulary
from wenlei.learn import sampling
from wenlei.learn.blocks import Block, Blocks, label_matrix
from wenlei.learn.sampling import Sample
from wenlei.settings import WeightSettings
from wenlei.steps.engine import Rows

# With the spellings of its terms, a block takes about 10 bytes an entry.
_BLOCK_ENTRIES = 4_000_000
_BLOCK_ROWS = 200_000
_MAX_SAMPLED_ROWS = 200_000


class TermCounter(Protocol):
    entries: int

    def add(self, batch: pa.RecordBatch) -> None: ...
    def result(self) -> Counted: ...


class CountedBlock(NamedTuple):
    """Some documents' term counts, ids and labels. The counts in `counted` are narrowed.

    `labels` is documents by `label_names`, which are only the labels that occur in this block.
    """

    counted: Counted
    ids: pa.Array
    labels: sparse.csr_array
    label_names: list[str | None]

    @property
    def counts(self) -> TermCounts:
        return self.counted.counts.widened()

    def identities(self) -> dict[str, pa.Array]:
        """The columns `id` and `label` of a table with a row for each document."""
        labels = pa.array(self.label_names, pa.string()).take(self.labels.indices)
        return {"id": self.ids, "label": labels}

    def labels_of(self, classes: list[str]) -> sparse.csr_array:
        """Documents by `classes`. With no classes, all documents are in a single one."""
        numbers = {name: number for number, name in enumerate(classes)}
        renumbered = np.array([numbers.get(name or "", 0) for name in self.label_names])
        return label_matrix(renumbered[self.labels.indices], max(len(classes), 1))


class _Totals(NamedTuple):
    rows: RowCounts
    class_sizes: Counter[str]
    entries: int


class Corpus:
    """Counts the terms of the usable `rows` at once, and has the engine keep them until closed."""

    def __init__(self, rows: Rows, new_counter: Callable[[], TermCounter]) -> None:
        self.blocks, totals = rows.keep_blocks(_count_partition, new_counter, _BLOCK_ENTRIES)
        self.row_counts, self.class_sizes, self.entries = totals
        self.documents = self.row_counts.used
        self.classes = sorted(self.class_sizes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.blocks.close()

    @property
    def sizes(self) -> np.ndarray:
        """The number of documents in each class."""
        return np.array([self.class_sizes[name] for name in self.classes] or [self.documents])

    @property
    def size(self) -> CorpusSize:
        return CorpusSize(self.documents, self.entries, len(self.sizes))

    def ignore_labels(self) -> None:
        """Put all documents in one class."""
        self.classes = []

    def sample(
        self, max_entries: int, max_rows: int = _MAX_SAMPLED_ROWS, within: Vocabulary | None = None
    ) -> Sample:
        """A sample of about `max_entries` entries, of all terms or those `within` a vocabulary."""
        entries = self.entries if within is None else int(within.doc_freq.sum())
        return sampling.sample(
            lambda share: self.blocks.collect(_draw, self.classes, share, within),
            min(1.0, max_entries / max(entries, 1), max_rows / self.documents),
            sampling.Budget(max_entries, max_rows),
            len(self.sizes),
        )

    def vectors(
        self, vocabulary: Vocabulary, settings: WeightSettings
    ) -> AbstractContextManager[Blocks]:
        """The weighted vectors, kept within a `with` block."""
        return self.blocks.persist(_vectors, self.classes, vocabulary, settings)


def _count_partition(
    batches: Iterator[pa.RecordBatch], new_counter: Callable[[], TermCounter], block_entries: int
) -> Iterator[tuple[CountedBlock | None, _Totals]]:
    counter, identities, row_counts = new_counter(), [], RowCounts()
    for batch in batches:
        row_counts += RowCounts.of(batch)
        if documents := usable(batch):
            counter.add(documents)
            identities.append(documents.select(["id", "label"]))
        if counter.entries >= block_entries or row_counts.used >= _BLOCK_ROWS:
            yield _block(counter, identities, row_counts)
            counter, identities, row_counts = new_counter(), [], RowCounts()
    yield _block(counter, identities, row_counts)


def _block(
    counter: TermCounter, identities: list[pa.RecordBatch], row_counts: RowCounts
) -> tuple[CountedBlock | None, _Totals]:
    if not identities:
        return None, _Totals(row_counts, Counter(), 0)
    ids, labels = (pa.concat_arrays([x[name] for x in identities]) for name in ("id", "label"))
    encoded = labels.dictionary_encode(null_encoding="encode")
    numbers, names = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    sizes = Counter(dict(zip(names, np.bincount(numbers).tolist(), strict=True)))
    del sizes[None]
    counted = counter.result()
    counted = counted._replace(counts=counted.counts.narrowed())
    block = CountedBlock(counted, ids, label_matrix(numbers, len(names)), names)
    return block, _Totals(row_counts, sizes, len(counted.counts.columns))


def _draw(
    block: CountedBlock, classes: list[str], share: float, within: Vocabulary | None
) -> sampling.Part:
    return sampling.draw(block.counted, block.labels_of(classes).indices, share, within)


def _vectors(
    block: CountedBlock, classes: list[str], vocabulary: Vocabulary, settings: WeightSettings
) -> Block:
    labels = block.labels_of(classes)
    order = np.argsort(labels.indices, kind="stable")
    counts = block.counts.take(order, vocabulary.table.find(block.counted.keys))
    vectors = vocabulary.weighting(settings).vectors(counts)
    return Block(vectors, labels[order], block.ids.take(order))
