"""The linear classifier: one-vs-rest squared hinge, by L-BFGS rounds over the whole corpus.

Two things keep the rounds few. They start from the optimum on the driver's sample, which dual
coordinate descent finds in a few sweeps. And that start's dual objective is a lower bound on
the corpus's objective, so a round that comes close to it is the last.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wenlei import defaults
from wenlei.jit.lanes import LANES, entries_of, lanes_array
from wenlei.learn import fuzzy, hinge
from wenlei.learn.blocks import Block, Blocks
from wenlei.learn.scorer import Scorer
from wenlei.settings import ClassifierSettings
from wenlei.threads import thread_map

# An objective this near its lower bound classifies as the optimum does.
_CLOSE_ENOUGH = 0.03
_MAX_SWEEPS = 40
_MEMORY = 5
_FIRST_STEP = 0.02
# For the estimate of the Hessian's diagonal: twice the assumed fraction of margin violators.
_ACTIVE_CURVATURE = 0.05
_BIAS_PRIOR = 0.3
# Additive smoothing of naive Bayes' log-count ratio, as a multiple of the mean non-zero value.
_RATIO_SMOOTHING = 0.3
_MAX_STORED_WEIGHTS = 24_000_000


class _Group(NamedTuple):
    """The problem of the classes from `first` on. `hinge` describes the fields."""

    first: int
    lanes: int
    costs: np.ndarray
    prior: np.ndarray


class _LossAndGradient(NamedTuple):
    loss: float
    gradient: np.ndarray


class _Finished(Exception):
    """Ends SciPy's search from within, which its own limits do only after a line search."""


def fit(
    sample: Block,
    blocks: Blocks,
    class_sums: fuzzy.Sums,
    settings: ClassifierSettings,
    on_round: Callable[[], None],
) -> Scorer:
    """`class_sums` are those of `blocks`, which holds `sample`."""
    classes = len(class_sums.masses)
    entry = float(sample.vectors.data.mean()) if sample.vectors.nnz else 1.0
    totals = class_sums.vectors.sum(axis=0)
    documents = class_sums.masses.sum()
    sum_squares = np.append(totals * entry, documents)
    sampled = max(sample.vectors.shape[0], 1) / max(round(documents), 1)
    settings = settings.replace(iterations=defaults.rounds(settings, sampled))

    def fit_group(first: int) -> tuple[sparse.csr_array, np.ndarray]:
        group = _group(first, class_sums, totals, entry * _RATIO_SMOOTHING, settings)
        weights, bound = _warm_start(sample, group, settings.seed)
        if blocks is not sample:
            weights = _lbfgs(blocks, group, weights, bound, sum_squares, settings, on_round)
        most = _MAX_STORED_WEIGHTS * group.lanes // classes
        return _largest(weights[:-1, : group.lanes], most), weights[-1, : group.lanes].copy()

    tables, biases = zip(*thread_map(fit_group, range(0, classes, LANES)), strict=True)
    table = sparse.vstack(tables, format="csr")
    return Scorer(table, np.zeros(classes), np.concatenate(biases, dtype=float), np.arange(classes))


def _group(
    first: int, sums: fuzzy.Sums, totals: np.ndarray, smoothing: float, settings: ClassifierSettings
) -> _Group:
    classes, terms = sums.vectors.shape
    members = slice(first, min(first + LANES, classes))
    lanes = members.stop - first
    costs = np.full(LANES + 1, settings.cost or 1.0)
    if settings.class_weights == "balanced":
        costs[:lanes] *= sums.masses.mean() / np.maximum(sums.masses[members], 1)
    # A term may weigh more the more naive Bayes' log ratio says that it sets the class apart
    # (after Wang and Manning, 2012).
    inside = sums.vectors[members].toarray()
    outside = np.maximum(totals - inside, 0) + np.float32(smoothing * max(classes - 1, 1))
    inside += np.float32(smoothing)
    inside *= outside.sum(axis=1, keepdims=True) / inside.sum(axis=1, keepdims=True)
    prior_variance = np.abs(np.log(inside / outside)) + np.float32(0.1)
    prior_variance /= (prior_variance @ totals / totals.sum())[:, None] if totals.any() else 1
    prior = lanes_array(terms + 1)
    prior[:-1, :lanes], prior[-1] = prior_variance.T, _BIAS_PRIOR
    return _Group(first, lanes, costs, prior)


