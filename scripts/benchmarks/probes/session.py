"""Many wenlei commands on one Spark session: OUTPUT COMMANDS, the latter as a JSON list."""

import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks.measurements import OUTPUT
from wenlei import cli
from wenlei.spark import session


def main(output: str, commands: str) -> None:
    Path(output).mkdir()
    spark, runs = session.start(), []
    with redirect_stdout(sys.stderr):
        for command in json.loads(commands):
            started = time.perf_counter()
            record = cli.run([str(word).replace(OUTPUT, output) for word in command])
            runs.append({"seconds": time.perf_counter() - started, "record": record})
            spark.catalog.clearCache()
    session.stop(spark)
    print(json.dumps({"runs": runs}, default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
