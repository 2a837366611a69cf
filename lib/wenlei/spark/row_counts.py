"""Counting rows inside the task that uses them.

The counts travel with the task's result, so they are exact however often Spark runs it. An
accumulator loses those of a task that fails after its output was cached.
"""

from collections import Counter

import pyarrow as pa


def usable_rows(batch: pa.RecordBatch, counts: Counter[str]) -> pa.RecordBatch:
    """The rows that have no `reason`. All are added to `counts`: read, rejected and damaged."""
    counts["read"] += batch.num_rows
    if "reason" not in batch.schema.names:
        return batch
    rejected = batch.num_rows - batch["reason"].null_count
    counts.update(rejected=rejected, damaged=batch["damaged"].true_count)
    return batch.filter(batch["reason"].is_null()) if rejected else batch
