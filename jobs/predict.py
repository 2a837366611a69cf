"""`spark-submit jobs/predict.py ARGS` does what `wenlei predict ARGS` does."""

import sys

from wenlei.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
