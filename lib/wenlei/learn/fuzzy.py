"""Fuzzy C-means (Xin, formulas 4 to 7), for all classes in the same rounds.

It minimises Σ u^m · d². A document is measured against the centres of its own class only.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wenlei.jit import lanes
from wenlei.learn.blocks import Block, Blocks, divide_rows, row_range, squared_lengths, unit_rows
from wenlei.settings import FuzzySettings

# Below this, scaled to 0..1, the partition coefficient says that memberships are all but uniform.
COLLAPSED = 0.02
COLLAPSE_ADVICE = (
    "Fuzzy C-means collapsed: the centres met, and every document belongs to all alike. "
    "On text that comes of too large an m. Try --fuzzifier 1.02."
)

# A membership this small adds nothing to a centre but entries, and centres must stay sparse.
_NEGLIGIBLE = 1e-4
_ON_CENTRE = 1e-12


class Centres(NamedTuple):
    """One sparse row per centre. `component_class` is the class of each, in rising order."""

    vectors: sparse.csr_array
    component_class: np.ndarray

    def rows_of(self, label: int) -> tuple[int, int]:
        first, last = np.searchsorted(self.component_class, [label, label + 1])
        return int(first), int(last)

    def of(self, label: int) -> sparse.csr_array:
        return row_range(self.vectors, *self.rows_of(label))


class Sums(NamedTuple):
    """What a round adds up. The first two have a row for each centre."""

    vectors: sparse.csr_array
    masses: np.ndarray
    objective: float
    crispness: float
    multi_centre_rows: int

    @property
    def partition_coefficient(self) -> float:
        """0 where memberships are uniform, 1 where they are crisp."""
        return self.crispness / self.multi_centre_rows if self.multi_centre_rows else 1.0


class Fit(NamedTuple):
    centres: Centres
    objectives: list[float]
    partition_coefficient: float
    outcome: str

    def facts(self) -> dict[str, object]:
        return {name: value for name, value in self._asdict().items() if name != "centres"}


def one_centre_each(classes: int, terms: int) -> Centres:
    """With a single centre a class has only memberships of 1, wherever that centre lies."""
    return Centres(sparse.csr_array((classes, terms), dtype=np.float32), np.arange(classes))


def squared_distances(vectors: sparse.csr_array, centres: sparse.csr_array) -> np.ndarray:
    """Documents by centres. Laid out centre by centre, which NumPy sums across quickest."""
    distances = squared_lengths(centres)[:, None] + squared_lengths(vectors)
    distances -= 2 * lanes.dots(centres, vectors)
    return np.maximum(distances, 0, out=distances).T


def memberships(distances: np.ndarray, fuzzifier: float) -> np.ndarray:
    """u_ij = 1 / Σ_l (d_ij / d_il)^(2 / (m − 1)), from squared distances."""
    return _memberships_and_powers(distances, fuzzifier)[0]


def _memberships_and_powers(distances: np.ndarray, m: float) -> tuple[np.ndarray, np.ndarray]:
    """u and u^m. Ratios are taken to the nearest centre, so that no power overflows."""
    nearness = np.maximum(distances, _ON_CENTRE)
    np.divide(nearness.min(axis=1, keepdims=True), nearness, out=nearness)
    # Distances come from float32 products, so the quicker logarithm loses nothing.
    odds = np.exp(np.log(nearness, dtype=np.float32) / np.float32(m - 1))
    totals = odds.sum(axis=1, keepdims=True, dtype=np.float64)
    shares = odds / totals
    nearness *= shares
    nearness *= totals ** (1 - m)
    return shares, nearness


def weighted_sums(block: Block, centres: Centres, fuzzifier: float, to_power_m: bool) -> Sums:
    """Σ u · x and Σ u for each centre, which feed Bayes. To move the centres, u is raised to m."""
    parts, masses = [], np.zeros(len(centres.component_class))
    sizes = np.zeros(len(centres.component_class) + 1, np.int32)
    objective, crispness, multi_centre_rows = 0.0, 0.0, 0
    for label, vectors in block.by_class():
        first, last = centres.rows_of(label)
        distances = squared_distances(vectors, centres.of(label))
        shares, powers = _memberships_and_powers(distances, fuzzifier)
        objective += float(np.einsum("ij,ij", powers, distances))
        if (k := last - first) > 1:
            crispness += float((np.einsum("ij,ij", shares, shares) - len(shares) / k) / (1 - 1 / k))
            multi_centre_rows += len(shares)
        weights = ((powers if to_power_m else shares) * (shares > _NEGLIGIBLE)).T
        parts.append(lanes.sums(weights, vectors))
        masses[first:last] = weights.sum(axis=1)
        sizes[first + 1 : last + 1] = np.diff(parts[-1].indptr)
    values = np.concatenate([np.empty(0, np.float32), *(part.data for part in parts)])
    columns = np.concatenate([sizes[:0], *(part.indices for part in parts)])
    shape = len(masses), block.vectors.shape[1]
    sums = sparse.csr_array((values, columns, np.cumsum(sizes, dtype=np.int32)), shape=shape)
    return Sums(sums, masses, objective, crispness, multi_centre_rows)


def centres_from(sums: sparse.csr_array, masses: np.ndarray, kind: str) -> sparse.csr_array:
    """Σ u^m · x / Σ u^m, or that at unit length."""
    return unit_rows(sums) if kind == "unit" else divide_rows(sums, masses)


def fit(
    blocks: Blocks,
    centres: Centres,
    settings: FuzzySettings,
    rounds: int,
    on_round: Callable[[], None] = lambda: None,
) -> Fit:
    """Move `centres` for at most `rounds` rounds: converged, stopped or collapsed."""
    objectives: list[float] = []
    outcome, crispness = "stopped", 1.0
    for _ in range(rounds):
        sums = blocks.aggregate(weighted_sums, centres, settings.fuzzifier, True)
        on_round()
        moved = centres_from(sums.vectors, sums.masses, settings.centres)
        centres, crispness = Centres(moved, centres.component_class), sums.partition_coefficient
        objectives.append(sums.objective)
        if len(objectives) > 1 and objectives[-1] >= objectives[-2] * (1 - settings.tolerance):
            outcome = "converged"
            break
    return Fit(centres, objectives, crispness, "collapsed" if crispness < COLLAPSED else outcome)
