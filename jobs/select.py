"""`spark-submit jobs/select.py ARGS` does what `wenlei select ARGS` does."""

import sys

if __name__ == "__main__":
    from wenlei.cli import main

    sys.exit(main(["select", *sys.argv[1:]]))
elif __name__ == "select":
    # Python puts a job's folder first on the path, where this file hides the standard library's
    # `select` from every job. Step aside, and import that one in its place.
    from pathlib import Path

    sys.path[:] = [p for p in sys.path if Path(p).resolve() != Path(__file__).parent.resolve()]
    del sys.modules["select"]
    __import__("select")
