"""Spark on four and ten times THUCNews, on five million terms, and on a thousand classes."""

import os
from collections.abc import Iterator

from benchmarks.contestants import FUZZY_BAYES, SPARK, Bench
from benchmarks.measurements import Result
from benchmarks.peers.classifiers import TIMED_SVC
from benchmarks.rows import GIGABYTE, Line, Row, race, under_4_gb, verdict, within
from benchmarks.suites.accuracy import beside_peers

_ABOUT_FLAT = 1.5


def _svc(bench: Bench) -> Iterator[Line]:
    ours = bench.on_spark("train", "4x")
    peer = bench.peer_model(TIMED_SVC, "4x", True, bench.limit(ours, 2))
    yield race("`train`, 4x", ours, "rjieba + LinearSVC", peer, 2)


def _fuzzy_bayes(bench: Bench) -> Iterator[Line]:
    ours = bench.on_spark("train", "10x", *FUZZY_BAYES)
    peer = bench.mllib("bayes", "10x", limit=bench.limit(ours, 2.5, ["predict-10x"]))
    work = "`train --classifier fuzzy-bayes`, 10x"
    yield race(work, ours, "rjieba + MLlib NaiveBayes", peer, 2.5)


def _logistic(bench: Bench) -> Iterator[Line]:
    ours = bench.on_spark("train", "10x")
    peer = bench.mllib("logistic", "10x", limit=bench.limit(ours, 4))
    yield race("`train`, 10x", ours, "rjieba + MLlib LogisticRegression", peer, 4)


def _jieba(bench: Bench) -> Iterator[Line]:
    ours = bench.on_spark("train", "10x")
    peer = bench.mllib("bayes", "10x", "jieba", limit=bench.limit(ours, 8))
    yield race("`train`, 10x", ours, "jieba + MLlib NaiveBayes", peer, 8)


def _select(bench: Bench) -> Iterator[Line]:
    ours = bench.on_spark("select", "10x")
    peer = bench.mllib("select", "10x", limit=bench.limit(ours, 4))
    yield race("`select`, 10x", ours, "rjieba + MLlib UnivariateFeatureSelector", peer, 4)


def _predict(bench: Bench) -> Iterator[Line]:
    ours = bench.on_spark("predict", "10x", model=bench.on_spark("train", "10x"))
    model = bench.mllib("bayes", "10x")
    peer = bench.mllib("predict", "10x", model=model, limit=bench.limit(ours, 3))
    yield race("`predict`, 10x", ours, "rjieba + a saved MLlib NaiveBayes", peer, 3)


def _driver(result: Result) -> str:
    return f"{result.usage.driver_bytes / GIGABYTE:.2f} GB"


def _beside_thucnews(bench: Bench, corpus: str, title: str, most: float) -> Iterator[Line]:
    ours = bench.on_spark("train", corpus)
    yield within(f"`train`, {title}", ours, "THUCNews", bench.on_spark("train", "thucnews"), most)
    yield under_4_gb(f"Driver memory, {title}", ours.usage.driver_bytes)


def _growth(bench: Bench) -> Iterator[Line]:
    yield from _beside_thucnews(bench, "10x", "10x", 10)
    large, base = bench.on_spark("train", "10x"), bench.on_spark("train", "thucnews")
    ratio = large.usage.driver_bytes / base.usage.driver_bytes
    shown = _driver(large), f"THUCNews: {_driver(base)}", f"{ratio:.2f}x"
    met = verdict(ratio <= _ABOUT_FLAT)
    yield Line("Growth of driver memory, 10x", *shown, f"at most {_ABOUT_FLAT}x", met)


def _many_terms(bench: Bench) -> Iterator[Line]:
    yield from _beside_thucnews(bench, "many-terms", "five million terms", 5)


def _many_classes(bench: Bench) -> Iterator[Line]:
    yield from _beside_thucnews(bench, "1000-classes", "1,000 classes", 5)
    yield from beside_peers(bench, "1000-classes", ["svc-words"], *SPARK)


def _cores(bench: Bench) -> Iterator[Line]:
    two = bench.on_spark("train", "10x", cores=None if len(os.sched_getaffinity(0)) == 2 else 2)
    one = bench.on_spark("train", "10x", cores=1)
    yield race("`train`, 10x, two cores", two, "one core", one, 1.7)


ROWS = {
    "growth-10x": Row(_growth),
    "svc-4x": Row(_svc),
    "fuzzy-bayes-10x": Row(_fuzzy_bayes),
    "predict-10x": Row(_predict),
    "select-10x": Row(_select),
    "many-terms": Row(_many_terms),
    "many-classes": Row(_many_classes),
    "cores-10x": Row(_cores),
    "logistic-10x": Row(_logistic),
    "jieba-10x": Row(_jieba),
}
