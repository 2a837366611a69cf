import math

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

from corpora import count_texts, sample_articles
from wenlei.features.vocabulary import Vocabulary
from wenlei.features.weights import IDF_FLOOR, heaviest
from wenlei.learn.blocks import label_matrix
from wenlei.selection import contingency
from wenlei.settings import KINDS, WeightSettings


def weigh(counted, classes=1, **settings):
    rows = counted.counts.rows
    table = contingency.of_documents(
        counted.counts, label_matrix(np.zeros(rows), 1), counted.terms, counted.keys
    )
    vocabulary = Vocabulary(
        counted.terms, table.cells.sum(axis=1), table.occurrences, rows, classes
    )
    return vocabulary.weighting(WeightSettings(**settings)).vectors(counted.counts), vocabulary


def test_xins_formulas_by_hand():
    counted = count_texts(["a a b z\nc z\na z", "b z", "z", "z", "z"], ["d"] + [None] * 4)
    vectors, _ = weigh(counted, classes=2, tf="raw", frequency_factor=True, frequency_cap=0.5)
    expected = {
        "d": 1 * math.log10(5 / 2) * math.exp(0.5) * 1.0,
        "a": 3 * math.log10(5 / 2) * math.exp(0.5) * (0.8 + 0.8 + 0.5) / 3,
        "b": 1 * math.log10(5 / 3) * math.exp(0) * 0.8,
        "z": 3 * IDF_FLOOR * math.exp(3 / 3.5 - 1) * (0.8 + 0.3 + 0.5) / 3,
        "c": 1 * math.log10(5 / 2) * math.exp(0.5) * 0.3,
    }
    length = math.hypot(*expected.values())
    found = dict(zip(counted.terms.to_pylist(), vectors.toarray()[0], strict=True))
    assert found == pytest.approx({term: x / length for term, x in expected.items()}, rel=1e-5)


def test_without_xins_factors_the_weights_are_scikit_learns():
    counted = count_texts([article["text"] for article in sample_articles()])
    vectors, _ = weigh(counted, idf="smooth", position=False)
    counts = vectors.copy()
    counts.data = counted.counts.counts.astype(float)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    np.testing.assert_allclose(vectors.toarray(), expected.toarray(), atol=1e-6)


def test_each_kind_has_its_own_share_of_the_length():
    counted = count_texts(["股市上涨" * 30, ""], ["快讯", None], kinds=KINDS, character_span=20)
    vectors, vocabulary = weigh(counted, title_weight=0.5, character_weight=1, pair_weight=2)
    squares = np.bincount(vocabulary.kinds, vectors.toarray()[0] ** 2)
    np.testing.assert_allclose(squares, np.array([1, 0.25, 1, 4]) / 6.25, rtol=1e-5)
    assert not vectors.toarray()[1].any()


def test_core_terms_are_the_heaviest():
    counted = count_texts([article["text"] for article in sample_articles()[:20]])
    whole, core = weigh(counted)[0].toarray(), weigh(counted, core_terms=5)[0].toarray()
    assert ((core > 0).sum(axis=1) == 5).all()
    assert (
        np.where(core > 0, whole, 1).min(axis=1) >= np.where(core > 0, 0, whole).max(axis=1)
    ).all()
    np.testing.assert_allclose(np.linalg.norm(core, axis=1), 1, rtol=1e-5)


def test_heaviest_agrees_with_a_stable_sort():
    values = np.random.default_rng(0).integers(-2, 6, 300).astype(np.float32)
    offsets = np.array([0, 0, 2, 100, 300])
    entries, bounds = heaviest(values, offsets, 7)
    for row in range(4):
        order = sorted(range(offsets[row], offsets[row + 1]), key=lambda at: -values[at])
        assert (
            entries[bounds[row] : bounds[row + 1]].tolist()
            == [a for a in order if values[a] > 0][:7]
        )
