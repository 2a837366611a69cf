"""Accounting for every row, within the pass that uses them."""

from typing import Any

from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from wenlei.errors import InputError
from wenlei.storage import Location

_MEASURES = {"read": "count(*)", "rejected": "count(reason)", "damaged": "count_if(damaged)"}


class Ledger:
    """Counts rows as the first action reads them. Only rejected ones cost a second look."""

    def __init__(self, documents: DataFrame) -> None:
        self._observation = Observation()
        self._rejected = documents.where("reason is not null").drop("damaged")
        measures = (F.expr(measure).alias(name) for name, measure in _MEASURES.items())
        observed = documents.observe(self._observation, *measures)
        self.usable = observed.where("reason is null").drop("source", "reason", "damaged")
        # Rejected rows too, with a `rejection` and no text.
        self.every_row = (
            observed.withColumns(
                {x: F.expr(f"if(reason is null, {x}, null)") for x in ("title", "text")}
            )
            .withColumnRenamed("reason", "rejection")
            .drop("source", "damaged")
        )

    def settle(self, limit: float, folder: Location | None) -> dict[str, Any]:
        """The `rows` of the run record."""
        read, rejected, damaged = (self._observation.get.get(name) or 0 for name in _MEASURES)
        rows = {"read": read, "used": read - rejected, "rejected": rejected, "damaged": damaged}
        if not rejected:
            return {**rows, "reasons": {}}
        listing = self._rejected.persist()
        try:
            grouped = listing.groupBy("reason").agg(F.count("*").alias("rows"), F.min("source"))
            reasons = sorted(grouped.collect(), key=lambda row: (-row.rows, row.reason))
            if rejected / read > limit:
                reason, count, source = reasons[0]
                raise InputError(
                    f"{rejected:,} of {read:,} rows cannot be used, which is over the limit of "
                    f"{limit * 100:g}%: '{reason}' in {count:,}, as at {source}.\n"
                    "Check the columns, or raise --max-rejected to list them in _rejected."
                )
            if folder is not None:
                listing.write.parquet(folder.uri)
        finally:
            listing.unpersist()
        return {**rows, "reasons": {row.reason: row.rows for row in reasons}}