def _rows(block: Block, first: int) -> tuple[tuple, np.ndarray]:
    return entries_of(block.vectors), (block.class_numbers - first).astype(np.int32)


def _warm_start(sample: Block, group: _Group, seed: int) -> tuple[np.ndarray, float]:
    """The optimum on the sample, and its dual objective."""
    rows, random = sample.vectors.shape[0], np.random.default_rng(seed)
    weights, duals, curvatures = map(lanes_array, (len(group.prior), rows, rows))
    state, bound = (group.lanes, group.costs, weights, group.prior, duals, curvatures), 0.0
    entries, labels = _rows(sample, group.first)
    for _ in range(_MAX_SWEEPS):
        gap, gained = hinge.descend_dual(entries, labels, random.permutation(rows), *state)
        bound += gained
        if gap <= _CLOSE_ENOUGH * bound:
            break
    return weights, bound


def _loss_and_gradient(
    block: Block, first: int, lanes: int, costs: np.ndarray, weights: np.ndarray
) -> _LossAndGradient:
    gradient = lanes_array(len(weights))
    loss = hinge.loss_and_gradient(*_rows(block, first), lanes, costs, weights, gradient)
    return _LossAndGradient(loss, gradient[:, :lanes])


def _lbfgs(
    blocks: Blocks,
    group: _Group,
    start: np.ndarray,
    bound: float,
    sum_squares: np.ndarray,
    settings: ClassifierSettings,
    on_round: Callable[[], None],
) -> np.ndarray:
    """The best weights within the allowed rounds. `sum_squares` estimates each term's Σx²."""
    prior = group.prior[:, : group.lanes]
    seen: list[float] = []
    best = start

    def measure(weights: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best
        slope = blocks.aggregate(_loss_and_gradient, group.first, group.lanes, group.costs, weights)
        on_round()
        penalty_gradient = weights[:, : group.lanes] / prior
        seen.append(
            slope.loss
            + float(np.sum(penalty_gradient * weights[:, : group.lanes], dtype=float)) / 2
        )
        if seen[-1] == min(seen):
            best = weights
        if seen[-1] <= bound * (1 + _CLOSE_ENOUGH) or len(seen) == settings.iterations:
            raise _Finished
        return seen[-1], slope.gradient + penalty_gradient

    with suppress(_Finished):
        objective, gradient = measure(start)
        from scipy.optimize import minimize

        # L-BFGS works on steps from the start, scaled by an estimate of each weight's curvature.
        # Its first step has length 1, which the second factor makes a sensible one.
        scale = (1 / prior + _ACTIVE_CURVATURE * group.costs[LANES] * sum_squares[:, None]) ** -0.5
        scale = scale.astype(np.float32)
        scale *= _FIRST_STEP * np.linalg.norm(gradient * scale)

        def of_step(step: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope = objective, gradient
            if step.any():
                weights = start.copy()
                weights[:, : group.lanes] += step.reshape(scale.shape) * scale
                value, slope = measure(weights)
            return value, (slope * scale).ravel()

        options = {"maxcor": _MEMORY, "ftol": settings.tolerance, "gtol": 0}
        minimize(of_step, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options)
    return best


def _largest(weights: np.ndarray, most: int) -> sparse.csr_array:
    """Classes by terms, with at most `most` weights: a thousand dense classes would not fit."""
    if np.count_nonzero(weights) > most:
        sizes = np.abs(weights)
        weights = np.where(sizes > np.partition(sizes, -most, axis=None)[-most], weights, 0)
    # `csr_array` of a dense array would go by way of coordinates, which is much slower.
    by_class = np.ascontiguousarray(weights.T)
    stored = by_class != 0
    terms = np.broadcast_to(np.arange(len(weights), dtype=np.int32), stored.shape)[stored]
    offsets = np.append(0, np.cumsum(np.count_nonzero(stored, axis=1))).astype(np.int32)
    return sparse.csr_array((by_class[stored], terms, offsets), shape=stored.shape)
