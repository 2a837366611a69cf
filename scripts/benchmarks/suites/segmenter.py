"""The segmenter and the tagger on one core."""

from collections.abc import Iterator
from functools import partial

from benchmarks.contestants import Bench
from benchmarks.rows import Line, Row, faster

_HEADLINES = {"thucnews-titles": "headlines"}
_TEXTS = {
    "thucnews-test": "news",
    "fudan-test": "Fudan papers",
    **_HEADLINES,
    "mixed": "English and Chinese (synthetic)",
}


def _speeds(
    ours: str, peer: str, target: float, megabytes: float, texts: dict[str, str], bench: Bench
) -> Iterator[Line]:
    corpora = [bench.corpora.table(name) for name in texts]
    speeds = (
        bench.probe("segmenting", method, megabytes, *corpora, name=f"{method}-{megabytes}")
        for method in (ours, peer)
    )
    for text, our, their in zip(texts.values(), *(each["speeds"] for each in speeds), strict=True):
        shown = f"{our:.1f} MB/s", f"`{peer}`: {their:.2f} MB/s"
        yield faster(f"`{ours}`, {text}", *shown, our / their, target)


ROWS = {
    "cut-batch": Row(partial(_speeds, "cut_batch", "rjieba.cut", 4, 5, _TEXTS)),
    "tag-batch": Row(partial(_speeds, "tag_batch", "rjieba.tag", 1.5, 5, _TEXTS)),
    "cut-headline": Row(partial(_speeds, "cut", "jieba.lcut", 5, 0.3, _HEADLINES)),
    "tag-posseg": Row(partial(_speeds, "tag_batch", "jieba.posseg", 100, 0.1, _TEXTS)),
}
