import json
import subprocess
import sys

import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import IDF
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder

from wenlei import ml
from wenlei.errors import InputError

ACCURACY = {"labelCol": "class", "metricName": "accuracy"}

IN_A_PLAIN_SESSION = """
import json, sys
from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
model = PipelineModel.load(sys.argv[1])
documents = spark.createDataFrame(json.loads(sys.argv[2]))
found = model.transform(documents).collect()

from wenlei import ml

refitted = ml.TermSelector(features=5).fit(model.stages[1].transform(documents))
answers = [[row.tokens, row.topic, row.prediction, row.answer] for row in found]
print(json.dumps([answers, refitted.vocabulary]))
"""


def test_the_stages_classify_unseen_articles(transformed):
    assert MulticlassClassificationEvaluator(**ACCURACY).evaluate(transformed) > 0.8
    assert transformed.where("answer = label").count() > 0.8 * transformed.count()


def test_cross_validation_beside_mllibs_stages(pipeline, training):
    tokens = PipelineModel(pipeline.stages[:2]).transform(training).localCheckpoint()
    selector = ml.TermSelector(selector="chi2")
    stages = [
        selector,
        IDF(inputCol="counts", outputCol="features"),
        LogisticRegression(labelCol="class", maxIter=2),
    ]
    best = CrossValidator(
        estimator=Pipeline(stages=stages),
        estimatorParamMaps=ParamGridBuilder().addGrid(selector.features, [2, 300]).build(),
        evaluator=MulticlassClassificationEvaluator(**ACCURACY),
        numFolds=2,
        seed=1,
    ).fit(tokens)
    assert best.avgMetrics[1] > best.avgMetrics[0] + 0.2
    assert len(best.bestModel.stages[0].vocabulary) == 300


def test_a_stage_is_saved_on_any_filesystem_and_can_be_overwritten(pipeline, viewfs):
    selector, path = pipeline.stages[2], f"{viewfs}/词 语"
    ml.TermSelector().save(path)
    with pytest.raises(InputError, match="not a TermSelectorModel"):
        ml.TermSelectorModel.load(path)
    selector.write().overwrite().save(path)
    loaded = ml.TermSelectorModel.load(path)
    assert (loaded.uid, loaded.getFeatures()) == (selector.uid, 3000)
    assert loaded.vocabulary == selector.vocabulary


@pytest.mark.slow
def test_a_saved_pipeline_works_in_a_fresh_process(pipeline, frame, articles, tmp_path):
    saved = tmp_path / "saved"
    pipeline.save(str(saved))
    documents = [{**articles[0], "text": "先抑后扬走势"}, *articles[::30]]
    command = [sys.executable, "-c", IN_A_PLAIN_SESSION, saved, json.dumps(documents)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    found, vocabulary = json.loads(done.stdout.splitlines()[-1])
    rows = pipeline.transform(frame(documents)).collect()
    assert found == [[row.tokens, row.topic, row.prediction, row.answer] for row in rows]
    assert found[0][0] == ["先抑后扬走势"]
    assert len(vocabulary) == 5
    classes = {json.loads(x.read_text())["class"] for x in saved.glob("stages/*/metadata/part-*")}
    assert {"wenlei.ml.Segmenter", "wenlei.ml.TextClassifierModel"} < classes
