"""Whatever pandas or Spark writes reads back as the same rows."""

import shutil
from collections import Counter

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wenlei.errors import InputError

# What breaks parsers, among any other characters.
SIGNS = [
    *",;|\"'\\\t\n\r #%=/+\x01\x1a\ufeff",
    "\r\n",
    '""',
    '\\"',
    "\\N",
    "```",
    "1,",
    "甲\t",
    "_!_",
]
CELLS = st.lists(st.sampled_from(SIGNS) | st.text(max_size=3), max_size=8).map("".join)
# NUL and U+FFFD are the marks of damage, and a file with many is refused as not being text.
TEXTS = CELLS.filter(lambda text: not {"\0", "\ufffd"} & set(text))
LABELS = st.sampled_from(["甲", "乙", "01", "a,b", 'a"b', "a\\", "100%", "é", "a=b", "体育/足球"])
TABLES = st.lists(st.tuples(LABELS, TEXTS, TEXTS), min_size=1, max_size=8)
ORDERS = st.permutations(["label", "title", "text"])


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def as_frame(rows, order):
    return pd.DataFrame(rows, columns=["label", "title", "text"])[list(order)]


def cells_of(rows):
    return [tuple(row[name] or "" for name in ("label", "title", "text")) for row in rows]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@seeded(300)
@given(TABLES, ORDERS, st.booleans())
def test_delimited_files_from_pandas(read, tmp_path, name, rows, order, index):
    frame = as_frame(rows, order)
    frame.to_csv(tmp_path / name, sep="," if name == "a.csv" else "\t", index=index)
    found = cells_of(read(tmp_path / name))
    # Before Python 3.13 a final carriage return is not quoted, and so is part of the line's end.
    assert [[x.rstrip("\r") for x in row] for row in found] == [
        [x.rstrip("\r") for x in row] for row in rows
    ]


@seeded(200)
@given(TABLES, ORDERS, st.booleans())
def test_json_lines_from_pandas(read, tmp_path, rows, order, escaped):
    frame = as_frame(rows, order)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True, force_ascii=escaped)
    assert cells_of(read(tmp_path / "a.jsonl")) == rows


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("csv", {}),
        ("csv", {"sep": "\t"}),
        ("csv", {"escape": '"', "quoteAll": True}),
        ("json", {}),
        ("orc", {}),
    ],
)
@seeded(6)
@given(st.lists(TABLES, min_size=20, max_size=20), ORDERS)
def test_files_from_spark(spark, read, tmp_path, format, options, tables, order):
    """Each table is a partition, so that one job writes many files."""
    rows = [(at, *row) for at, table in enumerate(tables) for row in table]
    frame = spark.createDataFrame(rows, "n int, label string, title string, text string")
    exact = {"header": True, "ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
    writer = frame.select("n", *order).coalesce(1).write.partitionBy("n").mode("overwrite")
    writer.options(**exact, **options).format(format).save(str(tmp_path / "t"))
    found = read(tmp_path / "t", keep=["n"])
    numbered = [
        (int(row["kept0"]), *cells) for row, cells in zip(found, cells_of(found), strict=True)
    ]
    assert Counter(numbered) == Counter(rows)


@seeded(10)
@given(st.lists(st.tuples(st.sampled_from(["甲", "乙"]), TEXTS), min_size=8, max_size=30))
def test_csv_from_spark_with_its_defaults(spark, pairs, tmp_path, rows):
    rows = [(label, f"第{at}条{text}的留言") for at, (label, text) in enumerate(rows)]
    frame = spark.createDataFrame(rows, "label string, text string")
    frame.repartition(4).write.csv(str(tmp_path / "t"), mode="overwrite")
    try:
        assert Counter(pairs(tmp_path / "t")) == Counter(rows)
    except InputError as refusal:
        assert "--header no" in str(refusal)
        assert Counter(pairs(tmp_path / "t", header="no")) == Counter(rows)


@pytest.mark.parametrize("writer", ["pandas", "spark"])
@seeded(10)
@given(st.lists(st.tuples(TEXTS.filter(lambda x: 0 < len(x) < 18), CELLS), min_size=8, max_size=20))
def test_partitioned_parquet(spark, documents, tmp_path, writer, rows):
    folder = tmp_path / "t"
    shutil.rmtree(folder, ignore_errors=True)
    if writer == "pandas":
        pd.DataFrame(rows, columns=["part", "text"]).to_parquet(folder, partition_cols=["part"])
    else:
        frame = spark.createDataFrame(rows, "part string, text string")
        frame.coalesce(1).write.partitionBy("part").parquet(str(folder))
    found = documents(folder, labels="optional", keep=["part"], keep_blank=True)
    assert Counter((row.keep_part, row.text) for row in found) == Counter(rows)
