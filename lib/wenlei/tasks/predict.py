"""`wenlei predict`: a row of answers for each input row, or for a few texts without Spark."""

import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any

from wenlei.model.classifier import Classifier
from wenlei.model.evaluation import term_drift
from wenlei.model.model import Model
from wenlei.run import Run
from wenlei.settings import AnswerSettings, PredictSettings
from wenlei.tasks.models import open_model, warn_of_missing_titles

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, Row

_KEPT = "keep_"
_ROW_COUNTS = ("read", "rejected", "damaged", "titled")


def perform(run: Run) -> dict[str, Any]:
    request, settings = run.request, run.request.settings(PredictSettings)
    opened = open_model(run, request.model, request.version)
    facts = {"model": opened.facts(), "threshold": opened.model.threshold(settings)}
    if not request.inputs:
        classifier = Classifier(opened.model, opened.stored.name)
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            found = classifier.answers(request.texts, **request.settings(AnswerSettings).as_dict())
        for warning in caught:
            run.warn(str(warning.message))
        run.rows.update(read=len(found), used=len(found))
        rows = [{"text": text, **row} for text, row in zip(request.texts, found, strict=True)]
        return run.record(settings, **facts, predictions=rows)
    run.check_output(request.model)
    documents = run.read(
        "optional", settings.keep, keep_blank=True, trained_on=opened.model.columns
    )
    from pyspark.sql import functions as F

    from wenlei.steps.predict import WORD_COUNTS, predict

    output = run.output()
    with run.stage("classify"):
        # A rejected row is not scored. It gets a row of the result, with its reason.
        unscored = {x: F.when(F.col("reason").isNull(), F.col(x)) for x in ("title", "text")}
        documents = documents.withColumns(unscored).withColumnRenamed("reason", "rejection")
        documents = documents.withColumn("titled", F.col("title") != "")
        answers = predict(documents, opened.model, settings)
        answers = answers.withColumn("reason", F.coalesce("rejection", "reason")).persist()
        run.cleanup.callback(answers.unpersist)
        groups = _totals(answers)
        run.account(Counter({x: sum(row[x] for row in groups) for x in _ROW_COUNTS}), output)
        warn_of_missing_titles(run, opened.model)
        table = answers.drop("rejection", "damaged", "titled", *WORD_COUNTS)
        table = _as_written(table, has_labels=bool(run.columns["label"]))
        if settings.output_format == "csv":
            output.write_csv(table, run.rows["read"], "predictions.csv")
        else:
            output.write_table(table, run.rows["read"])
        record = run.record(settings, **facts, **_mix(groups, opened.model))
    output.commit(record)
    return record


def _totals(answers: "DataFrame") -> list["Row"]:
    """The numbers of rows and of words, for each prediction and each reason to give none."""
    from pyspark.sql import functions as F

    totals = (
        "count(*) as read",
        "count(rejection) as rejected",
        "count_if(damaged) as damaged",
        "count_if(titled) as titled",
        "sum(words) as words",
        "sum(known_words) as known_words",
    )
    return answers.groupBy("prediction", "reason").agg(*map(F.expr, totals)).collect()


def _as_written(answers: "DataFrame", has_labels: bool) -> "DataFrame":
    """The answer first. A kept column gets its own name back, unless that is taken."""
    from wenlei.spark.names import column_named

    kept = [name for name in answers.columns if name.startswith(_KEPT)]
    own = [name for name in answers.columns if name not in ("label", *kept)]
    own += ["label"] * has_labels
    names = [name if name[len(_KEPT) :].lower() in own else name[len(_KEPT) :] for name in kept]
    return answers.select(*map(column_named, own + kept)).toDF(*own, *names)


def _mix(groups: list["Row"], model: Model) -> dict[str, Any]:
    """What was predicted, beside what training saw, so that drift shows."""
    predicted = Counter({row.prediction: row.read for row in groups if row.prediction is not None})
    trained = Counter(model.class_sizes)
    mix = {
        label: {
            "predicted": predicted[label] / max(predicted.total(), 1),
            "training": size / trained.total(),
        }
        for label, size in trained.items()
    }
    shift = sum(abs(shares["predicted"] - shares["training"]) for shares in mix.values()) / 2
    words, known_words = (sum(row[name] for row in groups) for name in ("words", "known_words"))
    return {
        "unanswered": {row.reason: row.read for row in groups if row.prediction is None},
        "drift": {**term_drift(model, words, known_words), "label_shift": shift, "label_mix": mix},
    }
