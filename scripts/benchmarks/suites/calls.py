"""Python calls that need no Spark."""

import sys
from collections.abc import Iterator

from benchmarks.contestants import Bench
from benchmarks.peers.classifiers import TIMED_SVC
from benchmarks.rows import Line, Row, faster, within

_PEERS = {"fasttext": "fastText", TIMED_SVC: "LinearSVC"}
_SENTENCE = "央行宣布下调存款准备金率，股市应声上涨。"


def _predict(bench: Bench) -> Iterator[Line]:
    models = {"wenlei": bench.wenlei("train", "thucnews", timed=False)}
    models |= {kind: bench.peer_model(kind, "thucnews") for kind in _PEERS}
    corpus = bench.corpora.table("thucnews-test")
    speeds = {
        kind: bench.probe("predicting", kind, model.output, corpus, name=kind)["speed"]
        for kind, model in models.items()
    }
    ours = speeds.pop("wenlei")
    peers = "; ".join(f"rjieba + {_PEERS[kind]}: {speed:,.0f}" for kind, speed in speeds.items())
    work = "`wenlei.load(...).predict`, articles a second"
    yield faster(work, f"{ours:,.0f}", peers, ours / max(speeds.values()), 3)


def _first_prediction(bench: Bench) -> Iterator[Line]:
    model = bench.wenlei("train", "thucnews", timed=False).output
    programs = {
        "wenlei": f"import wenlei; wenlei.load({str(model)!r}).predict([{_SENTENCE!r}])",
        "jieba": f"import jieba; jieba.lcut({_SENTENCE!r})",
    }
    results = []
    for name, code in programs.items():
        command = [sys.executable, "-c", code]
        bench.measurements.measure(f"first-call_{name}_warm-up", command, timed=False)
        results.append(bench.measurements.measure(f"first-call_{name}", command))
    work = "A fresh process to its first prediction"
    yield within(work, results[0], "jieba to its first cut", results[1], 2)


def _fuzzy_round(bench: Bench) -> Iterator[Line]:
    size = min(5000, bench.corpora.limit or 5000)
    ours, peer = (
        bench.probe("fuzzy_round", library, size, name=library)["seconds"]
        for library in ("wenlei", "scikit-fuzzy")
    )
    shown = f"{1000 * ours:.1f} ms", f"scikit-fuzzy: {1000 * peer:.1f} ms"
    yield faster(f"A round of fuzzy C-means, {size:,} x {size:,}", *shown, peer / ours, 20)


ROWS = {
    "predict-call": Row(_predict),
    "first-prediction": Row(_first_prediction),
    "fuzzy-round": Row(_fuzzy_round),
}
