"""A quick look at a cluster's workers, before a long job finds out the slow way."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from glob import glob
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from wenlei import __version__
from wenlei.errors import InputError
from wenlei.spark.conf import is_local
from wenlei.storage import Location
from wenlei.storage.scratch import remove_with_scratch

Probe = Callable[[int], dict[str, Any]]

# All that workers import. Those after jieba hold machine code, which `--py-files` cannot bring.
_NEEDED: tuple[str, ...] = ("wenlei", "platformdirs", "jieba")
_NEEDED += ("numpy", "numba", "pyarrow", "pandas", "scipy", "opencc", "resiliparse.parse.html")
_MAX_TASKS = 256
# How long to wait for one more executor: when more were asked for, and when their number is open.
_SECONDS_FOR_PROMISED, _SECONDS_FOR_OTHERS = 15, 3
_SHIP = (
    "Ship the environment that scripts/bundle builds, with `--archives env.tar.gz#env` and"
    " PYSPARK_PYTHON=./env/bin/python, or install wenlei on every worker."
)
_SHARE = "Use a URI that all machines reach (hdfs://, s3a://), or mount the folder on each."
# What Spark says when a worker's Python cannot run a task at all.
_NO_PYTHON = (
    "Cannot run program",
    "PYTHON_VERSION_MISMATCH",
    "No module named",
    "The bundle needs",
)


def check_workers(
    spark: SparkSession, local_paths: Sequence[str], written: str | None = None
) -> None:
    """Refuse a cluster whose workers lack this wenlei, or do not share the driver's folders.

    It raises `InputError` with what to ship or change. In local mode it does nothing.

    Parameters
    ----------
    spark : SparkSession
    local_paths : sequence of str
        Paths that every worker must see. URIs are passed over.
    written : str, optional
        A folder that the workers will write in, which need not exist yet. They must find a file
        that the driver has just put in it, or in the nearest folder above it.

    Examples
    --------
    >>> check_workers(spark, ["models/news"], written="predictions")
    """
    context = spark.sparkContext
    if is_local(str(context.master)):
        return
    locations = [Location.of(path) for path in local_paths]
    paths = [_existing_path(each) for each in locations if each.is_local]
    with ExitStack() as stack:
        token = None
        if written and Location.of(written).is_local:
            token = stack.enter_context(_token_in(Location.of(written)))
        # Late executors are awaited only when writing to a local path: an unshared folder loses
        # rows in silence, whereas any other fault raises.
        for executors in _executor_counts(context) if token else [_executors(context)]:
            for report in _ask_workers(context, executors, _probe(_NEEDED, paths, token)):
                _judge(report)


@contextmanager
def _token_in(folder: Location) -> Iterator[str]:
    """A file with a new name, which a worker sees only if it has the very same folder."""
    while not folder.exists():
        folder = folder.parent
    token = Path(folder.path, f".wenlei-{os.urandom(8).hex()}.token")
    remove_with_scratch(token)
    try:
        token.touch()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
    try:
        yield str(token)
    finally:
        token.unlink(missing_ok=True)


def _executor_counts(context: SparkContext) -> Iterator[int]:
    """The number of executors: now, and each time it changes until no more are expected."""
    asked_for = _executors_asked_for(context)
    patience = _SECONDS_FOR_PROMISED if asked_for else _SECONDS_FOR_OTHERS
    checked, deadline = None, 0.0
    while True:
        if (present := _executors(context)) != checked:
            yield present
            checked, deadline = present, time.monotonic() + patience
        elif (asked_for and present >= asked_for) or time.monotonic() > deadline:
            return
        else:
            time.sleep(0.1)


def _executors(context: SparkContext) -> int:
    # The driver is listed too.
    return len(context._jsc.sc().statusTracker().getExecutorInfos()) - 1


def _executors_asked_for(context: SparkContext) -> int | None:
    conf = context.getConf()
    if conf.get("spark.dynamicAllocation.enabled", "false").lower() == "true":
        return None
    if not str(context.master).startswith("spark://"):
        return int(conf.get("spark.executor.instances", "0")) or None
    cores, each = conf.get("spark.cores.max", None), conf.get("spark.executor.cores", None)
    return int(cores) // int(each) if cores and each else None


def _ask_workers(context: SparkContext, executors: int, probe: Probe) -> list[dict[str, Any]]:
    # Spark deals tasks out to idle executors in turn, so each executor gets at least one.
    tasks = max(min(context.defaultParallelism, _MAX_TASKS), executors)
    try:
        return context.parallelize(range(tasks), tasks).map(probe).collect()
    except Exception as error:
        lines = [line for line in str(error).splitlines() if any(s in line for s in _NO_PYTHON)]
        if not lines:
            raise
        reason = lines[0][min(lines[0].find(s) for s in _NO_PYTHON if s in lines[0]) :]
        raise InputError(f"Python does not start on the workers: {reason}\n{_SHIP}") from None


def _existing_path(location: Location) -> str:
    """A path that exists here, and so must exist on a worker that shares `location`."""
    if not location.exists() and (matches := glob(location.path)):  # noqa: PTH207
        return matches[0]
    while not location.exists():
        location = location.parent
    return location.path


def _probe(modules: Sequence[str], paths: list[str], token: str | None) -> Probe:
    # A nested function is pickled by value, so it runs where wenlei is missing.
    def look(_: int) -> dict[str, Any]:
        import socket
        import sys
        from importlib import import_module, util
        from pathlib import Path

        def is_usable(name: str) -> bool:
            try:
                # Only jieba's data is read. Machine code in a zip is found, but does not load.
                return bool(util.find_spec(name) if name == "jieba" else import_module(name))
            except (ImportError, OSError):
                return False

        missing = [name.partition(".")[0] for name in modules if not is_usable(name)]
        return {
            "worker": f"{socket.gethostname()} ({sys.executable})",
            "missing": missing,
            "version": None if missing else getattr(import_module("wenlei"), "__version__", "?"),
            "unseen": [path for path in paths if not Path(path).exists()],
            "unshared": str(Path(token).parent) if token and not Path(token).exists() else None,
        }

    return look


def _judge(report: dict[str, Any]) -> None:
    worker = f"The worker on {report['worker']}"
    if report["missing"]:
        raise InputError(f"{worker} lacks {', '.join(report['missing'])}.\n{_SHIP}")
    ours, theirs = __version__, report["version"]
    if ours != theirs:
        raise InputError(f"{worker} has wenlei {theirs}, and the driver has {ours}.\n{_SHIP}")
    if report["unseen"]:
        raise InputError(f"{worker} cannot see the local path {report['unseen'][0]}.\n{_SHARE}")
    if report["unshared"]:
        raise InputError(
            f"{worker} does not share the folder {report['unshared']} with the driver, so the rows "
            f"that it wrote there would be lost.\n{_SHARE}"
        )
