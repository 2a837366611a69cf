"""Samples and validation splits by content, whatever the order or partitioning of the rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wenlei.learn.blocks import Block
from wenlei.learn.vocabulary import Vocabulary
from wenlei.settings import WeightSettings
from wenlei.text.counts import TermCounts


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
