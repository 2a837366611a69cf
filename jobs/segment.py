"""`spark-submit jobs/segment.py ARGS` does what `wenlei segment ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["segment", *sys.argv[1:]]))
