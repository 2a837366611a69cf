"""Samples and validation splits by content, whatever the order or partitioning of the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wenlei.features.counts import TermCounts
from wenlei.features.featurizer import Counted
from wenlei.features.keys import KeyTable
from wenlei.features.vocabulary import Vocabulary
from wenlei.learn.blocks import Block
from wenlei.settings import WeightSettings
from wenlei.threads import thread_map

_HARDLY_SMALLER = 0.9
# If distinct texts fill less than half of this fraction of the budget, a larger sample is drawn.
_SPARSE_LOAD = 0.05
_MAX_GROWTH = 50
_OVERFULL = 1.25


def in_sample(fingerprints: np.ndarray, share: float) -> np.ndarray:
    return (fingerprints >> np.uint64(32)) < share * 2**32


def held_out(fingerprints: np.ndarray, labels: np.ndarray, low: float, high: float) -> np.ndarray:
    """A stratified hold-out mask: the texts whose quantile in their class is in [low, high).

    Rows must be in order of class, and of fingerprint within a class. Duplicates stay together.
    """
    _, firsts, texts = np.unique(fingerprints, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    classes = labels[firsts[order]]
    ranks = np.arange(len(classes)) - np.searchsorted(classes, classes)
    places = np.empty(len(firsts))
    places[order] = (ranks + 0.5) / np.bincount(classes)[classes]
    return ((low <= places) & (places < high))[texts]


class Sample(NamedTuple):
    """A bounded `share` of the corpus, in order of class and then fingerprint."""

    counts: TermCounts
    terms: pa.Array
    keys: np.ndarray
    labels: np.ndarray
    fingerprints: np.ndarray
    share: float
    classes: int

    def block(self, vocabulary: Vocabulary, settings: WeightSettings) -> Block:
        counts = self.counts.take(columns=vocabulary.table.find(self.keys))
        return Block.of(vocabulary.weighting(settings).vectors(counts), self.labels, self.classes)

    def held_out(self, low: float, high: float) -> np.ndarray | None:
        """Which rows are held out, or None if that leaves no test, or only one class to learn."""
        held = held_out(self.fingerprints, self.labels, low, high)
        return held if held.any() and len(np.unique(self.labels[~held])) > 1 else None


class Part(NamedTuple):
    """One block's rows of a sample, on their way to the driver. Each stands for its `copies`."""

    counted: Counted
    labels: np.ndarray
    copies: np.ndarray


class Budget(NamedTuple):
    entries: int
    rows: int

    def load(self, lengths: np.ndarray, copies: np.ndarray | int = 1) -> float:
        """How much of it rows of these lengths take."""
        rows = np.sum(np.ones(len(lengths)) * copies)
        return float(max(np.sum(lengths * copies) / self.entries, rows / self.rows))


def draw(counted: Counted, labels: np.ndarray, share: float, within: Vocabulary | None) -> Part:
    """A block's rows in the sample of this share, with all their terms or those `within`."""
    counts, terms, keys, fingerprints = counted
    drawn = np.flatnonzero(in_sample(fingerprints, share))
    kinds = fingerprints[drawn], labels[drawn], np.diff(counts.offsets)[drawn]
    firsts, copies = _distinct(*kinds, np.ones(len(drawn), np.int64))
    if share == 1 and within is None and len(firsts) > _HARDLY_SMALLER * counts.rows:
        rows, copies = drawn, np.ones(len(drawn), np.int64)
    else:
        rows = drawn[firsts]
        counts = counts.widened().take(rows)
        used = np.zeros(len(keys), np.bool_)
        used[counts.columns] = True
        if within is not None:
            used &= within.table.find(keys) >= 0
        counts = counts.take(columns=np.where(used, np.cumsum(used) - 1, -1)).narrowed()
        terms, keys = terms.filter(used), keys[used]
    return Part(Counted(counts, terms, keys, fingerprints[rows]), labels[rows], copies)


def sample(
    parts_of: Callable[[float], list[Part]], share: float, budget: Budget, classes: int
) -> Sample:
    """The sample of a `share` that would fill the budget if all texts were distinct.

    All copies of a text are drawn or none. Where that leaves few texts, the share is raised, and
    where it makes too many rows, the copies are thinned.
    """
    while True:
        parts = parts_of(share)
        labels = np.concatenate([part.labels for part in parts])
        fingerprints = np.concatenate([part.counted.fingerprints for part in parts])
        lengths = np.concatenate([np.diff(part.counted.counts.offsets) for part in parts])
        copies = np.concatenate([part.copies for part in parts])
        rows, copies = _distinct(fingerprints, labels, lengths, copies)
        growth = _SPARSE_LOAD / max(budget.load(lengths[rows]), _SPARSE_LOAD / _MAX_GROWTH)
        # Every block may send the same texts, and that too must fit.
        growth = min(growth, 1 / max(budget.load(lengths), 1e-9))
        if share == 1 or growth < 2:
            break
        share = min(share * growth, 1.0)
    if (load := budget.load(lengths[rows], copies)) > _OVERFULL:
        copies = _thinned(fingerprints[rows], copies, 1 / load)
    rows = np.repeat(rows, copies)
    counts, terms, keys = _gathered(parts, rows, lengths[rows])
    return Sample(counts, terms, keys, labels[rows], fingerprints[rows], share, classes)


def _distinct(
    fingerprints: np.ndarray, labels: np.ndarray, lengths: np.ndarray, copies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One row of each text in each class, in a sample's order, and the sum of its `copies`."""
    order = np.lexsort((lengths, fingerprints, labels))
    new = np.arange(len(order)) == 0
    for key in (fingerprints, labels, lengths):
        new[1:] |= np.diff(key[order]) != 0
    return order[new], np.bincount(np.cumsum(new) - 1, copies[order]).astype(np.int64)


def _thinned(fingerprints: np.ndarray, copies: np.ndarray, factor: float) -> np.ndarray:
    """Each text keeps a copy at least, and its classes keep their proportions."""
    texts = np.unique(fingerprints, return_inverse=True)[1]
    most = np.ones(len(copies), np.int64)
    np.maximum.at(most, texts, copies)
    return np.rint(copies * np.maximum(factor, 1 / most[texts])).astype(np.int64)


def _gathered(
    parts: list[Part], rows: np.ndarray, lengths: np.ndarray
) -> tuple[TermCounts, pa.Array, np.ndarray]:
    """These `rows` of all the parts, over one list of terms."""
    counts, table = TermCounts.room_for(lengths), KeyTable()
    columns, new_terms = zip(*(table.add(part.counted.keys) for part in parts), strict=True)
    starts = np.cumsum([0, *(part.counted.counts.rows for part in parts)])

    def copy(number: int) -> None:
        places = np.flatnonzero((starts[number] <= rows) & (rows < starts[number + 1]))
        source = parts[number].counted.counts.widened()
        counts.put(places, source, rows[places] - starts[number], columns[number])

    thread_map(copy, range(len(parts)))
    pairs = list(zip(parts, new_terms, strict=True))
    terms = pa.concat_arrays([part.counted.terms.take(new) for part, new in pairs])
    return counts, terms, np.concatenate([part.counted.keys[new] for part, new in pairs])
