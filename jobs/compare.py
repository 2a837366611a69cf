"""`spark-submit jobs/compare.py ARGS` does what `wenlei compare ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
