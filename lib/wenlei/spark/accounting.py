"""Accounting for every row: read = used + rejected, and the list of those rejected."""

from collections import Counter
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from wenlei.errors import InputError
from wenlei.spark.arrow import to_arrow

_MEASURES = {"read": "count(*)", "rejected": "count(reason)", "damaged": "count_if(damaged)"}
_MOST_LISTED_ON_DRIVER = 1_000_000


class Ledger:
    """The input's rows. The pass that uses them counts them, and `settle` checks its counts.

    `expected` is the number of rows that the input's files hold, where that is known.
    """

    def __init__(self, documents: DataFrame, expected: int | None) -> None:
        self.every_row = documents.drop("source")
        self.rejected = documents.where("reason is not null").drop("damaged")
        self._expected = expected
        self._observation = Observation()

    def observe_usable(self) -> DataFrame:
        """The usable rows, for one write. Cached on the way, they could be counted wrongly."""
        measures = (F.expr(measure).alias(name) for name, measure in _MEASURES.items())
        return self.every_row.observe(self._observation, *measures).where("reason is null")

    @property
    def observed(self) -> Counter[str]:
        return Counter({name: self._observation.get.get(name) or 0 for name in _MEASURES})

    def settle(self, counts: Counter[str], limit: float) -> dict[str, Any]:
        """The `rows` of the run record. Only rejected rows cost a second look."""
        read, rejected, damaged = (counts[name] for name in _MEASURES)
        if self._expected not in (None, read):
            raise InputError(
                f"The input's files hold {self._expected:,} rows, and Spark read {read:,}. Did "
                "they change during the run? If they have Chinese names, set LC_ALL=C.UTF-8 "
                "before spark-submit."
            )
        rows = {"read": read, "used": read - rejected, "rejected": rejected, "damaged": damaged}
        if not rejected:
            return {**rows, "reasons": {}}
        by_reason = self.rejected.persist().groupBy("reason")
        grouped = by_reason.agg(F.count("*").alias("rows"), F.min("source"))
        reasons = sorted(grouped.collect(), key=lambda row: (-row.rows, row.reason))
        if sum(row.rows for row in reasons) != rejected:
            raise InputError("The input changed during the run. Run again once it is complete.")
        if rejected / read > limit:
            reason, count, source = reasons[0]
            raise InputError(
                f"{rejected:,} of {read:,} rows cannot be used, which is over the limit of "
                f"{limit * 100:g}%: '{reason}' in {count:,}, as at {source}.\n"
                "Check the columns, or raise --max-rejected to list them in _rejected."
            )
        return {**rows, "reasons": {row.reason: row.rows for row in reasons}}

    def rejected_sources(self) -> pa.Table:
        """Where the rejected rows are and why, with nothing of what they hold."""
        return to_arrow(self.rejected.select("source", "reason").limit(_MOST_LISTED_ON_DRIVER))

    def close(self) -> None:
        self.rejected.unpersist()
