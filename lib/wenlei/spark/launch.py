"""Starting Spark's JVM from plain Python: quickly, and with its output in a log file."""

import os
import shlex
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark import SparkConf
from pyspark.errors import PySparkRuntimeError
from pyspark.find_spark_home import _find_spark_home
from pyspark.java_gateway import launch_gateway

from wenlei.errors import InputError
from wenlei.spark.class_archive import ClassArchive
from wenlei.spark.java import find_java
from wenlei.storage import sortable_name
from wenlei.storage.scratch import scratch_folder
from wenlei.text.cache import cache_folder

_LOGS_KEPT = 20
_COLLECTOR = "-XX:+UseParallelGC"
# Most of what the JVM allocates is gone at once. A small young generation keeps that in few,
# large pages, and room for Spark's classes spares the full collections that loading them sets off.
_MEMORY = ["-Xmn300m", "-XX:MetaspaceSize=256m"]
# By default the heap grows to its limit rather than spend over 1% of the time on collections.
_MEMORY += ["-XX:GCTimeRatio=9"]
_MEMORY += ["-XX:+UseTransparentHugePages"] * (sys.platform == "linux")
# The optimising compiler waits for ten to twenty times the usual heat. It then skips the code
# that only plans queries, and still reaches a loop over rows within a second.
_COMPILER = [
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=400000",
]
# In a job of under a minute it never earns back the core that it takes.
_QUICK_COMPILER_ONLY = ["-XX:TieredStopAtLevel=1"]


class Jvm:
    """A JVM of our own. It ends when this process does."""

    def __init__(self, brief: bool = False) -> None:
        self._compiler = _QUICK_COMPILER_ONLY if brief else _COMPILER
        java = find_java()
        _set_environment()
        self.log = _new_log()
        self._archive = None
        # With the archive, Java 17 crashes under the flight recorder.
        options = (os.environ.get(name, "") for name in ("SPARK_SUBMIT_OPTS", "JAVA_TOOL_OPTIONS"))
        wanted = os.environ.get("WENLEI_CLASS_ARCHIVE") != "0" and "Flight" not in "".join(options)
        if os.name == "posix" and wanted:
            home = Path(os.environ["SPARK_HOME"])
            self._archive = ClassArchive(cache_folder() / "classes", java, home, scratch_folder())
        self.gateway = self._launch()
        self._class_path = self.gateway.jvm.System.getProperty("java.class.path")

    def prepare_next_start(self) -> None:
        if self._archive is not None:
            self._archive.refresh(self._class_path, [_COLLECTOR, "-Xmx1g"])

    def _launch(self) -> Any:
        crash_report = f"-XX:ErrorFile={self.log.with_suffix('.crash.log')}"
        sharing = self._archive.options() if self._archive else []
        with suppress(PySparkRuntimeError):
            return self._launch_with(
                [crash_report, _COLLECTOR, *_MEMORY, *self._compiler, *sharing]
            )
        # Ours may clash with a user's options or another make of JVM, and are only for speed.
        try:
            return self._launch_with([crash_report])
        except PySparkRuntimeError:
            said = self.log.read_text(errors="replace").strip().splitlines() or ["no message"]
            cause = next((s for s in said if "Invalid" in s or "Exception" in s), said[-1])
            raise InputError(f"Spark did not start: {cause}\nIts log is {self.log}.") from None

    def _launch_with(self, options: list[str]) -> Any:
        theirs = os.environ.get("SPARK_SUBMIT_OPTS", "")
        os.environ["SPARK_SUBMIT_OPTS"] = f"{shlex.join(options)} {theirs}"
        heap = os.environ.get("SPARK_DRIVER_MEMORY") or "2g"
        conf = SparkConf(loadDefaults=False).setMaster("local[*]").set("spark.driver.memory", heap)
        try:
            with self.log.open("ab") as log:
                return launch_gateway(conf, {"stdout": log, "stderr": log})
        finally:
            os.environ["SPARK_SUBMIT_OPTS"] = theirs


def _set_environment() -> None:
    # In any other locale the JVM may skip files with Chinese names, and say nothing.
    os.environ["LC_ALL"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    # Spark's script would start another Python to find this out.
    os.environ.setdefault("SPARK_HOME", _find_spark_home())
    if "--master" not in os.environ.get("PYSPARK_SUBMIT_ARGS", ""):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")


def _new_log() -> Path:
    folder = cache_folder() / "logs"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for old in sorted(folder.glob("spark-*.log"))[: 1 - _LOGS_KEPT]:
            old.unlink(missing_ok=True)
        log = folder / f"spark-{sortable_name()}.log"
        log.touch(mode=0o600)  # An error may quote a document.
    except OSError:
        descriptor, name = tempfile.mkstemp(prefix="wenlei-spark-", suffix=".log")
        os.close(descriptor)
        return Path(name)
    return log
