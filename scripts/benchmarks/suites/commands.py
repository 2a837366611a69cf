"""Every command on Spark, the cost of `compare`, and the quality of `cluster`."""

from collections.abc import Iterator
from statistics import fmean

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.contestants import Bench
from benchmarks.measurements import OUTPUT, Result
from benchmarks.peers.tables import SEEDS, TOPICS
from benchmarks.rows import Line, Row, cost, verdict, within

COMPARE = ("--classifiers", "bayes")
# The commands that have a peer, with the options that they need.
COMMANDS: dict[str, tuple[str, ...]] = {
    "train": (),
    "predict": (),
    "evaluate": (),
    "select": (),
    "keywords": (),
    "cluster": ("--k", str(TOPICS)),
    "segment": (),
}
NEED_MODEL = ("predict", "evaluate")
_EVERY_COMMAND = [*COMMANDS.items(), ("segment", ("--pos",)), ("compare", COMPARE)]


def work_name(command: str, options: tuple[str, ...], title: str) -> str:
    return f"`{' '.join([command, *options])}`, {title}"


def on_spark(bench: Bench, command: str, corpus: str, options: tuple[str, ...]) -> Result:
    """A command that needs a model gets one that Spark trained on the same corpus."""
    model = bench.on_spark("train", corpus) if command in NEED_MODEL else None
    return bench.on_spark(command, corpus, *options, model=model)


def _demo(bench: Bench) -> Iterator[Line]:
    yield Line("`demo`", cost(bench.wenlei("demo", None)))


def _spark_thucnews(bench: Bench) -> Iterator[Line]:
    for corpus, title in ("small", "500 articles"), ("thucnews", "THUCNews"):
        for command, options in _EVERY_COMMAND:
            ours = on_spark(bench, command, corpus, options)
            yield Line(work_name(command, options, f"{title}, on Spark"), cost(ours))


def _at_ten_times(bench: Bench) -> Iterator[Line]:
    """The commands that the scale suite leaves out. Their peers would hold it all in memory."""
    for command, options in _EVERY_COMMAND:
        if command not in ("train", "predict", "select"):
            ours = on_spark(bench, command, "10x", options)
            yield Line(work_name(command, options, "10x"), cost(ours))


def _compare(bench: Bench) -> Iterator[Line]:
    ours, train = bench.wenlei("compare", "thucnews", *COMPARE), bench.wenlei("train", "thucnews")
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
    "spark-thucnews": Row(_spark_thucnews),
    "commands-10x": Row(_at_ten_times, only_by_name=True),
    "compare": Row(_compare),
    "cluster-nmi": Row(_cluster_quality),
}
