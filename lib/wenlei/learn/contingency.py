"""Term by class document counts: made for each block, then merged by term.

Spark shuffles them as packed arrays. That is several times quicker than a row per cell, and
terms that are too rare to keep never become rows at all.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from wenlei.learn.blocks import membership_matrix
from wenlei.text.counts import TermCounts
from wenlei.text.keys import KeyTable


class Contingency(NamedTuple):
    """`cells` is terms by classes: the documents of each class that hold each term."""

    terms: pa.Array
    keys: np.ndarray
    occurrences: np.ndarray
    cells: sparse.csr_array

    def take(self, rows: np.ndarray) -> "Contingency":
        taken = self.keys[rows], self.occurrences[rows], self.cells[rows]
        return Contingency(self.terms.take(rows), *taken)

    def by_bucket(self, buckets: int) -> Iterator[tuple[int, "Contingency"]]:
        """Parts such that a term is in the same bucket whichever block it comes from."""
        # The low bits of a key place it in hash tables, and must stay spread within a bucket.
        homes = ((self.keys >> np.uint64(40)) % np.uint64(buckets)).astype(np.uint16)
        order = np.argsort(homes, kind="stable")
        bounds = np.searchsorted(homes[order], np.arange(buckets + 1))
        for bucket in np.flatnonzero(np.diff(bounds)):
            yield int(bucket), self.take(order[bounds[bucket] : bounds[bucket + 1]])


def of_documents(
    counts: TermCounts, labels: np.ndarray, classes: int, terms: pa.Array, keys: np.ndarray
) -> Contingency:
    parts = np.ones(len(counts.columns), np.int32), counts.columns, counts.offsets.astype(np.int32)
    holds = sparse.csr_array(parts, shape=(counts.rows, len(keys)))
    cells = (membership_matrix(labels, classes).astype(np.int32) @ holds).T.tocsr()
    occurrences = np.bincount(counts.columns, counts.counts, len(keys)).astype(np.int64)
    return Contingency(terms, keys, occurrences, cells)


def merge(parts: Sequence[Contingency]) -> Contingency:
    """The sum of `parts`, with a row for each distinct term."""
    keys = np.concatenate([part.keys for part in parts])
    numbers, firsts = KeyTable().add(keys)
    same_term = membership_matrix(numbers, len(firsts)).astype(np.int64)
    return Contingency(
        pa.concat_arrays([part.terms for part in parts]).take(firsts),
        keys[firsts],
        same_term @ np.concatenate([part.occurrences for part in parts]),
        same_term @ sparse.vstack([part.cells for part in parts], format="csr"),
    )
