"""The form that every classifier takes once it is trained."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wenlei.features.pickling import PickleFieldsOnly
from wenlei.jit import lanes
from wenlei.learn.blocks import row_sums

# Up to this many cells a dense table is quicker, and small enough for every worker to hold.
_DENSE_CELLS = 24_000_000


@dataclass(frozen=True)
class Scorer(PickleFieldsOnly):
    """Component s scores x as `table[s] · x + floors[s] · Σx + biases[s]`.

    A class scores the log of the sum of exp(score) over its components. A linear model has one
    component per class. In naive Bayes the components are sub-topics, and `floors` is the log
    probability of a term that one has never seen, which keeps `table` sparse.
    """

    table: sparse.csr_array
    floors: np.ndarray
    biases: np.ndarray
    component_class: np.ndarray

    @cached_property
    def by_term(self) -> sparse.csr_array:
        return self.table.T.tocsr()

    @cached_property
    def _dense_tables(self) -> list[np.ndarray]:
        return lanes.tables_of(self.table)

    def component_scores(self, vectors: sparse.csr_array) -> np.ndarray:
        components, terms = self.table.shape
        if max(components, lanes.LANES) * terms <= _DENSE_CELLS:
            scores = lanes.multiply(vectors, self._dense_tables, components).T.copy()
        else:
            scores = (vectors @ self.by_term).toarray()
        return scores + np.outer(row_sums(vectors, vectors.data), self.floors) + self.biases

    def class_scores(self, component_scores: np.ndarray) -> np.ndarray:
        starts = np.flatnonzero(np.diff(self.component_class, prepend=-1))
        if len(starts) == len(self.component_class):
            return component_scores
        best = np.maximum.reduceat(component_scores, starts, axis=1)
        shares = np.exp(component_scores - best[:, self.component_class])
        return best + np.log(np.add.reduceat(shares, starts, axis=1))

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        """Documents by classes."""
        return self.class_scores(self.component_scores(vectors))

    def weights(self, terms: np.ndarray, components: np.ndarray) -> np.ndarray:
        """What one unit of each term adds to the score of the component beside it."""
        found = self.by_term[terms, components] if len(terms) else np.empty(0, np.float32)
        return np.asarray(found) + self.floors[components]
