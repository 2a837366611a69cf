"""`spark-submit jobs/promote.py ARGS` does what `wenlei promote ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["promote", *sys.argv[1:]]))
