"""Small tables from Spark to the driver, as Arrow, on Spark 3.5 and 4 alike."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema


def to_arrow(frame: DataFrame) -> pa.Table:
    """Collect `frame`, which must be of a size that the driver can hold."""
    if hasattr(frame, "toArrow"):
        return frame.toArrow()
    batches = frame._collect_as_arrow()  # type: ignore[operator]
    return (
        pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()
    )
