"""Starting Spark's JVM from plain Python, with its output in a log file."""

import os
import shlex
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark import SparkConf
from pyspark.errors import PySparkRuntimeError
from pyspark.find_spark_home import _find_spark_home
from pyspark.java_gateway import launch_gateway

from wenlei.errors import InputError
from wenlei.jit.cache import cache_folder
from wenlei.spark import account
from wenlei.spark.java import check_java
from wenlei.storage import sortable_name
from wenlei.storage.scratch import scratch_folder

_LOGS_KEPT = 20
_SECONDS_TO_END = 3
# For throughput. Most of what the JVM allocates is gone at once, so the young generation is small.
# Room for Spark's classes spares the full collections that loading them sets off.
_TUNING = ["-XX:+UseParallelGC", "-Xmn300m", "-XX:MetaspaceSize=256m", "-XX:GCTimeRatio=9"]
_TUNING += ["-XX:+UseTransparentHugePages"] * (sys.platform == "linux")
# The C2 compiler's thresholds are ten to twenty times the usual. It then skips the code
# that only plans queries, and still reaches a loop over rows within a second.
_TUNING += [
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=400000",
]


class Jvm:
    """A JVM of our own. It ends when this process does."""

    def __init__(self) -> None:
        check_java()
        _set_environment()
        self.log = _new_log()
        self.gateway = self._launch()

    def end(self) -> None:
        """End the JVM now, so that it writes nothing more into folders that are being removed."""
        _end(self.gateway.proc)

    def _launch(self) -> Any:
        needed = [f"-XX:ErrorFile={self.log.with_suffix('.crash.log')}", *_folder_options()]
        with suppress(PySparkRuntimeError):
            return self._launch_with([*needed, *_TUNING])
        # Ours may clash with a user's options or another make of JVM, and are only for speed.
        try:
            return self._launch_with(needed)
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
        except KeyboardInterrupt as interrupt:
            if starting := _process_in(interrupt):
                _end(starting)
            raise
        finally:
            os.environ["SPARK_SUBMIT_OPTS"] = theirs


def scratch_suits_spark() -> bool:
    """Spark splits the path at commas, and the JVM loads native libraries that it unpacks there."""
    folder = scratch_folder()
    forbids_programs = sys.platform == "linux" and os.statvfs(folder).f_flag & os.ST_NOEXEC
    return "," not in str(folder) and not forbids_programs


def _folder_options() -> list[str]:
    # Spark keeps its blocks and broadcasts here, unless `spark.local.dir` names another place.
    options = [f"-Djava.io.tmpdir={scratch_folder()}"] if scratch_suits_spark() else []
    if account.is_nameless():
        # Java would take "?" for both, and Ivy refuses a home that is not an absolute path.
        home = Path(os.environ.get("HOME", ""))
        home = home if home.is_absolute() and os.access(home, os.W_OK) else scratch_folder()
        options += [f"-Duser.home={home}", f"-Duser.name={account.stand_in_name()}"]
    return options


def _process_in(interrupt: BaseException) -> subprocess.Popen[bytes] | None:
    """The JVM that PySpark was waiting for. Unless it is found, it ends a few seconds later."""
    frames = (frame for frame, _ in traceback.walk_tb(interrupt.__traceback__))
    values = (value for frame in frames for value in frame.f_locals.values())
    return next((each for each in values if isinstance(each, subprocess.Popen) and each.pid), None)


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _set_environment() -> None:
    # In any other locale the JVM may skip files with Chinese names, and say nothing.
    os.environ["LC_ALL"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    # Spark's script would start another Python to find this out.
    os.environ.setdefault("SPARK_HOME", _find_spark_home())
    if account.is_nameless():
        # Spark's launcher would ask Hadoop for the name before we can log in there.
        os.environ.setdefault("SPARK_USER", account.stand_in_name())
    if "--master" not in os.environ.get("PYSPARK_SUBMIT_ARGS", ""):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")


def _new_log() -> Path:
    folder = cache_folder() / "logs"
    # A message may name the log, so it has to outlast the scratch folder.
    if not folder.is_relative_to(scratch_folder()):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            for old in sorted(folder.glob("spark-*.log"))[: 1 - _LOGS_KEPT]:
                old.unlink(missing_ok=True)
            log = folder / f"spark-{sortable_name()}.log"
            log.touch(mode=0o600)  # An error may quote a document.
            return log
    descriptor, name = tempfile.mkstemp(prefix="wenlei-spark-", suffix=".log")
    os.close(descriptor)
    return Path(name)
