"""`spark-submit jobs/keywords.py ARGS` does what `wenlei keywords ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["keywords", *sys.argv[1:]]))
