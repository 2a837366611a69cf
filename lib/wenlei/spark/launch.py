"""Starting Spark's JVM from plain Python: quickly, and with its output in a log file."""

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
from wenlei.jit.cache import cache_folder, cache_subfolder
from wenlei.spark import account
from wenlei.spark.class_archive import ClassArchive
from wenlei.spark.java import find_java
from wenlei.storage import sortable_name
from wenlei.storage.scratch import scratch_folder

_LOGS_KEPT = 20
_SECONDS_TO_END = 3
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
            self._archive = ClassArchive(cache_subfolder("classes"), java, home, scratch_folder())
        self.gateway = self._launch()
        self._class_path = self.gateway.jvm.System.getProperty("java.class.path")

    def prepare_next_start(self) -> None:
        if self._archive is not None:
            self._archive.refresh(self._class_path, [_COLLECTOR, "-Xmx1g"])

    def end(self) -> None:
        """End the JVM now, so that it writes nothing more into folders that are being removed."""
        _end(self.gateway.proc)

    def _launch(self) -> Any:
        needed = [f"-XX:ErrorFile={self.log.with_suffix('.crash.log')}", *_folder_options()]
        sharing = self._archive.options() if self._archive else []
        with suppress(PySparkRuntimeError):
            return self._launch_with([*needed, _COLLECTOR, *_MEMORY, *self._compiler, *sharing])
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
