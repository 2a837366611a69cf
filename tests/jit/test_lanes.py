"""The kernels' products against NumPy's dense ones."""

import numpy as np
import pytest
from scipy import sparse

from wenlei.jit import lanes
from wenlei.learn.blocks import squared_lengths


def sparse_rows(rows, seed):
    random = np.random.default_rng(seed)
    dense = random.normal(size=(rows, 50)) * (random.random((rows, 50)) < 0.2)
    dense[::7], dense[:, 3] = 0, 0
    return sparse.csr_array(dense.astype(np.float32))


@pytest.mark.parametrize("documents", [0, 3, 60])
@pytest.mark.parametrize("others", [1, 2, 16, 17, 40])
def test_products_are_the_dense_ones(documents, others):
    vectors, few = sparse_rows(documents, 0), sparse_rows(others, 1)
    dense = vectors.toarray()
    np.testing.assert_allclose(lanes.dots(few, vectors), few.toarray() @ dense.T, atol=1e-5)
    np.testing.assert_allclose(squared_lengths(vectors), np.square(dense).sum(axis=1), rtol=1e-6)
    weights = np.random.default_rng(2).random((others, documents))
    sums = lanes.sums(weights, vectors)
    np.testing.assert_allclose(sums.toarray(), weights @ dense, atol=1e-5)
    assert sums.nnz == np.count_nonzero(weights @ dense)
