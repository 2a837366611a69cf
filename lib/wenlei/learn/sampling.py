"""Samples and validation splits by content, whatever the order or partitioning of the rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wenlei.learn.blocks import Block
from wenlei.learn.vocabulary import Vocabulary
from wenlei.settings import WeightSettings
from wenlei.text.counts import TermCounts
from wenlei.text.features import Counted
from wenlei.text.keys import KeyTable


def in_sample(fingerprints: np.ndarray, share: float) -> np.ndarray:
    return (fingerprints >> np.uint64(32)) < share * 2**32


def held_out(fingerprints: np.ndarray, labels: np.ndarray, low: float, high: float) -> np.ndarray:
    """The rows from `low` to `high` of each class's distinct texts, which count from 0 to 1.

    Rows must be in order of class, and of fingerprint within a class. Copies go with the first.
    """
    _, firsts, texts = np.unique(fingerprints, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    owners = labels[firsts[order]]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    places = np.empty(len(firsts))
    places[order] = (ranks + 0.5) / np.bincount(owners)[owners]
    return ((low <= places) & (places < high))[texts]


class Sample(NamedTuple):
    """A bounded `share` of the corpus, in order of class and then fingerprint."""

    counts: TermCounts
    terms: pa.Array
    keys: np.ndarray
    labels: np.ndarray
    fingerprints: np.ndarray
    share: float

    def block(self, vocabulary: Vocabulary, settings: WeightSettings) -> Block:
        counts = self.counts.take(columns=vocabulary.table.find(self.keys))
        return Block(vocabulary.weighting(settings).vectors(counts), self.labels)

    def held_out(self, low: float, high: float) -> np.ndarray:
        return held_out(self.fingerprints, self.labels, low, high)


def draw(counted: Counted, labels: np.ndarray, share: float, within: Vocabulary | None) -> Sample:
    """One block's part of a sample, ready to travel, with all terms or those `within`."""
    counts, terms, keys, fingerprints = counted
    kept = np.flatnonzero(in_sample(fingerprints, share))
    if share < 1 or within is not None:
        kept = kept[
            _in_order(fingerprints[kept], labels[kept], np.diff(counts.offsets)[kept], share)
        ]
        counts = counts.take(kept)
        used = np.zeros(len(keys), np.bool_)
        used[counts.columns] = True
        if within is not None:
            used &= within.table.find(keys) >= 0
        counts = counts.take(columns=np.where(used, np.cumsum(used) - 1, -1))
        terms, keys = terms.filter(used), keys[used]
    return Sample(counts.narrowed(), terms, keys, labels[kept], fingerprints[kept], share)


def merge(parts: list[Sample]) -> Sample:
    """One sample of all `parts`, which are freed one by one."""
    labels = np.concatenate([part.labels for part in parts])
    fingerprints = np.concatenate([part.fingerprints for part in parts])
    lengths = np.concatenate([np.diff(part.counts.offsets) for part in parts])
    share = parts[0].share
    order, places = _in_order(fingerprints, labels, lengths, share), np.full(len(labels), -1)
    places[order] = np.arange(len(order))
    counts, table, terms, keys = TermCounts.room_for(lengths[order]), KeyTable(), [], []
    while parts:
        part = parts.pop(0)
        columns, firsts = table.add(part.keys)
        terms.append(part.terms.take(firsts))
        keys.append(part.keys[firsts])
        rows, places = np.split(places, [part.counts.rows])
        counts.put(rows, part.counts.widened(), columns)
    columns_are = pa.concat_arrays(terms), np.concatenate(keys)
    return Sample(counts, *columns_are, labels[order], fingerprints[order], share)


def _in_order(
    fingerprints: np.ndarray, labels: np.ndarray, lengths: np.ndarray, share: float
) -> np.ndarray:
    """The rows in a sample's order. A part of a corpus takes a text once for each of its classes.

    All copies of a text are drawn or none, so a million of them would overfill the driver.
    """
    order = np.lexsort((lengths, fingerprints, labels))
    new = np.ones(len(order), np.bool_)
    if share < 1:
        new[1:] = (np.diff(fingerprints[order]) != 0) | (np.diff(labels[order]) != 0)
    return order[new]
