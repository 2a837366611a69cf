"""Progress on stderr: a live line on a terminal, and plain lines in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from wenlei.steps.progress import Progress

_DOING = {
    "read": "Checking the input",
    "start": "Starting Spark",
    "count": "Segmenting and counting",
    "sample": "Drawing a sample",
    "tune": "Validating",
    "select": "Selecting terms",
    "fit": "Fitting",
    "save": "Saving",
    "classify": "Classifying",
    "segment": "Segmenting",
    "compare": "Comparing",
    "write": "Writing",
}
_LIVE_SECONDS, _LOG_SECONDS = 0.5, 20
_CLEAR_LINE = "\r\x1b[K"


class TerminalProgress(Progress):
    """`detail` may be set to say more about the work under way."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self.detail: Callable[[], str] = str
        self._live = sys.stderr.isatty()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started, done = time.perf_counter(), threading.Event()

        def line(*details: str) -> str:
            rounds = f"round {self.rounds}" if self.rounds > 1 else ""
            parts = filter(None, (rounds, *details, f"{time.perf_counter() - started:.1f} s"))
            return f"{_DOING[name]}: {', '.join(parts)}"

        def tick() -> None:
            while not done.wait(_LIVE_SECONDS if self._live else _LOG_SECONDS):
                # A line of progress is never worth failing for.
                with suppress(Exception):
                    self._print(line(self.detail()) + " ...", end="" if self._live else "\n")

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            with super().stage(name):
                yield
        finally:
            done.set()
            ticker.join()
            self._print("", end="")
        if self.stages[name] >= 0.1:
            self.say(line())

    def say(self, message: str) -> None:
        self._print(message, end="\n")

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.say(f"Warning: {message}")

    def _print(self, text: str, end: str) -> None:
        print(_CLEAR_LINE * self._live + text, end=end, file=sys.stderr, flush=True)
