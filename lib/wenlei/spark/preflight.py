"""A quick look at a cluster's workers, before a long job finds out the slow way."""

from collections.abc import Callable, Sequence
from glob import glob
from typing import Any

from pyspark.sql import SparkSession

from wenlei import __version__
from wenlei.errors import InputError
from wenlei.spark.tuning import is_local
from wenlei.storage import Location

# wenlei first, then what it needs on workers and `--py-files` cannot bring.
_NEEDED = ("wenlei", "numba", "pyarrow", "pandas", "scipy", "jieba")
_MOST_TASKS = 256
_SHIP = (
    "Ship the environment that scripts/bundle builds, with `--archives env.tar.gz#env` and"
    " PYSPARK_PYTHON=./env/bin/python, or install wenlei on every worker."
)
# What Spark says when a worker's Python cannot run a task at all.
_NO_PYTHON = (
    "Cannot run program",
    "PYTHON_VERSION_MISMATCH",
    "No module named",
    "The bundle needs",
)


def check_workers(spark: SparkSession, local_paths: Sequence[str]) -> None:
    """Refuse a cluster whose workers lack this wenlei, or cannot see one of `local_paths`.

    URIs among the paths are passed over. For a path that is yet to be written, workers must see
    the nearest folder above it. One task runs per core, so late executors go unchecked.
    """
    context = spark.sparkContext
    if is_local(str(context.master)):
        return
    locations = [Location.of(path) for path in local_paths]
    paths = [_witness(each) for each in locations if each.is_local]
    tasks = min(context.defaultParallelism, _MOST_TASKS)
    try:
        reports = context.parallelize(range(tasks), tasks).map(_probe(_NEEDED, paths)).collect()
    except Exception as error:
        lines = [line for line in str(error).splitlines() if any(s in line for s in _NO_PYTHON)]
        if not lines:
            raise
        reason = lines[0][min(lines[0].find(s) for s in _NO_PYTHON if s in lines[0]) :]
        raise InputError(f"Python does not start on the workers: {reason}\n{_SHIP}") from None
    for report in reports:
        _judge(report)


def _witness(location: Location) -> str:
    """A path that exists here, and so must exist on a worker that shares `location`."""
    if not location.exists() and (matches := glob(location.path)):  # noqa: PTH207
        return matches[0]
    while not location.exists():
        location = location.parent
    return location.path


def _probe(modules: Sequence[str], paths: list[str]) -> Callable[[int], dict[str, Any]]:
    # A nested function is pickled by value, so it runs where wenlei is missing.
    def look(_: int) -> dict[str, Any]:
        import socket
        import sys
        from importlib import import_module, util
        from pathlib import Path

        missing = [name for name in modules if util.find_spec(name) is None]
        return {
            "worker": f"{socket.gethostname()} ({sys.executable})",
            "missing": missing,
            "version": None if missing else getattr(import_module("wenlei"), "__version__", "?"),
            "unseen": [path for path in paths if not Path(path).exists()],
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
        raise InputError(
            f"{worker} cannot see the local path {report['unseen'][0]}.\n"
            "Use a URI that all machines reach (hdfs://, s3a://), or mount the folder on each."
        )
