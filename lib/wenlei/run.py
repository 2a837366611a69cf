"""What every command shares: reading the input on Spark, accounting for rows, the run record."""

import os
import platform
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, Self

from wenlei import __version__
from wenlei.column_names import are_titled
from wenlei.config import Group
from wenlei.corpus.settings import InputSettings
from wenlei.errors import InputError, listed
from wenlei.output.terminal import TerminalProgress
from wenlei.request import Request
from wenlei.storage import Location, needs_spark

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from wenlei.output.folder import Output

# Under this much input, a job is too short for the JVM's optimising compiler to pay. It pays
# sooner where the JVM handles every token, or every score of every term.
_BRIEF_BYTES = 200_000_000
_BRIEF_BYTES_OF = {"segment": 10_000_000, "select": 60_000_000}


class Run(TerminalProgress):
    """One command, in a `with` block. Spark starts when it is first needed."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
        self.cleanup = ExitStack()
        self.columns: dict[str, str | None] = {}
        self.column_names: Sequence[str] = ()
        self.has_titles = False
        self.rows: dict[str, Any] = {"read": 0, "used": 0, "rejected": 0}
        self._started, self._clock = datetime.now(UTC), time.perf_counter()
        self._spark: SparkSession | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        try:
            self.cleanup.__exit__(*error)
        finally:
            if self._spark is not None:
                from wenlei.spark import session

                session.stop(self._spark)

    def spark(self, brief: bool = False) -> "SparkSession":
        if self._spark is None:
            with self.stage("start"):
                from wenlei.spark import session

                self._spark = session.start(f"wenlei {self.request.command}", brief)
            self.detail = self._tasks_done
        return self._spark

    def resolve_path(self, path: str) -> Location:
        """Start Spark now if its Hadoop is the way to `path`."""
        if needs_spark(path) or (_is_submitted() and not Location.of(path).is_local):
            self.spark()
        return Location.of(path)

    def read(
        self,
        labels: Literal["required", "optional"],
        keep: tuple[str, ...] = (),
        keep_blank: bool = False,
        trained_on: Mapping[str, str | None] | None = None,
    ) -> "DataFrame":
        """Every row, with a `reason` if it is unusable. Count them on the way, for `account`.

        `trained_on` has the columns of a model's training data, which are looked for first.
        """
        from wenlei.corpus.plan import plan

        request = self.request
        with self.stage("read"):
            reading = request.settings(InputSettings)
            planned = plan(
                request.inputs,
                reading,
                labels=labels,
                keep=keep,
                keep_blank=keep_blank,
                trained_on=trained_on,
            )
            self.cleanup.enter_context(planned)
        brief_bytes = _BRIEF_BYTES_OF.get(request.command, _BRIEF_BYTES)
        spark = self.spark(brief=planned.size is not None and planned.size < brief_bytes)
        from wenlei.spark.accounting import Ledger
        from wenlei.spark.preflight import check_workers

        self.ledger = Ledger(planned.documents(spark), planned.rows)
        self.cleanup.callback(self.ledger.close)
        # A result is built beside its folder, so the workers must share the folder above.
        above_output = request.output and str(Location.of(request.output).resolved().parent)
        written = request.model if request.command == "train" else above_output
        check_workers(spark, planned.local_paths, written=written)
        self.columns, self.column_names = planned.columns, planned.names
        if taken := [f"{role} = {name}" for role, name in self.columns.items() if name]:
            self.say("Columns: " + ", ".join(taken))
        if planned.skipped:
            self.warn(f"Not read, since they do not look like data: {listed(planned.skipped)}")
        for doubt in planned.doubts:
            self.warn(doubt)
        return self.ledger.every_row

    def account(self, counts: Counter[str], output: "Output | None" = None) -> None:
        """Check the counts, fail if too many rows were rejected, and list those in `output`."""
        self.rows = self.ledger.settle(counts, self.request.settings(InputSettings).max_rejected)
        self.has_titles = are_titled(counts["titled"], self.rows["used"])
        if rejected := self.rows["rejected"]:
            if output:
                output.write_table(self.ledger.rejected, rejected, "_rejected")
            reasons = ", ".join(f"{n:,} {reason}" for reason, n in self.rows["reasons"].items())
            where = " They are listed in _rejected." * (self.request.command != "promote")
            self.warn(f"Rows rejected: {reasons}.{where}")
        if not self.rows["used"]:
            raise InputError(f"{', '.join(self.request.inputs)}: there are no usable rows.")

    def check_output(self, *also_read: str) -> None:
        from wenlei.output.folder import check_output

        check_output(self.request.output, [*self.request.inputs, *also_read])

    def output(self) -> "Output":
        from wenlei.output.folder import Output

        return self.cleanup.enter_context(Output(self.request.output))

    def record(self, *settings: Group, **facts: Any) -> dict[str, Any]:
        request = self.request
        return {
            "command": request.command,
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round(time.perf_counter() - self._clock, 2),
            "inputs": list(request.inputs),
            "output": request.output or None,
            "rows": self.rows,
            "columns": self.columns,
            **facts,
            "settings": {k: v for group in settings for k, v in group.as_dict().items()},
            "stages": self.stages,
            "warnings": self.warnings,
            "versions": {
                "wenlei": __version__,
                "spark": self._spark.version if self._spark else None,
                "python": platform.python_version(),
            },
        }

    def _tasks_done(self) -> str:
        assert self._spark is not None
        tracker = self._spark.sparkContext.statusTracker()
        stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
        total = sum(stage.numTasks for stage in stages)
        done = sum(stage.numCompletedTasks for stage in stages)
        return f"{done} of {total} tasks" if total else ""


def _is_submitted() -> bool:
    """Then a store's credentials may be in Spark's settings alone."""
    return "PYSPARK_GATEWAY_PORT" in os.environ
