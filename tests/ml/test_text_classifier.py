import json

import numpy as np
import pytest
from chispa import assert_df_equality
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as F

import wenlei
from wenlei import ml
from wenlei.errors import InputError


@pytest.fixture(scope="module")
def model_dir(pipeline, tmp_path_factory):
    """A folder in the format of `wenlei train`."""
    saved = tmp_path_factory.mktemp("saved") / "stage"
    pipeline.stages[-1].save(str(saved))
    return saved / "model"


def test_answers_are_those_of_scoring_without_spark(model_dir, frame, articles):
    documents = [*articles[::20], {"title": None, "text": None}, {"title": None, "text": "qzx"}]
    stage = ml.load(model_dir, topK=2, explain=True, reasonCol="reason")
    rows = stage.transform(frame(documents)).collect()
    local = wenlei.load(model_dir)
    texts, titles = ([each[name] for each in documents] for name in ("text", "title"))
    expected = local.answers(texts, titles, top_k=2, explain=True)
    assert [{name: row.asDict(True)[name] for name in expected[0]} for row in rows] == expected
    assert stage.classes == local.classes
    assert np.allclose([row.probability for row in rows], local.predict_proba(texts, titles))


def test_other_columns_pass_through(model_dir, unseen):
    odd = unseen.limit(3).select(
        F.struct("text").alias("doc"),
        F.lit(7).alias("title"),
        F.col("id").alias("a.b `c`"),
        F.lit(None).alias("words"),
        F.expr("map(1, named_struct('at', timestamp'2020-01-01'))").alias("reason"),
        array_to_vector(F.array(F.lit(1.0))).alias("twice"),
        F.col("label").alias("twice"),
    )
    found = ml.load(model_dir, textCol="doc.text").transform(odd)
    assert found.columns == [*odd.columns, "prediction", "confidence", "probability"]
    assert_df_equality(found.drop("prediction", "confidence", "probability"), odd)
    assert [(row[:7], row.prediction) for row in found.collect()] == [
        (row[:7], row[6]) for row in odd.collect()
    ]


def test_a_stream_is_classified(spark, model_dir, articles, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.json").write_text("\n".join(map(json.dumps, articles[1::30])))
    stream = spark.readStream.schema("label string, text string").json(str(tmp_path / "in"))
    writer = ml.load(model_dir).transform(stream).writeStream.format("memory").queryName("news")
    writer.trigger(availableNow=True).start().awaitTermination()
    found = spark.table("news").collect()
    assert [row.prediction for row in found] == [each["label"] for each in articles[1::30]]
    with pytest.raises(InputError, match="stream"):
        ml.TextClassifier().fit(stream)


def test_numeric_labels_give_what_evaluators_need(frame, articles):
    labelled = [{"label": 10 if at < 30 else 2, "text": articles[at]["text"]} for at in range(50)]
    unusable = [{"label": None, "text": "股市"}, {"label": 3, "text": "\u3000"}]
    estimator = ml.TextClassifier(classifier="bayes", validation=0)
    model = estimator.fit(frame(labelled + unusable))
    documents = frame([labelled[0], labelled[-1], unusable[1]])
    rows = model.transform(documents).collect()
    assert model.classes == [2, 10]
    assert [row.prediction for row in rows] == [10, 2, 10]
    assert list(rows[2].probability) == pytest.approx([0.4, 0.6])
    assert model.transform(documents, {estimator.minConfidence: 0.1}).tail(1)[0].prediction is None
    with pytest.raises(InputError, match=r"^targetPrecision needs"):
        model.setTargetPrecision(0.9).transform(documents)
