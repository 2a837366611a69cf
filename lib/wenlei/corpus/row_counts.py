"""Accounting for every row: read = used + rejected.

The task that uses a batch also counts it, and the counts travel with the task's result. They are
therefore exact however often Spark runs the task.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wenlei.errors import InputError


@dataclass(frozen=True)
class RowCounts:
    """`reasons` counts the rejected rows, and `examples` has the source of one for each reason."""

    read: int = 0
    damaged: int = 0
    titled: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(documents: pa.RecordBatch) -> "RowCounts":
        """The counts of a batch from `Cleaner`."""
        reason = documents["reason"]
        titled = pc.and_(pc.not_equal(documents["title"], ""), reason.is_null())
        reasons = Counter(reason.drop_null().to_pylist())
        sources = {name: documents["source"].filter(pc.equal(reason, name)) for name in reasons}
        examples = {name: str(pc.min(each)) for name, each in sources.items()}
        damaged = documents["damaged"].true_count
        return RowCounts(len(documents), damaged, titled.true_count, reasons, examples)

    def __add__(self, other: "RowCounts") -> "RowCounts":
        # The least source is the example, so that it does not depend on the order of the tasks.
        examples = sorted([*self.examples.items(), *other.examples.items()], reverse=True)
        return RowCounts(
            self.read + other.read,
            self.damaged + other.damaged,
            self.titled + other.titled,
            self.reasons + other.reasons,
            dict(examples),
        )

    @property
    def rejected(self) -> int:
        return self.reasons.total()

    @property
    def used(self) -> int:
        return self.read - self.rejected

    def check(self, expected: int | None, max_rejected: float) -> None:
        """Refuse a read that missed rows or rejected too many. `expected` is from the files."""
        if expected not in (None, self.read):
            raise InputError(
                f"The input's files hold {expected:,} rows, and {self.read:,} were read. Did "
                "they change during the run? If they have Chinese names, set LC_ALL=C.UTF-8 "
                "before spark-submit."
            )
        if self.rejected and self.rejected / self.read > max_rejected:
            reason, count = self._commonest_first()[0]
            raise InputError(
                f"{self.rejected:,} of {self.read:,} rows cannot be used, which is over the limit "
                f"of {max_rejected * 100:g}%: '{reason}' in {count:,}, as at "
                f"{self.examples[reason]}.\n"
                "Check the columns, or raise --max-rejected to list them in _rejected."
            )

    def as_record(self) -> dict[str, Any]:
        """The `rows` of the run record."""
        counts = {name: getattr(self, name) for name in ("read", "used", "rejected", "damaged")}
        return {**counts, "reasons": dict(self._commonest_first())}

    def _commonest_first(self) -> list[tuple[str, int]]:
        return sorted(self.reasons.items(), key=lambda pair: (-pair[1], pair[0]))
