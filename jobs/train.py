"""`spark-submit jobs/train.py ARGS` does what `wenlei train ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
