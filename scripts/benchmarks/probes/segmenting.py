"""MB/s of one way to segment, on each corpus: REPEAT METHOD MEGABYTES CORPUS..."""

import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.peers.words import read, tag_lists, token_lists
from benchmarks.probes.timing import median_seconds

_BATCH_ROWS = 1000


def _method(name: str) -> Callable[[Any], object]:
    if name.startswith("rjieba"):
        return {"rjieba.cut": token_lists, "rjieba.tag": tag_lists}[name]
    if name.startswith("jieba"):
        import jieba.posseg

        return {"jieba.lcut": jieba.lcut, "jieba.posseg": jieba.posseg.lcut}[name]
    from wenlei import Segmenter

    return getattr(Segmenter(), name)


def _sample(corpus: str, megabytes: float) -> list[str]:
    _, texts = read(corpus)
    shuffled = [texts[row] for row in np.random.default_rng(0).permutation(len(texts))]
    sizes = np.cumsum([len(text.encode()) for text in shuffled])
    return shuffled[: np.searchsorted(sizes, megabytes * 1e6) + 1]


def _inputs(name: str, texts: list[str]) -> list[Any]:
    """Each method gets its input in the form that it takes, made before the clock starts."""
    batches = [texts[at : at + _BATCH_ROWS] for at in range(0, len(texts), _BATCH_ROWS)]
    if name.endswith("_batch"):
        return [pa.array(batch) for batch in batches]
    return batches if name.startswith("rjieba") else texts


def _call_on_each(method: Callable[[Any], object], inputs: list[Any]) -> None:
    for each in inputs:
        method(each)


def main(repeat: str, name: str, megabytes: str, *corpora: str) -> None:
    method, speeds = _method(name), []
    for corpus in corpora:
        texts = _sample(corpus, float(megabytes))
        seconds = median_seconds(partial(_call_on_each, method, _inputs(name, texts)), int(repeat))
        speeds.append(sum(len(text.encode()) for text in texts) / 1e6 / seconds)
    print(json.dumps({"speeds": speeds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
