"""`spark-submit jobs/evaluate.py ARGS` does what `wenlei evaluate ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
