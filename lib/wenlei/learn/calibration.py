"""Turning scores into probabilities that mean what they say."""

import numpy as np


def probabilities(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """The softmax of `sharpness` times each row."""
    shares = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True)))
    return shares / shares.sum(axis=1, keepdims=True)


def fit_sharpness(scores: np.ndarray, labels: np.ndarray) -> float:
    """The sharpness under which held-out labels are likeliest.

    As in Platt's method, the targets keep back one document's worth of doubt, so that a small
    validation set without errors does not make every answer certain.
    """
    from scipy.optimize import minimize_scalar

    if not len(labels):
        return 1.0
    behind = scores - scores.max(axis=1, keepdims=True)
    doubt = 1 / (len(labels) + 2)
    targets = (1 - doubt) * behind[np.arange(len(labels)), labels].mean() + doubt * behind.mean()

    def loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness)
        return float(np.log(np.exp(sharpness * behind).sum(axis=1)).mean() - sharpness * targets)

    best = minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 0.01})
    return float(np.exp(best.x))
