"""Starting Spark: tuned in local mode, and left to spark-submit everywhere else."""

import os
import sys

from pyspark.sql import SparkSession

from wenlei import storage


def start(name: str = "wenlei") -> SparkSession:
    """The running session, or a new one."""
    os.environ["LC_ALL"] = "C.UTF-8"
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    builder = SparkSession.builder.appName(name).config(
        map={
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.driver.memory": "2g",
        }
    )
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    storage.use_hadoop(spark._jvm, spark.sparkContext._jsc.hadoopConfiguration())
    return spark


def stop(spark: SparkSession) -> None:
    """End a session that `start` made."""
    storage.use_hadoop(None)
    spark.stop()
