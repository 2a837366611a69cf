"""Samples and validation splits by content, whatever the order or partitioning of the rows."""

from typing import NamedTuple

import numpy as np

from wenlei.learn.blocks import Block
from wenlei.learn.vocabulary import Vocabulary
from wenlei.settings import WeightSettings
from wenlei.text.counts import TermCounts


def in_sample(fingerprints: np.ndarray, share: float) -> np.ndarray:
    return (fingerprints >> np.uint64(32)) < share * 2**32


class Split(NamedTuple):
    """Gives each distinct text a place from 0 to 1; a validation part is a range of places.

    The sample's texts are spread evenly within each class, so every range is stratified. Any
    other text takes its place from its fingerprint. Copies have one fingerprint, so one place.
    """

    fingerprints: np.ndarray
    places: np.ndarray

    @staticmethod
    def stratified(fingerprints: np.ndarray, labels: np.ndarray) -> "Split":
        """From rows in order of class, and of fingerprint within a class."""
        distinct, firsts = np.unique(fingerprints, return_index=True)
        order = np.argsort(firsts)
        owners = labels[firsts[order]]
        ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        places = np.empty(len(distinct))
        places[order] = (ranks + 0.5) / np.bincount(owners)[owners]
        return Split(distinct, places)

    def within(self, fingerprints: np.ndarray, low: float, high: float) -> np.ndarray:
        places = (fingerprints & np.uint64(2**32 - 1)) / 2**32
        if len(self.places):
            at = np.minimum(np.searchsorted(self.fingerprints, fingerprints), len(self.places) - 1)
            places = np.where(self.fingerprints[at] == fingerprints, self.places[at], places)
        return (low <= places) & (places < high)


class Rows(NamedTuple):
    """The rows of a sample of this share that are not held out."""

    share: float = 1.0
    split: Split | None = None
    held_out: tuple[float, float] = (0.0, 0.0)

    def mask(self, fingerprints: np.ndarray) -> np.ndarray:
        kept = in_sample(fingerprints, self.share)
        return kept & ~self.split.within(fingerprints, *self.held_out) if self.split else kept


class Sample(NamedTuple):
    """A bounded `share` of the corpus, in order of class and then fingerprint.

    Its columns are the terms whose keys are `keys`.
    """

    counts: TermCounts
    keys: np.ndarray
    labels: np.ndarray
    fingerprints: np.ndarray
    share: float

    def block(self, vocabulary: Vocabulary, settings: WeightSettings) -> Block:
        counts = self.counts.take(columns=vocabulary.table.find(self.keys))
        return Block(vocabulary.weighting(settings).vectors(counts), self.labels)

    def split(self) -> Split:
        return Split.stratified(self.fingerprints, self.labels)
