"""Small tables between the driver and Spark, as Arrow, on Spark 3.5 and 4 alike."""

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema


def to_arrow(frame: DataFrame) -> pa.Table:
    """Collect `frame`, which must be of a size that the driver can hold."""
    if hasattr(frame, "toArrow"):
        return frame.toArrow()
    batches = frame._collect_as_arrow()  # type: ignore[operator]
    return (
        pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()
    )


def from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    """`table` as a DataFrame, with no Python object per row and no Python worker."""
    if hasattr(DataFrame, "toArrow"):
        return spark.createDataFrame(table)
    return _from_batches(spark, table)


def _from_batches(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Spark 3.5 takes Arrow only by way of pandas, which loses nulls: hand it the batches."""
    from pyspark.sql.pandas.serializers import ArrowStreamSerializer

    schema = from_arrow_schema(table.schema)
    if table.num_rows == 0:
        return (
            spark.range(0)
            .selectExpr(*(f"cast(null as {f.dataType.simpleString()})" for f in schema))
            .toDF(*schema.names)
        )
    batches = table.cast(to_arrow_schema(schema)).to_batches(max_chunksize=10_000)
    jvm = spark._jvm
    assert jvm is not None
    sent = spark.sparkContext._serialize_to_jvm(
        batches,
        ArrowStreamSerializer(),
        jvm.PythonSQLUtils.readArrowStreamFromFile,
        jvm.ArrowIteratorServer,
    )
    made = jvm.PythonSQLUtils.toDataFrame(sent, schema.json(), spark._jsparkSession)
    return DataFrame(made, spark)
