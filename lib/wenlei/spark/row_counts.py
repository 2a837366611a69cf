"""Counting rows inside the task that uses them.

The counts travel with the task's result, so they are exact however often Spark runs it. An
accumulator loses those of a task that fails after its output was cached.
"""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from wenlei.labels import canonical_labels


def usable_rows(batch: pa.RecordBatch, counts: Counter[str]) -> pa.RecordBatch:
    """The rows that have no `reason`. `counts` gains those read, rejected, damaged and titled."""
    counts["read"] += batch.num_rows
    if "reason" in batch.schema.names:
        rejected = batch.num_rows - batch["reason"].null_count
        counts.update(rejected=rejected, damaged=batch["damaged"].true_count)
        batch = batch.filter(batch["reason"].is_null()) if rejected else batch
    if "title" in batch.schema.names:
        counts["titled"] += pc.not_equal(batch["title"], "").true_count
    at = batch.schema.get_field_index("label")
    return batch.set_column(at, "label", canonical_labels(batch["label"]))
