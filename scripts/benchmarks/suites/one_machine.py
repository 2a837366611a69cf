"""Commands with default options beside one-machine programs, and the embedded engine's promises."""

from collections.abc import Iterator
from functools import partial

import pyarrow.parquet as pq

from benchmarks.contestants import EMBEDDED, SPARK, Bench
from benchmarks.measurements import Result
from benchmarks.peers.classifiers import TIMED_SVC
from benchmarks.rows import Line, Row, at_least, cost, race, same_terms, under_4_gb, verdict, within
from benchmarks.suites.commands import COMMANDS, COMPARE, NEED_MODEL, work_name

_TITLES = {
    "small": "500 articles",
    "medium": "5,000 articles",
    "thucnews": "THUCNews",
    "thucnews-titles": "headlines",
    "fudan": "Fudan papers",
    "waimai": "waimai",
    "120-classes": "120 classes (synthetic)",
    "limit-articles": "articles at the size limit",
    "limit-short-texts": "short texts at the size limit",
}
_PEERS = {
    **dict.fromkeys(("train", *NEED_MODEL), "rjieba + LinearSVC"),
    "select": "rjieba + scikit-learn χ²",
    "keywords": "rjieba + scikit-learn TF-IDF",
    "cluster": "rjieba + KMeans",
    "segment": "rjieba",
}
# How many times as fast as its peer each command must be. On 500 articles, `train` and `segment`
# may be slower than theirs, by the two allowances below.
_TARGETS: dict[str, dict[str, float]] = {
    "small": dict.fromkeys(COMMANDS.keys() - {"train", "segment"}, 1),
    "medium": dict.fromkeys(COMMANDS, 1.5) | {"train": 1.3, "segment": 1},
    "thucnews": dict.fromkeys(COMMANDS, 3.0) | {"train": 2},
}
_SMALL_TRAIN_RATIO = 1.25
_SMALL_SEGMENT_SECONDS = 1
_ROW_COUNTS = ("read", "used", "rejected", "damaged")
_LEAST_AGREEMENT = 0.999


def _peer(bench: Bench, command: str, corpus: str) -> Result:
    if command == "train":
        return bench.peer_model(TIMED_SVC, corpus, timed=True)
    if command in NEED_MODEL:
        return bench.peer_answers(command, TIMED_SVC, corpus, corpus)
    return bench.peer_table(command, corpus)


def _within_seconds(work: str, ours: Result, name: str, peer: Result, most: float) -> Line:
    extra = ours.usage.seconds - peer.usage.seconds
    shown = cost(ours), f"{name}: {cost(peer)}", f"{extra:+.2f} s"
    return Line(work, *shown, f"within {most:g} s", verdict(extra <= most))


def _beside_peers(corpus: str, bench: Bench) -> Iterator[Line]:
    for command, options in COMMANDS.items():
        model = bench.wenlei("train", corpus) if command in NEED_MODEL else None
        ours = bench.wenlei(command, corpus, *options, model=model)
        work = work_name(command, options, _TITLES[corpus])
        if ours.record.get("engine") != "embedded":
            work += ", on Spark"
        contest = work, ours, _PEERS[command], _peer(bench, command, corpus)
        if (corpus, command) == ("small", "train"):
            yield within(*contest, _SMALL_TRAIN_RATIO)
        elif (corpus, command) == ("small", "segment"):
            yield _within_seconds(*contest, _SMALL_SEGMENT_SECONDS)
        else:
            yield race(*contest, _TARGETS.get(corpus, {}).get(command))


def _every_command(corpus: str, bench: Bench) -> Iterator[Line]:
    yield from _beside_peers(corpus, bench)
    title, model = _TITLES[corpus], bench.wenlei("train", corpus)
    tagged = bench.wenlei("segment", corpus, "--pos")
    yield race(f"`segment --pos`, {title}", tagged, "rjieba", bench.peer_table("tag", corpus))
    compared = bench.wenlei("compare", corpus, *COMPARE)
    yield Line(work_name("compare", COMPARE, title), cost(compared))
    yield Line(f"`inspect`, {title}", cost(bench.wenlei("inspect", None, model=model)))


def _embedded_limit(bench: Bench) -> Iterator[Line]:
    for corpus in "limit-articles", "limit-short-texts":
        for command in "train", "select", "cluster", "keywords":
            usage = bench.wenlei(command, corpus, *COMMANDS[command], *EMBEDDED).usage
            work = f"Memory of {work_name(command, COMMANDS[command], _TITLES[corpus])}"
            line = under_4_gb(work, usage.tree_bytes)
            yield line._replace(ours=f"{line.ours}, in {usage.seconds:.1f} s")


def _row_counts(result: Result) -> str:
    rows = result.record["rows"]
    counts = [(key, rows[key]) for key in _ROW_COUNTS] + sorted(rows["reasons"].items())
    return ", ".join(f"{count:,} {name}" for name, count in counts)


def _predictions(
    bench: Bench, corpus: str, engine: tuple[str, str], model: Result
) -> dict[object, str | None]:
    result = bench.wenlei("predict", f"{corpus}-test", *engine, model=model, timed=False)
    answers = pq.read_table(result.output, columns=["id", "prediction"]).to_pydict()
    return dict(zip(answers["id"], answers["prediction"], strict=True))


def _engines_agree(bench: Bench) -> Iterator[Line]:
    for corpus in "thucnews", "thucnews-titles", "waimai":
        title = f"{_TITLES[corpus]}, embedded"
        embedded = bench.wenlei("train", corpus, *EMBEDDED, timed=False)
        spark = bench.wenlei("train", corpus, *SPARK, timed=False)
        yield same_terms(f"Terms, {title}", embedded, "Spark", spark)
        rows, expected = _row_counts(embedded), _row_counts(spark)
        met = verdict(rows == expected)
        yield Line(f"Rows and reasons, {title}", rows, f"Spark: {expected}", "", "the same", met)
        ours = _predictions(bench, corpus, EMBEDDED, embedded)
        theirs = _predictions(bench, corpus, SPARK, spark)
        # A row that only one engine answers counts as a disagreement.
        share = len(ours.items() & theirs.items()) / len(ours.keys() | theirs.keys())
        yield at_least(
            f"Test predictions that agree with Spark's, {title}", share, _LEAST_AGREEMENT
        )


ROWS = {
    "one-machine-500": Row(partial(_every_command, "small")),
    "one-machine-5000": Row(partial(_every_command, "medium")),
    "one-machine-thucnews": Row(partial(_every_command, "thucnews")),
    "one-machine-headlines": Row(partial(_beside_peers, "thucnews-titles")),
    "one-machine-fudan": Row(partial(_beside_peers, "fudan")),
    "one-machine-120-classes": Row(partial(_beside_peers, "120-classes")),
    "embedded-limit": Row(_embedded_limit),
    "engines-agree": Row(_engines_agree),
}
