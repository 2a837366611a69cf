import numpy as np
import pytest
from chispa import assert_column_equality
from pyspark.ml.feature import CountVectorizerModel
from pyspark.ml.linalg import Vectors
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score

from wenlei import ml
from wenlei.errors import InputError


def matrix(rows, name):
    return np.array([row[name].toArray() for row in rows])


def test_counts_are_those_of_mllibs_vectorizer(pipeline, transformed):
    vocabulary = pipeline.stages[2].vocabulary
    oracle = CountVectorizerModel.from_vocabulary(vocabulary, "tokens", "expected")
    assert len(vocabulary) == 3000
    assert_column_equality(oracle.transform(transformed), "counts", "expected")


def test_selection_passes_over_missing_labels_and_tokens(frame):
    rows = [(0, ["球", "的", None]), (0, ["球", "的", ""]), (1, ["的"]), (1, None), (None, ["股"])]
    documents = frame([{"label": label, "tokens": tokens} for label, tokens in rows])
    model = ml.TermSelector(selector="chi2").fit(documents)
    assert model.vocabulary == ["球", "的"]
    counts = matrix(model.transform(documents).collect(), "counts")
    assert counts.tolist() == [[1, 1], [1, 1], [0, 1], [0, 0], [0, 0]]


def test_weights_of_sparse_dense_and_null_vectors_are_scikit_learns(spark):
    vectors = [Vectors.dense(3, 0, 1), Vectors.sparse(3, {0: 1, 1: 4}), Vectors.dense(0, 0, 0)]
    counts = spark.createDataFrame([[each] for each in (*vectors, None)], ["counts"]).coalesce(1)
    rows = ml.TermWeighting(idf="smooth").fit(counts).transform(counts).collect()
    expected = TfidfTransformer(sublinear_tf=True).fit_transform([v.toArray() for v in vectors])
    assert np.allclose(matrix(rows, "features"), [*expected.toarray(), np.zeros(3)], atol=1e-6)


def test_topics_follow_the_classes(pipeline, transformed):
    rows = transformed.collect()
    memberships, topics = matrix(rows, "memberships"), [row.topic for row in rows]
    assert pipeline.stages[4].facts["k"] == len(pipeline.stages[4].clusterCenters()) == 6
    assert np.allclose(memberships.sum(axis=1), 1, atol=1e-5)
    assert topics == memberships.argmax(axis=1).tolist()
    assert normalized_mutual_info_score([row.label for row in rows], topics) > 0.5


@pytest.mark.parametrize("classifier", ["bayes", "fuzzy-bayes", "linear"])
def test_a_class_that_is_absent_keeps_its_place(spark, classifier):
    random = np.random.default_rng(0)
    labels = [0, 2, 10] * 15
    rows = [(x, Vectors.dense(random.random(11) + 5 * np.eye(11)[x])) for x in labels]
    documents = spark.createDataFrame(rows, ["label", "features"]).coalesce(1)
    model = ml.Classifier(classifier=classifier, iterations=1).fit(documents)
    found = model.transform(documents).collect()
    assert model.numClasses == 11
    assert [row.prediction for row in found] == labels
    assert matrix(found, "probability")[np.arange(len(labels)), labels].min() > 0.7


@pytest.mark.parametrize(
    ("stage", "label", "values", "message"),
    [
        (ml.Classifier, "体育", [1, 2], "StringIndexer"),
        (ml.Classifier, 1.5, [1, 2], "whole numbers"),
        (ml.FuzzyCMeans, 1.0, [1, -2], "negative"),
        (ml.FuzzyCMeans, 1.0, [1, 2, 3], "3 features, where 2"),
        (lambda: ml.TermWeighting(inputCol="features"), 1.0, [1, 0.5], "fraction"),
    ],
)
def test_unusable_rows_are_named(spark, stage, label, values, message):
    rows = [(label * 2, Vectors.dense(1, 1)), (label, Vectors.dense(values))]
    with pytest.raises(InputError, match=message):
        stage().fit(spark.createDataFrame(rows, ["label", "features"]).coalesce(1))
