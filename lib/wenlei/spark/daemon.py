"""The parent of the Python workers, in local mode and on clusters that ask for it.

Spark runs this as `python -m wenlei.spark.daemon`, and forks a worker from it for each core. The
name is public, since `conf/spark-defaults.conf` gives it as `spark.python.daemon.module`.
"""

import gc
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

# Imported once here, and not once in every worker, including those that replace an ended one.
_SHARED = ("pyspark.worker", "pandas", "pyarrow.compute", "scipy.sparse", "numba")


def _without_spark_archives(path: list[str]) -> list[str]:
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


def main() -> None:
    sys.path[:] = _without_spark_archives(sys.path)
    # macOS does not allow a fork once some system libraries are loaded.
    if sys.platform == "linux":
        gc.disable()
        for name in _SHARED:
            import_module(name)
        # A worker collects garbage after every task, and would walk all these modules each time.
        gc.freeze()
        gc.enable()
    import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
