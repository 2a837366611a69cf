"""Check the segmenter against jieba on whole corpora, and the tagger on a sample of them.

    python scripts/benchmarks/exactness.py CORPORA

Each folder in CORPORA is one corpus. Speeds are in processor time. Exits 1 on any difference.
"""

import argparse
import csv
import io
import logging
import random
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jieba
import jieba.posseg
import pyarrow as pa
import pyarrow.parquet as pq

from wenlei import Segmenter
from wenlei.text.decoding import to_text

BATCH_ROWS = 500


@dataclass
class Comparison:
    """One of our batch methods beside its oracle, and the totals so far."""

    name: str
    ours: Callable[[pa.Array], pa.Array]
    oracle: Callable[[str], list[Any]]
    documents: int = 0
    different: int = 0
    megabytes: float = 0.0
    our_seconds: float = 0.0
    oracle_seconds: float = 0.0

    def add(self, texts: list[str]) -> None:
        self.ours(pa.array(["预热"]))  # Neither side's loading is timed.
        self.oracle("预热")
        for start in range(0, len(texts), BATCH_ROWS):
            self._add_batch(texts[start : start + BATCH_ROWS])

    def _add_batch(self, texts: list[str]) -> None:
        strings = pa.array(texts)
        started = time.process_time()
        results = self.ours(strings)
        between = time.process_time()
        expected = [self.oracle(text) for text in texts]
        self.oracle_seconds += time.process_time() - between
        self.our_seconds += between - started
        self.documents += len(texts)
        self.megabytes += sum(len(text.encode()) for text in texts) / 1e6
        self.different += sum(a != b for a, b in zip(results.to_pylist(), expected, strict=True))

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.different} of {self.documents:,} documents differ "
            f"({self.megabytes:.1f} MB); wenlei {self.megabytes / self.our_seconds:.1f} MB/s, "
            f"jieba {self.megabytes / self.oracle_seconds:.2f} MB/s, "
            f"{self.oracle_seconds / self.our_seconds:.0f}x"
        )


def documents_in(path: Path) -> Iterator[str]:
    """A file's documents, each with its title. Of a row's fields, the text is the longest."""
    if path.suffix == ".parquet":
        for row in pq.read_table(path).to_pylist():
            yield "\n".join(filter(None, [row.get("title"), row["text"]]))
    elif ".tar" in path.suffixes:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                if file := archive.extractfile(member):
                    yield to_text(file.read())
    elif path.suffix in (".csv", ".txt"):
        lines = io.StringIO(to_text(path.read_bytes()), newline="")
        if path.suffix == ".csv":
            rows = list(csv.reader(lines))[1:]
        else:
            rows = [line.rstrip("\r\n").split("\t") for line in lines]
        yield from (max(row, key=len) for row in rows if len(row) > 1)


def posseg_rows(text: str) -> list[dict[str, str]]:
    return [{"word": word, "tag": tag} for word, tag in jieba.posseg.cut(text)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--sample", type=int, default=3000, help="documents to tag, in all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folders = sorted(path for path in options.corpora.glob("*") if path.is_dir())
    if not folders:
        parser.error(f"{options.corpora} holds no corpus folders")

    jieba.setLogLevel(logging.WARNING)
    segmenter, rng = Segmenter(), random.Random(options.seed)
    tags, different = Comparison("tags", segmenter.tag_batch, posseg_rows), 0
    for folder in folders:
        texts = [text for path in sorted(folder.rglob("*")) for text in documents_in(path)]
        if not texts:
            parser.error(f"{folder} holds no documents")
        tokens = Comparison(f"tokens, {folder.name}", segmenter.cut_batch, jieba.lcut)
        tokens.add(texts)
        print(tokens, flush=True)
        different += tokens.different
        tags.add(rng.sample(texts, min(len(texts), -(-options.sample // len(folders)))))
    print(tags)
    return 1 if different or tags.different else 0


if __name__ == "__main__":
    sys.exit(main())
