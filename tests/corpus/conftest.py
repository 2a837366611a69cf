import csv

import pyarrow.parquet as pq
import pytest

from wenlei.corpus.plan import plan
from wenlei.corpus.settings import InputSettings


@pytest.fixture
def read():
    """The rows that `plan` converts, with no JVM."""

    def converted(*inputs, labels="required", keep=(), **settings):
        with plan(list(map(str, inputs)), InputSettings(**settings), labels=labels, keep=keep) as p:
            return [row for part in p.parts for row in pq.ParquetFile(part.path).read().to_pylist()]

    return converted


@pytest.fixture
def documents(spark):
    """The rows of the documents DataFrame, by id."""

    def collected(*inputs, labels="required", keep=(), keep_blank=False, **settings):
        options = {"labels": labels, "keep": keep, "keep_blank": keep_blank}
        with plan(list(map(str, inputs)), InputSettings(**settings), **options) as made:
            return sorted(made.documents(spark).collect(), key=lambda row: row.id)

    return collected


@pytest.fixture
def pairs(read):
    """Each row's label and text."""
    return lambda *inputs, **options: [(r["label"], r["text"]) for r in read(*inputs, **options)]


@pytest.fixture
def write(tmp_path):
    def written(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return written


@pytest.fixture(scope="session")
def clean(inputs):
    """The labels and texts of clean.csv."""
    with (inputs / "clean.csv").open(encoding="utf-8", newline="") as file:
        return [tuple(row) for row in csv.reader(file)][1:]
