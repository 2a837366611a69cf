"""The commands that rows ask for. The same question gives the same name, and so one measurement."""

import json
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.corpora import Corpora
from benchmarks.measurements import OUTPUT, Measurements, Result

CUTOFF_MARGIN = 1.1
# The names of the measurements that the peers' accuracy rests on start with this.
PEER_MODELS = "peer-model"
FUZZY_BAYES = ("--classifier", "fuzzy-bayes")
BAYES = ("--classifier", "bayes")
SPARK = ("--engine", "spark")
EMBEDDED = ("--engine", "embedded")


def program(module: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", f"benchmarks.{module}", *arguments]


def command_line(
    command: str, corpus: Path | None, options: Iterable[str], model: Result | None
) -> list[object]:
    """What follows `wenlei`."""
    words: list[object] = [command, *([corpus] if corpus else []), *options, "--json"]
    if command != "inspect":
        words += ["--model" if command == "train" else "--output", OUTPUT]
    return [*words, "--model", model.output] if model else words


def _name(*parts: object) -> str:
    return "_".join(str(part).lstrip("-") for part in parts)


@dataclass
class Bench:
    corpora: Corpora
    measurements: Measurements
    selected: set[str]
    cutoff: bool
    release: Path | None

    def limit(self, ours: Result, target: float, needed_by: Iterable[str] = ()) -> float | None:
        """When to stop a peer. One whose model a selected row needs is left to finish."""
        if not self.cutoff or self.selected.intersection(needed_by):
            return None
        return CUTOFF_MARGIN * target * ours.usage.seconds

    def warm_up(self) -> None:
        """What only the first run on a machine pays for: compiling, and building tables."""
        tag = "import wenlei; wenlei.Segmenter().tag('预热')"
        self.measurements.measure("warm-up-tagger", [sys.executable, "-c", tag], timed=False)
        demo = ["wenlei", "demo", "--output", OUTPUT, "--json"]
        self.measurements.measure("warm-up", demo, timed=False)

    def wenlei(
        self,
        command: str,
        corpus: str | None,
        *options: str,
        model: Result | None = None,
        timed: bool = True,
        cores: int | None = None,
    ) -> Result:
        """Before a timed run, the same command runs on 500 articles to compile its kernels."""
        self.warm_up()
        if timed and corpus:
            small_model = self.wenlei("train", "small", timed=False) if model else None
            self.wenlei(command, "small", *options, model=small_model, timed=False)
        path = self.corpora.as_it_lies(corpus) if corpus else None
        words = ["wenlei", *command_line(command, path, options, model)]
        name = _name("wenlei", command, *([corpus] if corpus else []), *options)
        if model:
            name = _name(name, "by", model.name)
        if cores:
            name = _name(name, "cores", cores)
        return self.measurements.measure(name, words, timed, cores=cores)

    def on_spark(
        self,
        command: str,
        corpus: str,
        *options: str,
        model: Result | None = None,
        cores: int | None = None,
    ) -> Result:
        return self.wenlei(command, corpus, *options, *SPARK, model=model, cores=cores)

    def metrics(self, corpus: str, *options: str) -> dict[str, Any]:
        """wenlei's metrics on a corpus's test part."""
        model = self.wenlei("train", corpus, *options, timed=False)
        result = self.wenlei("evaluate", f"{corpus}-test", model=model, timed=False)
        return result.record["metrics"]

    def in_one_session(self, name: str, commands: list[list[object]]) -> Result:
        """Many wenlei commands for one start of Spark. Their OUTPUT is a folder to write under."""
        self.warm_up()
        words = program("probes.session", OUTPUT, json.dumps(commands, default=str))
        return self.measurements.measure(name, words, timed=False)

    def probe(self, module: str, *arguments: object, name: str) -> dict[str, Any]:
        """Calls that a program times itself, on one core."""
        words = program(f"probes.{module}", self.measurements.repeat, *arguments)
        return self.measurements.measure(_name(module, name), words, timed=False, cores=1).record

    def mllib(
        self,
        job: str,
        corpus: str,
        segmenter: str = "rjieba",
        heap: str = "8g",
        model: Result | None = None,
        limit: float | None = None,
        timed: bool = True,
    ) -> Result:
        words = program("peers.mllib", job, segmenter, heap, self.corpora.table(corpus), OUTPUT)
        name = _name("mllib", job, corpus, segmenter, heap)
        if model:
            words, name = [*words, model.output], _name(name, "by", model.name)
        return self.measurements.measure(name, words, timed, limit)

    def peer_model(
        self, kind: str, corpus: str, timed: bool = False, limit: float | None = None
    ) -> Result:
        words = program("peers.classifiers", "train", kind, self.corpora.table(corpus), OUTPUT)
        return self.measurements.measure(_name(PEER_MODELS, kind, corpus), words, timed, limit)

    def peer_answers(
        self, job: str, kind: str, trained_on: str, corpus: str, timed: bool = True
    ) -> Result:
        model, table = self.peer_model(kind, trained_on), self.corpora.table(corpus)
        words = program("peers.classifiers", job, kind, table, OUTPUT, model.output)
        return self.measurements.measure(_name(model.name, job, corpus), words, timed)

    def peer_metrics(self, pairs: list[tuple[str, str]]) -> list[dict[str, float]]:
        """Test metrics for each (kind, corpus). Nothing is timed, so two run at once."""

        def evaluate(pair: tuple[str, str]) -> dict[str, float]:
            kind, corpus = pair
            return self.peer_answers("evaluate", kind, corpus, f"{corpus}-test", False).record

        for _, corpus in pairs:  # Or two threads might make the same one.
            self.corpora.table(corpus)
            self.corpora.table(f"{corpus}-test")
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(evaluate, pairs))

    def peer_table(self, job: str, corpus: str, timed: bool = True) -> Result:
        words = program("peers.tables", job, self.corpora.table(corpus), OUTPUT)
        return self.measurements.measure(_name("peer", job, corpus), words, timed)
