"""Do once, as a bundle is built, what each executor would do in its first task.

That leaves machine code and dictionary tables in the bundle's cache, and bytecode for only the
modules that jobs import, which is a small part of the libraries.
"""

from importlib import import_module

import pyarrow as pa

from wenlei import Segmenter
from wenlei.settings import KINDS
from wenlei.text.features import Counter, Recipe

_IMPORTED_BY_JOBS = (
    "pandas",
    "pyarrow.parquet",
    "wenlei.cli",
    "wenlei.learn.training",
    "wenlei.model.classifier",
    "wenlei.report.page",
)


def main() -> None:
    for name in _IMPORTED_BY_JOBS:
        import_module(name)
    texts = pa.array(["蓝鲸云盘发布5G新功能", "客队在最后一分钟逆转"])
    segmenter = Segmenter()
    segmenter.cut_batch(texts)
    segmenter.tag_batch(texts)
    counter = Counter(Recipe(kinds=KINDS), seed=0)
    counter.add(pa.record_batch({"title": texts, "text": texts}))
    counter.result().counts.take()


if __name__ == "__main__":
    main()
