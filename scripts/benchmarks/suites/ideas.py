"""What each idea of the sources adds to `--classifier bayes`, or costs."""

from collections.abc import Iterator
from functools import partial

import pyarrow.dataset as ds

from benchmarks.contestants import BAYES, FUZZY_BAYES, Bench
from benchmarks.measurements import OUTPUT
from benchmarks.rows import Line, Row, points
from wenlei.settings import SCORES

_CHANGES = [
    *(("--selector", score) for score in SCORES),
    ("--pos",),
    ("--frequency-factor",),
    ("--no-position",),
]


def _ideas(corpus: str, title: str, bench: Bench) -> Iterator[Line]:
    train, test = bench.corpora.table(corpus), bench.corpora.table(f"{corpus}-test")
    variants = {" ".join(change): (*BAYES, *change) for change in _CHANGES}
    variants = {"--selector hybrid": BAYES, **variants, " ".join(FUZZY_BAYES): FUZZY_BAYES}
    # These come first, so that no training's time includes the start of the workers.
    commands: list[list[object]] = [
        ["select", train, "--output", f"{OUTPUT}/all"],
        ["select", train, "--output", f"{OUTPUT}/pos", "--pos"],
    ]
    for number, options in enumerate(variants.values()):
        model = ["--model", f"{OUTPUT}/model-{number}"]
        commands.append(["train", train, *model, *options])
        commands.append(["evaluate", test, *model, "--output", f"{OUTPUT}/metrics-{number}"])
    result = bench.in_one_session(f"ideas_{corpus}", commands)

    trainings, evaluations = result.record["runs"][2::2], result.record["runs"][3::2]
    accuracies = [run["record"]["metrics"]["accuracy"] for run in evaluations]
    for name, training, accuracy in zip(variants, trainings, accuracies, strict=True):
        terms = training["record"]["selection"]["terms"]
        shown = f"{accuracy:.2%} ({terms:,} terms, {training['seconds']:.1f} s)"
        base = accuracies[0]
        yield Line(f"{title}, `{name}`", shown, f"`bayes`: {base:.2%}", points(accuracy - base))
    every, kept = (ds.dataset(result.output / name).count_rows() for name in ("all", "pos"))
    sizes = f"{kept:,}", f"without: {every:,}", f"{kept / every:.2f}x"
    yield Line(f"{title}, vocabulary with `--pos`", *sizes)


ROWS = {
    "ideas-six": Row(partial(_ideas, "six", "Six classes")),
    "ideas-thirteen": Row(partial(_ideas, "thucnews", "13 classes")),
}
