"""Documents a second from a loaded model: REPEAT KIND MODEL CORPUS."""

import json
import sys
from functools import partial
from pathlib import Path

from benchmarks.peers.classifiers import load
from benchmarks.peers.words import read
from benchmarks.probes.timing import median_seconds


def main(repeat: str, kind: str, model: str, corpus: str) -> None:
    table, texts = read(corpus)
    if kind == "wenlei":
        import wenlei

        bodies, titles = table["text"].to_pylist(), table["title"].to_pylist()
        seconds = median_seconds(partial(wenlei.load(model).predict, bodies, titles), int(repeat))
    else:
        seconds = median_seconds(partial(load(kind, Path(model)), texts), int(repeat))
    print(json.dumps({"speed": len(texts) / seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
