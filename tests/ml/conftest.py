import pyarrow as pa
import pytest

from corpora import from_arrow, sample_articles


@pytest.fixture(scope="session")
def articles():
    """The sample corpus, as dictionaries."""
    return sample_articles()


@pytest.fixture(scope="session")
def frame(spark):
    """Makes a DataFrame of one partition from dictionaries."""
    return lambda rows: from_arrow(spark, pa.Table.from_pylist(rows)).coalesce(1)


@pytest.fixture(scope="session")
def training(frame, articles):
    return frame([each for at, each in enumerate(articles) if at % 5])


@pytest.fixture(scope="session")
def unseen(frame, articles):
    return frame(articles[::5])


@pytest.fixture(scope="session")
def pipeline(training, tmp_path_factory):
    """Every stage, fitted. The dictionary that it was given is gone."""
    from pyspark.ml import Pipeline
    from pyspark.ml.feature import StringIndexer

    from wenlei import ml

    dictionary = tmp_path_factory.mktemp("words") / "user.dict"
    dictionary.write_text("先抑后扬走势\n", "utf-8")
    stages = [
        StringIndexer(inputCol="label", outputCol="class"),
        ml.Segmenter(userDict=dictionary),
        ml.TermSelector(features=3000),
        ml.TermWeighting(),
        ml.FuzzyCMeans(k=6, iterations=2),
        ml.Classifier(labelCol="class", classifier="bayes"),
        ml.TextClassifier(classifier="bayes", predictionCol="answer", probabilityCol=None),
    ]
    fitted = Pipeline(stages=stages).fit(training)
    dictionary.unlink()
    return fitted


@pytest.fixture(scope="session")
def transformed(pipeline, unseen):
    return pipeline.transform(unseen).localCheckpoint()
