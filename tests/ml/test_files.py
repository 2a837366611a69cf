"""Spark reads Parquet and ORC in column batches, and so runs other code than for rows in memory."""

import pytest
from pyspark.ml import Pipeline

from wenlei import ml

FORMATS = ["parquet", "orc"]
# Each stage's place in the fitted pipeline, and the columns that it reads and adds.
STAGES = {
    "Segmenter": (1, ["text"], ["tokens"]),
    "TermSelector": (2, ["tokens", "label"], ["counts"]),
    "TermWeighting": (3, ["counts"], ["features"]),
    "FuzzyCMeans": (4, ["features"], ["memberships", "topic"]),
    "Classifier": (5, ["features", "class"], ["probability", "prediction"]),
    "TextClassifier": (6, ["title", "text", "label"], ["answer", "confidence"]),
}
COLUMNAR_UDFS = "spark.sql.execution.arrow.pythonUDF.columnarInput.enabled"


@pytest.fixture(autouse=True)
def default_settings(spark, stored):
    """No stage may rely on what an earlier one did to the session."""
    spark.conf.unset(COLUMNAR_UDFS)


@pytest.fixture(scope="module", params=FORMATS)
def stored(request, transformed, tmp_path_factory):
    """The format and the folder of a table that has every stage's input and output."""
    folder = str(tmp_path_factory.mktemp("stored") / "table")
    transformed.write.format(request.param).save(folder)
    return request.param, folder


def read(spark, stored):
    """Vectors come back from ORC as plain structs."""
    return spark.read.format(stored[0]).load(stored[1])


def by_id(frame, columns):
    return sorted(frame.select("id", *columns).collect())


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_transforms_files_that_hold_vectors(spark, pipeline, transformed, stored, name):
    place, _, added = STAGES[name]
    # The checkpoint reads every column, the vectors that only pass through among them.
    found = pipeline.stages[place].transform(read(spark, stored).drop(*added))
    assert by_id(found.localCheckpoint(), added) == by_id(transformed, added)


@pytest.mark.parametrize(
    "estimator",
    [
        lambda: ml.TermSelector(features=300),
        ml.TermWeighting,
        lambda: ml.FuzzyCMeans(k=3, iterations=1),
        lambda: ml.Classifier(labelCol="class", classifier="bayes"),
        lambda: ml.TextClassifier(classifier="bayes", validation=0, predictionCol="answer"),
    ],
    ids=list(STAGES)[1:],
)
def test_a_stage_learns_from_files_what_it_learns_from_rows(spark, transformed, stored, estimator):
    _, inputs, added = STAGES[type(estimator()).__name__]
    sources = [each.select("id", *inputs) for each in (read(spark, stored), transformed)]
    from_files, from_rows = (by_id(estimator().fit(x).transform(x), added) for x in sources)
    assert from_files == from_rows


def test_a_pipeline_is_fitted_on_files(spark, stored):
    articles = read(spark, stored).select("text", "class", "memberships")
    stages = [
        ml.Segmenter(),
        ml.TermSelector(labelCol="class"),
        ml.TermWeighting(),
        ml.Classifier(labelCol="class", classifier="bayes"),
    ]
    rows = Pipeline(stages=stages).fit(articles).transform(articles).collect()
    assert [row.prediction for row in rows] == [row["class"] for row in rows]


def test_all_stages_transform_a_stream_of_files(spark, pipeline, transformed, stored):
    schema = transformed.select("id", "label", "title", "text").schema
    stream = spark.readStream.schema(schema).format(stored[0]).load(stored[1])
    writer = pipeline.transform(stream).writeStream.format("memory").queryName(stored[0])
    writer.trigger(availableNow=True).start().awaitTermination()
    columns = ["memberships", "probability", "answer"]
    assert by_id(spark.table(stored[0]), columns) == by_id(transformed, columns)


def test_a_trained_model_gives_probabilities_for_files(spark, pipeline, stored, tmp_path):
    pipeline.stages[-1].save(str(tmp_path / "stage"))
    model = ml.load(tmp_path / "stage" / "model")
    rows = model.transform(read(spark, stored).select("title", "text", "answer")).collect()
    answers = [row.answer for row in rows]
    assert [model.classes[row.probability.argmax()] for row in rows] == answers
