import numpy as np
import pytest
import skfuzzy
from scipy import sparse
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import normalized_mutual_info_score

from corpora import planted_vectors
from wenlei.errors import InputError
from wenlei.learn import fuzzy, topics
from wenlei.learn.blocks import Block
from wenlei.settings import FuzzySettings


def fit(vectors, first, rounds, **settings):
    block = Block.of(sparse.csr_array(vectors), np.zeros(vectors.shape[0]), 1)
    start = fuzzy.Centres(sparse.csr_array(first), np.zeros(first.shape[0], np.int32))
    return fuzzy.fit(block, start, FuzzySettings(**settings), rounds)


def cluster(vectors, **settings):
    first, candidates = topics.first_centres(vectors, FuzzySettings(**settings), 30, with_q=True)
    found = fit(vectors, first, 30, **settings)
    distances = fuzzy.squared_distances(vectors, found.centres.vectors)
    return found, fuzzy.memberships(distances, FuzzySettings(**settings).fuzzifier), candidates


def test_memberships_of_the_textbook_example():
    np.testing.assert_allclose(fuzzy.memberships(np.array([[1.0, 4.0]]), 2), [[0.8, 0.2]])


@pytest.mark.parametrize(("fuzzifier", "centres"), [(2, "mean"), (1.02, "unit"), (1.3, "unit")])
def test_the_objective_never_rises(fuzzifier, centres):
    vectors, _ = planted_vectors(4)
    found = fit(vectors, vectors[:6], 12, fuzzifier=fuzzifier, centres=centres, tolerance=0)
    assert len(found.objectives) > 3
    assert (np.diff(found.objectives) <= 1e-6 * found.objectives[0]).all()


def test_the_euclidean_form_is_scikit_fuzzys():
    random = np.random.default_rng(1)
    points = random.random((60, 4)) + np.repeat(np.eye(4)[:3] * 2, 20, axis=0)
    start = skfuzzy.cmeans(points.T, 3, 2, error=0, maxiter=2, seed=0)
    expected = skfuzzy.cmeans(points.T, 3, 2, error=0, maxiter=200, init=start[1])[0]
    found = fit(points, start[0], 200, fuzzifier=2, centres="mean", tolerance=0)
    np.testing.assert_allclose(found.centres.vectors.toarray(), expected, atol=1e-3)


@pytest.mark.parametrize("fuzzifier", [1.001, 1.02, 2])
@pytest.mark.parametrize(
    ("rows", "k"),
    [
        ([[1, 0], [0, 1], [0, 0], [0.6, 0.8]], 3),
        ([[1, 0]] * 5, 1),
        ([[0, 0]] * 3, 1),
        ([[1, 0]], 1),
    ],
)
def test_awkward_rows_give_finite_memberships_and_a_smaller_k(rows, k, fuzzifier):
    _, shares, _ = cluster(sparse.csr_array(np.array(rows, np.float32)), k=8, fuzzifier=fuzzifier)
    assert shares.shape == (len(rows), k)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("fuzzifier", [1, 0.5])
def test_a_fuzzifier_of_one_or_less_is_refused(fuzzifier):
    with pytest.raises(InputError, match="--fuzzifier must be more than 1"):
        FuzzySettings(fuzzifier=fuzzifier)


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("planted", [1, 3, 6, 10])
def test_defaults_recover_planted_topics(planted, seed):
    vectors, labels = planted_vectors(planted, seed=seed)
    found, shares, candidates = cluster(vectors)
    assert shares.shape[1] == planted
    assert normalized_mutual_info_score(labels, shares.argmax(axis=1)) > 0.97
    assert found.outcome == "converged"
    assert candidates[-1].divergence < candidates[planted - 1].divergence


@pytest.mark.parametrize("planted", [1, 3])
def test_k_does_not_drift_up_with_more_documents(planted):
    assert cluster(planted_vectors(planted, per_topic=1500)[0])[1].shape[1] == planted


@pytest.mark.parametrize("centres", ["unit", "mean"])
def test_a_collapse_is_reported_as_one(centres):
    assert (
        cluster(planted_vectors(10)[0], k=10, fuzzifier=2, centres=centres)[0].outcome
        == "collapsed"
    )


def test_xins_q_from_scipys_divergences():
    shares = np.random.default_rng(0).dirichlet(np.ones(9), 4)

    def closeness(a, b):
        return (1 - jensenshannon(a, b, base=2) ** 2) ** 2

    pairs = sum(closeness(a, b) for a in shares for b in shares)
    expected = 4 * pairs / sum(closeness(a, shares.mean(axis=0)) for a in shares)
    assert topics.xin_q(shares * 7) == pytest.approx(expected)
