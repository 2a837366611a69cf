"""Listing the rows that were rejected. That takes a second pass, which most inputs never need."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from wenlei.corpus.staging import kept_names
from wenlei.steps.engine import OutputTable, Rows
from wenlei.storage import Location

_COLUMNS = ("id", "label", "title", "text", "source", "reason")
_MAX_SOURCES = 1_000_000


def write_rejected(rows: Rows, keep: Sequence[str], folder: Location) -> int:
    """Write the rejected rows with all that they hold, and return their number."""
    kept = {f"keep_{name}": own for name, own in zip(keep, kept_names(keep), strict=True)}
    fields = [(name, pa.string()) for name in _COLUMNS]
    fields += [(name, rows.schema.field(own).type) for name, own in kept.items()]
    return rows.write(_rejected, table=OutputTable(folder, pa.schema(fields), kept))


def rejected_sources(rows: Rows) -> pa.Table:
    """Where the rejected rows are and why, with nothing of what they hold."""
    return rows.aggregate(_Sources.of).table.sort_by("source")


def _rejected(batch: pa.RecordBatch) -> tuple[pa.RecordBatch, int]:
    rejected = batch.filter(batch["reason"].is_valid())
    return rejected, len(rejected)


@dataclass(frozen=True)
class _Sources:
    table: pa.Table

    @staticmethod
    def of(batch: pa.RecordBatch) -> "_Sources":
        return _Sources(pa.table(_rejected(batch.select(["source", "reason"]))[0]))

    def __add__(self, other: "_Sources") -> "_Sources":
        both = pa.concat_tables([self.table, other.table]).slice(0, _MAX_SOURCES)
        return _Sources(both.combine_chunks())
