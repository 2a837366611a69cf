"""`spark-submit jobs/cluster.py ARGS` does what `wenlei cluster ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["cluster", *sys.argv[1:]]))
