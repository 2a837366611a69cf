"""Accuracy with no options, beside the best of the peers."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.contestants import Bench
from benchmarks.peers.classifiers import KINDS
from benchmarks.rows import Line, Row, at_least, points, verdict
from benchmarks.sources import SOURCES

_MEASURES = {"accuracy": "accuracy", "macro_f1": "macro F1"}
_GOALS = {"thucnews": 0.97, "thucnews-titles": 0.885, "waimai": 0.90}
_MOST_CALIBRATION_ERROR = 0.03


def share_right(answers: pa.Table) -> float:
    """Of the rows that have a prediction."""
    return pc.mean(pc.equal(answers["prediction"], answers["label"])).as_py() or 0.0


def beside_peers(bench: Bench, corpus: str, kinds: list[str], *options: str) -> Iterator[Line]:
    ours = bench.metrics(corpus, *options)
    peers = bench.peer_metrics([(kind, corpus) for kind in kinds])
    title = corpus if corpus in SOURCES else f"{corpus} (synthetic)"
    for key, measure in _MEASURES.items():
        best, error = max((peer[key], peer[f"{key}_error"]) for peer in peers)
        yield Line(
            f"{title}, {measure}",
            f"{ours[key]:.2%}",
            "; ".join(f"{KINDS[k]}: {peer[key]:.2%}" for k, peer in zip(kinds, peers, strict=True)),
            points(ours[key] - best),
            f"at least {points(-error)} (one standard error)",
            verdict(ours[key] >= best - error),
        )


def _corpus(corpus: str, bench: Bench) -> Iterator[Line]:
    yield from beside_peers(bench, corpus, list(KINDS))
    ours = bench.metrics(corpus)
    if corpus == "thucnews":
        yield at_least(f"{corpus}, accuracy", ours["accuracy"], 0.966)
    error = Line(f"{corpus}, calibration error", f"{ours['calibration_error']:.3f}")
    if corpus in _GOALS:
        yield at_least(f"{corpus}, accuracy, stretch goal", ours["accuracy"], _GOALS[corpus])
        met = verdict(ours["calibration_error"] <= _MOST_CALIBRATION_ERROR)
        error = error._replace(target=f"at most {_MOST_CALIBRATION_ERROR}", verdict=met)
    yield error


def _mean(bench: Bench) -> Iterator[Line]:
    peers = [bench.peer_metrics([(kind, corpus) for kind in KINDS]) for corpus in SOURCES]
    for key, measure in _MEASURES.items():
        ours = fmean(bench.metrics(corpus)[key] for corpus in SOURCES)
        best = fmean(max(peer[key] for peer in each) for each in peers)
        shown = f"{ours:.2%}", f"the best peer on each: {best:.2%}", points(ours - best)
        yield Line(f"Mean of the five, {measure}", *shown, "ahead", verdict(ours > best))


def _precision(bench: Bench) -> Iterator[Line]:
    model, asked = bench.wenlei("train", "thucnews", timed=False), ("--target-precision", "0.98")
    result = bench.wenlei("predict", "thucnews-test", *asked, model=model, timed=False)
    answers = pq.read_table(result.output, columns=["prediction", "label"])
    line = at_least("thucnews, `predict --target-precision 0.98`", share_right(answers), 0.975)
    answered = 1 - answers["prediction"].null_count / len(answers)
    yield line._replace(ours=f"{line.ours}, answering {answered:.1%}")


def _peers_alone(bench: Bench) -> Iterator[Line]:
    """For `--reuse-accuracy`: this row needs neither wenlei's models nor a quiet machine."""
    pairs = [("svc-words", "1000-classes")]
    pairs += [(kind, corpus) for corpus in (*SOURCES, "120-classes") for kind in KINDS]
    for (kind, corpus), peer in zip(pairs, bench.peer_metrics(pairs), strict=True):
        yield Line(f"{corpus}, accuracy", "", f"{KINDS[kind]}: {peer['accuracy']:.2%}")


ROWS = {
    "peer-accuracy": Row(_peers_alone, only_by_name=True),
    **{f"accuracy-{name}": Row(partial(_corpus, name)) for name in SOURCES},
    "accuracy-mean": Row(_mean),
    "accuracy-120-classes": Row(partial(beside_peers, corpus="120-classes", kinds=list(KINDS))),
    "target-precision": Row(_precision),
}
