"""Starting Spark: tuned in local mode, and left to spark-submit everywhere else."""

import logging
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from wenlei import storage
from wenlei.spark import tuning
from wenlei.spark.launch import Jvm
from wenlei.storage.scratch import scratch_folder

_jvm: Jvm | None = None
# The context that `start` made, and how many calls of `start` have yet to `stop`.
_context: SparkContext | None = None
_users = 0


def start(name: str = "wenlei", brief: bool = False) -> SparkSession:
    """The running session, unchanged, or a new one. URIs go through its Hadoop from here on.

    `brief` says that there is little to read, and so tunes a new JVM for starting.
    """
    global _context, _users
    if SparkContext._active_spark_context is None:
        _context, _users = _new_context(name, brief), 0
    spark = SparkSession.builder.getOrCreate()
    if spark.sparkContext is _context:
        if _users == 0:
            _size_shuffles(spark)
        _users += 1
    storage.use_hadoop(spark._jvm, spark.sparkContext._jsc.hadoopConfiguration())
    return spark


def stop(spark: SparkSession) -> None:
    """Undo one `start`. A session that was running before it stays running."""
    global _context, _users
    if spark.sparkContext is not _context:
        return
    _users -= 1
    if _users > 0:
        return
    context, _context = spark.sparkContext, None
    storage.use_hadoop(None)
    # PySpark waits up to a second for this server's polling loop, and nothing depends on that.
    accumulators = context._accumulatorServer
    context._accumulatorServer = None  # type: ignore[assignment]
    spark.stop()
    if accumulators is not None:
        threading.Thread(target=accumulators.shutdown, daemon=True).start()
    if _jvm is not None:
        _jvm.prepare_next_start()


def log_file() -> Path | None:
    """Where Spark's own output goes. Under spark-submit, that is spark-submit's to say."""
    return _jvm.log if _jvm else None


def _new_context(name: str, brief: bool) -> SparkContext:
    _connect(brief)
    conf = SparkConf()
    local = tuning.is_local(conf.get("spark.master", "local[*]"))
    properties = tuning.anywhere() | (tuning.on_one_machine(scratch_folder()) if local else {})
    if _jvm is None:
        properties |= _quieten_submitted(conf, local)
    for key, value in properties.items():
        conf.setIfMissing(key, value)
    # Unless told a name, spark-submit gives the file's.
    if conf.get("spark.app.name", ".py").endswith((".py", "pyspark-shell")):
        conf.setAppName(name)
    _quieten_python()
    context = SparkContext(conf=conf)
    if local:
        if _jvm is not None or "PYSPARK_PYTHON" not in os.environ:
            context.pythonExec = sys.executable
        threading.Thread(target=_start_workers, args=[context], daemon=True).start()
    return context


def _connect(brief: bool) -> None:
    """Reach spark-submit's JVM, or launch our own."""
    global _jvm
    if SparkContext._gateway is None and "PYSPARK_GATEWAY_PORT" not in os.environ:
        _jvm = Jvm(brief)
    SparkContext._ensure_initialized(gateway=_jvm.gateway if _jvm else None)


def _quieten_submitted(conf: SparkConf, local: bool) -> dict[str, str]:
    """The JVM shares our terminal, so all that is left to do is to have it say less."""
    jvm = SparkContext._jvm
    assert jvm is not None and conf._jconf is not None
    if any(jvm.System.getProperty(f"{name}.configurationFile") for name in ("log4j", "log4j2")):
        return {}
    # A failed task ends in an exception that we report; a lost executor is worth a line.
    level = conf.get("spark.log.level", "OFF" if local else "ERROR")
    conf._jconf.log()  # Spark sets its own level when it first asks for a logger.
    log4j = jvm.org.apache.logging.log4j
    log4j.core.config.Configurator.setRootLevel(log4j.Level.toLevel(level))
    return {"spark.executorEnv.PYTHONWARNINGS": "ignore"} if local else {}


def _quieten_python() -> None:
    """PySpark prints, as JSON with a stack trace, errors that it then raises anyway."""
    with suppress(ImportError):  # Spark 3.5 does not.
        from pyspark.logger import PySparkLogger

        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)


def _start_workers(context: SparkContext) -> None:
    """Have Python's workers import their libraries while the JVM plans the first query."""
    with suppress(Exception):  # The first real job will report what is wrong.
        context.parallelize([0], 1).foreach(lambda _: None)


def _size_shuffles(spark: SparkSession) -> None:
    context, key = spark.sparkContext, "spark.sql.shuffle.partitions"
    conf, master = context.getConf(), str(context.master)
    grows = conf.get("spark.dynamicAllocation.enabled", "false").lower() == "true"
    if not conf.contains(key) and not grows:
        spark.conf.set(key, tuning.shuffle_partitions(master, context.defaultParallelism))
