"""The parent of the Python workers in local mode: PySpark's own, with a head start.

Spark runs this as `python -m wenlei.spark.daemon`, and forks a worker from it for each core.
"""

import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

# Imported once here, and not once in every worker, including those that replace an ended one.
_SHARED = ("pyspark.worker", "pandas", "pyarrow.compute", "scipy.sparse", "numba")


def without_spark_archives(path: list[str]) -> list[str]:
    """`path` without Spark's zip files and jar, if the same pyspark is installed unpacked.

    Python caches no bytecode for a zip file, so it would compile pyspark at every start.
    """
    archives = [p for p in path if Path(p).match("python/lib/py*.zip") or p.endswith(".jar")]
    rest = [p for p in path if p not in archives]
    installed = PathFinder.find_spec("pyspark", rest)
    if installed is None or installed.origin is None:
        return path
    home = Path(installed.origin).parent.resolve()
    same = any(Path(each).resolve().is_relative_to(home) for each in archives)
    return rest if same else path


def _ending_quietly(worker: Callable[..., int]) -> Callable[..., int]:
    """Spark ends an idle worker by closing its socket, which is no cause for a traceback."""

    def run(*arguments: Any) -> int:
        try:
            return worker(*arguments)
        except ConnectionError:
            os._exit(1)

    return run


def main() -> None:
    sys.path[:] = without_spark_archives(sys.path)
    # macOS does not allow a fork once some system libraries are loaded.
    if sys.platform == "linux":
        gc.disable()
        for name in _SHARED:
            import_module(name)
        # A worker collects garbage after every task, and would walk all these modules each time.
        gc.freeze()
        gc.enable()
    daemon: Any = import_module("pyspark.daemon")
    daemon.worker = _ending_quietly(daemon.worker)
    daemon.manager()


if __name__ == "__main__":
    main()
