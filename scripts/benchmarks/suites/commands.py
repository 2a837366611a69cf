"""Every command as a whole process, beside a one-machine program for the same work."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.contestants import Bench
from benchmarks.measurements import OUTPUT
from benchmarks.peers.tables import SEEDS, TOPICS
from benchmarks.rows import Line, Row, cost, race, verdict, within

_COMPARE = ("--classifiers", "bayes")
# Our command, then the peer's job and its name.
_TABLE_JOBS = [
    (("segment",), "segment", "rjieba"),
    (("segment", "--pos"), "tag", "rjieba"),
    (("select",), "select", "rjieba + scikit-learn χ²"),
    (("keywords",), "keywords", "rjieba + scikit-learn TF-IDF"),
    (("cluster", "--k", str(TOPICS)), "cluster", "rjieba + KMeans"),
]


def _demo(bench: Bench) -> Iterator[Line]:
    yield Line("`demo`", cost(bench.wenlei("demo", None)))


def _each_command(corpus: str, bench: Bench) -> Iterator[Line]:
    model, name = bench.wenlei("train", corpus), "rjieba + LinearSVC"
    yield race(f"`train`, {corpus}", model, name, bench.peer_model("svc-words", corpus, True))
    for command in ("predict", "evaluate"):
        ours = bench.wenlei(command, corpus, model=model)
        peer = bench.peer_answers(command, "svc-words", corpus, corpus)
        yield race(f"`{command}`, {corpus}", ours, name, peer)
    for words, job, name in _TABLE_JOBS:
        ours = bench.wenlei(words[0], corpus, *words[1:])
        yield race(f"`{' '.join(words)}`, {corpus}", ours, name, bench.peer_table(job, corpus))
    ours = bench.wenlei("compare", corpus, *_COMPARE)
    yield Line(f"`compare --classifiers bayes`, {corpus}", cost(ours))
    yield Line(f"`inspect`, {corpus}", cost(bench.wenlei("inspect", None, model=model)))


def _at_ten_times(bench: Bench) -> Iterator[Line]:
    """The commands that the scale suite leaves out. These peers would hold it all in memory."""
    model = bench.wenlei("train", "10x")
    yield Line("`evaluate`, 10x", cost(bench.wenlei("evaluate", "10x", model=model)))
    others = [words for words, job, _ in _TABLE_JOBS if job != "select"]
    for words in [*others, ("compare", *_COMPARE)]:
        yield Line(f"`{' '.join(words)}`, 10x", cost(bench.wenlei(words[0], "10x", *words[1:])))


def _compare(bench: Bench) -> Iterator[Line]:
    ours, train = bench.wenlei("compare", "thucnews", *_COMPARE), bench.wenlei("train", "thucnews")
    yield within("`compare`, 10 selectors x 4 sizes x `bayes`", ours, "`train`", train, 2)


def _cluster_quality(bench: Bench) -> Iterator[Line]:
    from sklearn.metrics import normalized_mutual_info_score

    truth = bench.corpora.read("six").to_pydict()
    labels = dict(zip(map(str, truth["id"]), truth["label"], strict=True))

    def score(table: pa.Table, column: str) -> float:
        known = [labels[str(each)] for each in table["id"].to_pylist()]
        return float(normalized_mutual_info_score(known, table[column].to_pylist()))

    command: list[object] = ["cluster", bench.corpora.table("six-unlabelled"), "--k", TOPICS]
    commands = [[*command, "--seed", seed, "--output", f"{OUTPUT}/{seed}"] for seed in SEEDS]
    folder = bench.in_one_session("cluster-seeds", commands).output
    ours = fmean(score(pq.read_table(folder / str(seed)), "topic") for seed in SEEDS)
    topics = pq.read_table(bench.peer_table("cluster-seeds", "six-unlabelled", False).output)
    peer = fmean(score(topics, f"topic-{seed}") for seed in SEEDS)
    shown = f"{ours:.3f}", f"KMeans on TF-IDF: {peer:.3f}", f"{ours - peer:+.3f}", "no lower"
    yield Line("`cluster --k 6`, six classes, NMI over five seeds", *shown, verdict(ours >= peer))


ROWS = {
    "demo": Row(_demo),
    "commands-small": Row(partial(_each_command, "small")),
    "commands-thucnews": Row(partial(_each_command, "thucnews")),
    "commands-10x": Row(_at_ten_times, only_by_name=True),
    "compare": Row(_compare),
    "cluster-nmi": Row(_cluster_quality),
}
