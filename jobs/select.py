"""`spark-submit jobs/select.py ARGS` does what `wenlei select ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["select", *sys.argv[1:]]))
