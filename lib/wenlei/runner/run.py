"""One command from start to end: reading its input, and accounting for the rows."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Literal, Self

from wenlei.column_names import are_titled
from wenlei.config import Group
from wenlei.corpus.settings import InputSettings
from wenlei.errors import InputError, listed
from wenlei.output.folder import Output, check_output
from wenlei.output.records import RunRecord
from wenlei.progress import Progress, logger
from wenlei.runner.engines import Engines
from wenlei.runner.request import Request
from wenlei.settings import EngineSettings
from wenlei.storage import Location

if TYPE_CHECKING:
    from wenlei.corpus.row_counts import RowCounts
    from wenlei.steps.engine import Rows


class Run:
    """Use it in a `with` block, at whose end all that was added to `cleanup` is closed."""

    def __init__(self, request: Request) -> None:
        self.request, self.progress, self.cleanup = request, Progress(), ExitStack()
        self.engines = Engines(f"wenlei {request.command}", self.progress)
        self.cleanup.callback(self.engines.close)
        self.facts = RunRecord()
        self.has_titles = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self.cleanup.__exit__(*error)

    def read(
        self,
        labels: Literal["required", "optional"],
        keep: tuple[str, ...] = (),
        keep_blank: bool = False,
        trained_on: Mapping[str, str | None] | None = None,
    ) -> "Rows":
        """Every row of the input, on the chosen engine. The arguments are those of `plan`."""
        from wenlei.corpus.plan import plan

        request = self.request
        with self.progress.stage("read"):
            reading = request.settings(InputSettings)
            self.plan = plan(
                request.inputs,
                reading,
                labels=labels,
                keep=keep,
                keep_blank=keep_blank,
                trained_on=trained_on,
            )
            self.cleanup.enter_context(self.plan)
        # A result is built beside its folder, so the workers must share the folder above.
        above_output = request.output and str(Location.of(request.output).resolved().parent)
        written = request.model if request.command == "train" else above_output
        paths = [each for each in (request.output, request.model, request.to) if each]
        choice = request.settings(EngineSettings).engine
        self._rows = self.engines.read(self.plan, choice, paths, written)
        self.facts.columns = self.plan.columns
        logger.info(f"Engine: {self.engines.used}")
        if taken := [f"{role} = {name}" for role, name in self.plan.columns.items() if name]:
            logger.info("Columns: " + ", ".join(taken))
        if skipped := self.plan.skipped:
            self.progress.warn(f"Not read, since they do not look like data: {listed(skipped)}")
        for warning in self.plan.warnings:
            self.progress.warn(warning)
        return self._rows

    def account(self, counts: "RowCounts", output: Output | None = None) -> None:
        """Check the counts, fail if too many rows were rejected, and list those in `output`."""
        from wenlei.steps.rejected import write_rejected

        counts.check(self.plan.rows, self.request.settings(InputSettings).max_rejected)
        self.facts.rows = rows = counts.as_record()
        self.has_titles = are_titled(counts.titled, counts.used)
        if counts.rejected and output:
            folder = output.location / "_rejected"
            if write_rejected(self._rows, self.plan.request.keep, folder) != counts.rejected:
                raise InputError("The input changed during the run. Run again once it is complete.")
            output.check_rows(counts.rejected, folder)
        if counts.rejected:
            reasons = ", ".join(f"{n:,} {reason}" for reason, n in rows["reasons"].items())
            where = " They are listed in _rejected." * (self.request.command != "promote")
            self.progress.warn(f"Rows rejected: {reasons}.{where}")
        if not counts.used:
            raise InputError(f"{', '.join(self.request.inputs)}: there are no usable rows.")

    def has_column(self, role: str) -> bool:
        return bool(self.plan.columns[role])

    def check_output(self, *also_read: str) -> None:
        check_output(self.request.output, [*self.request.inputs, *also_read])

    def output(self) -> Output:
        return self.cleanup.enter_context(Output(self.request.output))

    def record(self, *settings: Group, **results: Any) -> dict[str, Any]:
        request, engines = self.request, self.engines
        job = {
            "command": request.command,
            "engine": engines.used,
            "inputs": list(request.inputs),
            "output": request.output or None,
        }
        return self.facts.finish(job | results, settings, self.progress, engines.spark_version)
