"""Seconds for one round of fuzzy C-means on synthetic text-like vectors: REPEAT LIBRARY SIZE."""

import json
import sys
from collections.abc import Callable

import numpy as np
from scipy import sparse

from benchmarks.probes.timing import median_seconds
from wenlei.learn import fuzzy
from wenlei.learn.blocks import Block, unit_rows
from wenlei.settings import FuzzySettings

CENTRES = 8
_WORDS_PER_DOCUMENT = 300


def _vectors(size: int) -> sparse.csr_array:
    """Log counts of words drawn by Zipf's law, at unit length."""
    weights, shape = 1 / np.arange(1, size + 1), (size, size)
    words = np.random.default_rng(0).choice(
        size, size * _WORDS_PER_DOCUMENT, p=weights / weights.sum()
    )
    cells = np.repeat(np.arange(size, dtype=np.int32), _WORDS_PER_DOCUMENT), words.astype(np.int32)
    counts = sparse.csr_array((np.ones(len(words), np.float32), cells), shape=shape)
    counts.data = 1 + np.log(counts.data)
    return unit_rows(counts)


def _round(library: str, vectors: sparse.csr_array) -> Callable[[], object]:
    settings, size = FuzzySettings(), vectors.shape[0]
    if library == "wenlei":
        block = Block.of(vectors, np.zeros(size), classes=1)
        centres = fuzzy.Centres(vectors[:CENTRES], np.zeros(CENTRES, np.int32))
        return lambda: fuzzy.fit(block, centres, settings, 1)
    from skfuzzy import cmeans

    dense = vectors.toarray().astype(np.float64).T
    start = np.random.default_rng(0).dirichlet(np.ones(CENTRES), size).T
    return lambda: cmeans(dense, CENTRES, settings.fuzzifier, error=0, maxiter=1, init=start)


def main(repeat: str, library: str, size: str) -> None:
    seconds = median_seconds(_round(library, _vectors(int(size))), int(repeat))
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
