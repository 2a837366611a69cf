"""Turning scores into probabilities that mean what they say."""

from typing import NamedTuple

import numpy as np

# With fewer held-out documents, a second parameter would fit their noise.
_MIN_FOR_POWER = 300
_MAX_CELLS = 500_000


class Scale(NamedTuple):
    """A class that scores `gap` under the best has odds of exp(−sharpness · gap^power) to it.

    A power of 1 is a softmax with a temperature. That leaves large gaps too sure, and about twice
    the calibration error.
    """

    sharpness: float = 1.0
    power: float = 1.0

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        gaps = scores.max(axis=1, keepdims=True) - scores
        odds = np.exp(-self.sharpness * gaps**self.power)
        return odds / odds.sum(axis=1, keepdims=True)


def fit(scores: np.ndarray, labels: np.ndarray, trained_on: np.ndarray) -> Scale:
    """The scale under which held-out `labels` are likeliest. `trained_on` are training's labels.

    As in Platt's method, the targets are smoothed by 1 / (n + 2), so that a small
    validation set without errors does not make every answer certain.
    """
    from scipy.optimize import minimize

    # A class with no training rows scores so low that it would decide the fit by itself.
    known = np.unique(trained_on)
    rows = np.flatnonzero(np.isin(labels, known))
    if not len(rows):
        return Scale()
    rows = rows[:: len(rows) * len(known) // _MAX_CELLS + 1]
    scores, own = scores[rows][:, known], np.searchsorted(known, labels[rows])
    gaps = scores.max(axis=1, keepdims=True) - scores
    logs, smoothing = np.log(np.maximum(gaps, 1e-12)), 1 / (len(rows) + 2)
    targets = np.full(gaps.shape, smoothing / len(known))
    targets[np.arange(len(rows)), own] += 1 - smoothing

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        against = np.exp(point[0] + point[1] * logs)
        odds = np.exp(-against)
        totals = odds.sum(axis=1, keepdims=True)
        slopes = (targets - odds / totals) * against
        value = np.log(totals).sum() + np.sum(targets * against)
        return value / len(rows), np.array([slopes.sum(), np.sum(slopes * logs)]) / len(rows)

    powers = (0.4, 1.5) if len(rows) >= _MIN_FOR_POWER else (1, 1)
    best = minimize(loss, [0.0, 1.0], jac=True, method="L-BFGS-B", bounds=[(-5, 4), powers]).x
    return Scale(float(np.exp(best[0])), float(best[1]))
