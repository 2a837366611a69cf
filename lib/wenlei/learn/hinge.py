"""Kernels for the one-vs-rest squared hinge loss, on a group of `LANES` classes at a time.

Class c minimises ½ Σ_t w_t² / prior_t + Σ_i cost_i · max(0, 1 − y_i · w·x_i)². Weights are terms
by lanes, with the biases in a last row: a term's weights fill one cache line, and an entry of a
document is one vector operation. `costs[lane]` is the cost of that class's own documents and
`costs[LANES]` that of all others. `labels` count from the group's first class.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from wenlei.text.kernels import kernel, step

LANES = 16

# The rows of a kernel's scratch array.
_ONES, _SCORES, _STEPS = range(3)


def lanes_array(rows: int) -> np.ndarray:
    """Zeros, with each row on a cache line of its own."""
    room = np.zeros((rows + 1) * LANES, np.float32)
    skip = -room.ctypes.data % (4 * LANES) // 4
    return room[skip : skip + rows * LANES].reshape(rows, LANES)


@intrinsic
def _accumulate(typing: Any, out: Any, i: Any, x: Any, a: Any, j: Any, b: Any, k: Any) -> Any:
    """`out[i] += x * a[j] * b[k]`, on rows of `LANES` float32 values.

    Numba compiles a loop this short to scalar code, which takes over twice as long.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes, index = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)

        def row(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, values[at])
            number = context.cast(builder, values[at + 1], signature.args[at + 1], numba.intp)
            return builder.gep(builder.bitcast(array.data, lanes.as_pointer()), [number])

        single = builder.insert_element(lanes(None), values[2], index(0))
        product = builder.shuffle_vector(single, single, ir.VectorType(index, LANES)(None))
        for at in (3, 5):
            product = builder.fmul(product, builder.load(row(at), align=4))
        builder.store(builder.fadd(builder.load(row(0), align=4), product), row(0), align=4)

    return numba.void(out, i, numba.float32, a, j, b, k), generate


_add_product: Any = _accumulate


@step
def _score(rows: tuple, row: int, weights: np.ndarray, scratch: np.ndarray, power: int) -> None:
    """The scores row becomes Σ x^power · weights, with a 1 for the bias."""
    offsets, columns, values = rows
    for lane in range(LANES):
        scratch[_SCORES, lane] = weights[len(weights) - 1, lane]
    for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
        value = values[at] if power == 1 else values[at] * values[at]
        _add_product(scratch, _SCORES, value, weights, np.uint32(columns[at]), scratch, _ONES)


@step
def _spread(rows: tuple, row: int, scratch: np.ndarray, prior: np.ndarray, out: np.ndarray) -> None:
    """Add x times the steps row, times each term's prior, to `out`. One row serves all terms."""
    offsets, columns, values = rows
    last = np.uint32(len(prior) - 1)
    _add_product(out, len(out) - 1, 1.0, scratch, _STEPS, prior, last)
    for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
        column = np.uint32(columns[at])
        _add_product(out, column, values[at], scratch, _STEPS, prior, min(column, last))


@kernel
def loss_and_gradient(
    rows: tuple,
    labels: np.ndarray,
    lanes: int,
    costs: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """The loss term of the objective. Its gradient is added to `gradient`."""
    scratch, loss = np.zeros((3, LANES), np.float32), 0.0
    ones = scratch[_ONES : _ONES + 1]
    ones[:] = 1
    for row in range(len(labels)):
        _score(rows, row, weights, scratch, 1)
        before = loss
        for lane in range(lanes):
            sign, cost = (1, costs[lane]) if labels[row] == lane else (-1, costs[LANES])
            shortfall = max(1 - sign * scratch[_SCORES, lane], 0)
            scratch[_STEPS, lane] = -2 * cost * shortfall * sign
            loss += cost * shortfall * shortfall
        if loss > before:
            _spread(rows, row, scratch, ones, gradient)
    return loss


@kernel
def descend_dual(
    rows: tuple,
    labels: np.ndarray,
    order: np.ndarray,
    lanes: int,
    costs: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    duals: np.ndarray,
    curvatures: np.ndarray,
) -> tuple[float, float]:
    """One sweep of dual coordinate descent (Hsieh et al., 2008), in place.

    Returns the duality gap as the sweep met it, and what the sweep added to the dual objective.
    """
    scratch, gap, gained = np.zeros((3, LANES), np.float32), 0.0, 0.0
    scratch[_ONES] = 1
    for row in order:
        if curvatures[row, 0] == 0:
            _score(rows, row, prior, scratch, 2)
            for lane in range(LANES):
                curvatures[row, lane] = scratch[_SCORES, lane]
        _score(rows, row, weights, scratch, 1)
        moved = False
        for lane in range(lanes):
            sign, cost = (1, costs[lane]) if labels[row] == lane else (-1, costs[LANES])
            dual, shortfall = duals[row, lane], 1 - sign * scratch[_SCORES, lane]
            slope, curvature = shortfall - dual / (2 * cost), curvatures[row, lane] + 1 / (2 * cost)
            change = max(slope / curvature, -dual)
            gap += cost * max(shortfall, 0) ** 2 - dual * shortfall + dual * dual / (4 * cost)
            gained += change * (slope - change * curvature / 2)
            duals[row, lane] = dual + change
            scratch[_STEPS, lane] = sign * change
            moved |= change != 0
        if moved:
            _spread(rows, row, scratch, prior, weights)
    return gap, gained
