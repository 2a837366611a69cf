"""Corpora by name. A derived one is made in the work folder when it is first asked for."""

import csv
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import synthetic
from benchmarks.sources import FILES, SOURCES, read_source

XIN_CLASSES = ("财经", "彩票", "教育", "科技", "社会", "体育")
SMALL_ROWS = 500
# As THUCNews has them, so that every Spark contestant has work for each core.
_FILES_PER_TABLE = 4


class Corpora:
    def __init__(self, source: Path, folder: Path, limit: int | None) -> None:
        self.source, self.folder, self.limit = source, folder, limit
        tables: dict[str, Callable[[], Iterable[pa.Table]]] = {
            **{
                name + part: partial(self._public, name + part)
                for name in SOURCES
                for part in ("", "-test")
            },
            "small": lambda: [_sample(self.read("thucnews"), SMALL_ROWS)],
            "six": lambda: [self._six("thucnews")],
            "six-test": lambda: [self._six("thucnews-test")],
            "six-unlabelled": lambda: [self.read("six").drop_columns("label")],
            "mixed": lambda: [synthetic.mixed_with_english(self.read("thucnews-test"))],
            "4x": lambda: synthetic.enlarged(self.read("thucnews"), 4),
            "10x": lambda: synthetic.enlarged(self.read("thucnews"), 10),
            "many-terms": self._many_terms,
            "120-classes": partial(self._many_classes, 120, 25, seed=0),
            "120-classes-test": partial(self._many_classes, 120, 25, seed=1),
            "1000-classes": partial(self._many_classes, 1000, 100, seed=0),
            "1000-classes-test": partial(self._many_classes, 1000, 10, seed=1),
        }
        self._writers: dict[str, Callable[[Path], None]] = {
            **{name: partial(_write_parquet, make) for name, make in tables.items()},
            "small-files": self._write_small_files,
            "gb18030-csv": partial(self._write_csv, "thucnews", "gb18030"),
            "10x-csv": partial(self._write_csv, "10x", "utf-8"),
        }

    def prepare(self) -> None:
        for name in self._writers:
            self.table(name)

    def as_it_lies(self, name: str) -> Path:
        """What wenlei is given: the published file, where the corpus is one."""
        if name in FILES and not self.limit:
            return self.source / FILES[name]
        return self.table(name) / "corpus.csv" if name.endswith("-csv") else self.table(name)

    def table(self, name: str) -> Path:
        """What the peers are given: a folder of Parquet files."""
        if name in FILES and not self.limit and (self.source / FILES[name]).is_dir():
            return self.source / FILES[name]
        path, unfinished = self.folder / name, self.folder / f"{name}.unfinished"
        if not path.exists():
            print(f"making {name}", file=sys.stderr, flush=True)
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            self._writers[name](unfinished)
            unfinished.rename(path)
        return path

    def read(self, name: str) -> pa.Table:
        return pq.read_table(self.table(name))

    def _public(self, name: str) -> list[pa.Table]:
        table = read_source(self.source, name)
        return [_sample(table, self.limit) if self.limit else table]

    def _six(self, name: str) -> pa.Table:
        return self.read(name).filter(pc.field("label").isin(XIN_CLASSES))

    def _many_terms(self) -> list[pa.Table]:
        numbers = range(100 * self.limit if self.limit else 5_000_000)
        return [synthetic.with_rare_terms(self.read("thucnews"), numbers, np.random.default_rng(0))]

    def _many_classes(self, classes: int, documents_each: int, seed: int) -> list[pa.Table]:
        classes = min(classes, self.limit // 10) if self.limit else classes
        return [synthetic.many_classes(classes, documents_each, seed)]

    def _write_small_files(self, folder: Path) -> None:
        for row in self.read("thucnews").to_pylist():
            path = folder / row["label"] / f"{row['id']}.txt"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(f"{row['title']}\n{row['text']}".encode())

    def _write_csv(self, name: str, encoding: str, folder: Path) -> None:
        columns = ["id", "label", "title", "text"]
        with (folder / "corpus.csv").open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            for part in sorted(self.table(name).glob("*.parquet")):
                writer.writerows(pq.read_table(part, columns=columns).to_pylist())


def _sample(table: pa.Table, rows: int) -> pa.Table:
    return table.take(np.random.default_rng(0).permutation(len(table))[:rows])


def _write_parquet(make: Callable[[], Iterable[pa.Table]], folder: Path) -> None:
    for number, table in enumerate(make()):
        rows = -(-len(table) // _FILES_PER_TABLE)
        for part in range(_FILES_PER_TABLE):
            path = folder / f"part-{number:02}-{part}.parquet"
            pq.write_table(table.slice(part * rows, rows), path, compression="zstd")
