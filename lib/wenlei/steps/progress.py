"""What long work tells its caller as it goes."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Keeps the stages' times and the warnings. Commands extend it to show them."""

    def __init__(self) -> None:
        self.stages: dict[str, float] = {}
        self.rounds = 0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started, self.rounds = time.perf_counter(), 0
        yield
        self.stages[name] = round(self.stages.get(name, 0) + time.perf_counter() - started, 2)

    def round(self) -> None:
        """One more pass over the corpus is done."""
        self.rounds += 1

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)
