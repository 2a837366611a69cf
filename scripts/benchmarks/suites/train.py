"""Training on THUCNews with Spark, beside MLlib."""

from collections.abc import Iterator

import pyarrow.parquet as pq

from benchmarks.contestants import BAYES, FUZZY_BAYES, SPARK, Bench
from benchmarks.rows import Line, Row, at_least, points, race, verdict
from benchmarks.suites.accuracy import share_right

_NEED_MLLIB = ["mllib-accuracy"]


def _fuzzy_bayes(bench: Bench) -> Iterator[Line]:
    variants = (*FUZZY_BAYES, *SPARK), (*BAYES, *SPARK)
    fuzzy, plain = (bench.wenlei("train", "thucnews", *each) for each in variants)
    slower = max(fuzzy, plain, key=lambda result: result.usage.seconds)
    peer = bench.mllib("bayes", "thucnews", heap="2g", limit=bench.limit(slower, 1, _NEED_MLLIB))
    yield race("`train --classifier fuzzy-bayes`", fuzzy, "rjieba + MLlib NaiveBayes", peer, 1)
    yield race("`train --classifier bayes`", plain, "rjieba + MLlib NaiveBayes", peer)
    ours, base = (bench.metrics("thucnews", *each)["accuracy"] for each in variants)
    yield at_least("`fuzzy-bayes`, accuracy", ours, 0.945)
    shown = f"{ours:.2%}", f"`bayes`: {base:.2%}", points(ours - base), "at least +1 point"
    yield Line("`fuzzy-bayes`, gain from sub-topics", *shown, verdict(ours - base >= 0.01))


def _against_logistic(bench: Bench) -> Iterator[Line]:
    ours = bench.wenlei("train", "thucnews", *SPARK)
    peer = bench.mllib("logistic", "thucnews", limit=bench.limit(ours, 2, _NEED_MLLIB))
    yield race("`train`", ours, "rjieba + MLlib LogisticRegression", peer, 2)


def _mllib_accuracy(bench: Bench) -> Iterator[Line]:
    for name, job, heap in ("NaiveBayes", "bayes", "2g"), ("LogisticRegression", "logistic", "8g"):
        model = bench.mllib(job, "thucnews", heap=heap, timed=False)
        answers = bench.mllib("predict", "thucnews-test", model=model, timed=False)
        accuracy = share_right(pq.read_table(answers.output))
        yield Line("Accuracy", "", f"rjieba + MLlib {name}: {accuracy:.2%}")


ROWS = {
    "train-fuzzy-bayes": Row(_fuzzy_bayes),
    "train-logistic": Row(_against_logistic),
    "mllib-accuracy": Row(_mllib_accuracy, only_by_name=True),
}
