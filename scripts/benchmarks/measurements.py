"""Measurements by name: each is made once in a run, shared between rows, and logged at once."""

import json
import os
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks import processes
from benchmarks.processes import Usage

SHORT_SECONDS = 15
# In a command, stands for the place where it is to write.
OUTPUT = "{output}"


class Failure(Exception):
    """A contestant ended with an error."""


@dataclass(frozen=True)
class Result:
    name: str
    usage: Usage
    record: dict[str, Any]
    output: Path
    timed: bool

    def serves(self, timed: bool, limit: float | None) -> bool:
        long_enough = not self.usage.stopped or (limit is not None and self.usage.seconds >= limit)
        return long_enough and (self.timed or not timed)


class Measurements:
    def __init__(self, work: Path, repeat: int) -> None:
        self.work, self.repeat = work, repeat
        self.log = work / "results.jsonl"
        self._results: dict[str, Result] = {}
        self._failures: dict[str, Failure] = {}
        for folder in ("logs", "outputs"):
            (work / folder).mkdir(parents=True, exist_ok=True)

    def recall(self, prefix: str, with_times: bool) -> None:
        """Take over from earlier runs the newest result of each name that starts with `prefix`."""
        for line in self.log.read_text().splitlines() if self.log.exists() else []:
            entry = json.loads(line)
            name, usage = entry["name"], Usage(**entry["usage"])
            self._results.pop(name, None)
            if name.startswith(prefix) and not usage.exit_code:
                timed = entry["timed"] and with_times
                self._results[name] = Result(
                    name, usage, entry["record"], self._output(name), timed
                )

    def measure(
        self,
        name: str,
        command: Sequence[object],
        timed: bool = True,
        limit: float | None = None,
        cores: int | None = None,
    ) -> Result:
        """`command` prints a JSON object. Only if it is `timed` is a short run repeated."""
        if name in self._failures:
            raise self._failures[name]
        if name in self._results and self._results[name].serves(timed, limit):
            return self._results[name]
        words = [str(self._output(name)) if word == OUTPUT else str(word) for word in command]
        if cores is not None:
            allowed = sorted(os.sched_getaffinity(0))[:cores]
            words = ["taskset", "--cpu-list", ",".join(map(str, allowed)), *words]
        runs = [self._run(name, words, timed, limit)]
        if timed and runs[0].usage.seconds < SHORT_SECONDS and not runs[0].usage.stopped:
            runs += [self._run(name, words, timed, None) for _ in range(self.repeat - 1)]
        median = sorted(runs, key=lambda run: run.usage.seconds)[len(runs) // 2]
        if len(runs) > 1:
            self._append(median, words, median_of=len(runs))
        self._results[name] = median
        return median

    def _run(self, name: str, command: list[str], timed: bool, limit: float | None) -> Result:
        output = self._output(name)
        shutil.rmtree(output, ignore_errors=True)
        stdout, stderr = (self.work / "logs" / f"{name}.{end}" for end in ("out", "err"))
        print(f"running {name}", file=sys.stderr, flush=True)
        usage = processes.run(command, stdout, stderr, limit)
        result = Result(name, usage, {}, output, timed)
        if not usage.exit_code and not usage.stopped:
            result = replace(result, record=json.loads(stdout.read_text() or "{}"))
        self._append(result, command)
        if usage.exit_code:
            self._failures[name] = Failure(f"{name} exited with {usage.exit_code}; see {stderr}")
            raise self._failures[name]
        return result

    def _output(self, name: str) -> Path:
        return self.work / "outputs" / name

    def _append(self, result: Result, command: list[str], median_of: int = 1) -> None:
        entry = asdict(result) | {"command": command, "median_of": median_of}
        entry |= {"at": time.strftime("%Y-%m-%dT%H:%M:%S"), "load": os.getloadavg()[0]}
        with self.log.open("a") as log:
            log.write(json.dumps(entry, default=str) + "\n")
