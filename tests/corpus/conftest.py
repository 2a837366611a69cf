import csv
from functools import partial
from types import SimpleNamespace

import pytest

from wenlei import embedded
from wenlei.corpus.plan import plan
from wenlei.corpus.settings import InputSettings
from wenlei.labels import canonical_labels


@pytest.fixture
def read():
    """The rows that `plan` converts, with no JVM."""

    def converted(*inputs, labels="required", keep=(), **settings):
        with plan(list(map(str, inputs)), InputSettings(**settings), labels=labels, keep=keep) as p:
            batches = (batch.drop_columns("decoded") for batch in p.staged_batches())
            named = (x.set_column(1, "label", canonical_labels(x["label"])) for x in batches)
            return [row for batch in named for row in batch.to_pylist()]

    return converted


@pytest.fixture
def documents(session):
    """The cleaned rows on each engine, by id. A kept column `x` is `keep_x`."""
    return partial(read_documents, session)


@pytest.fixture
def spark_documents(spark):
    return partial(read_documents, spark)


def read_documents(spark, *inputs, labels="required", keep=(), keep_blank=False, **settings):
    from wenlei.spark import reading

    options = {"labels": labels, "keep": keep, "keep_blank": keep_blank}
    with plan(list(map(str, inputs)), InputSettings(**settings), **options) as made:
        rows = reading.read(spark, made) if spark else embedded.read(made)
        found = rows.aggregate(lambda batch: batch.to_pylist())
    names = {f"kept{at}": f"keep_{name}" for at, name in enumerate(keep)}
    named = (SimpleNamespace(**{names.get(k, k): v for k, v in row.items()}) for row in found)
    return sorted(named, key=lambda row: row.id)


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
