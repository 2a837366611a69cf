"""The peers' view of a corpus: title and body as one text, cut by rjieba."""

import string
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import rjieba

SPACES = frozenset([*string.whitespace, "\r\n", "\xa0", "\u3000"])
PUNCTUATION = SPACES.union(string.punctuation, "，。、；：？！“”‘’（）《》【】—…·")


def read(corpus: str | Path) -> tuple[pa.Table, list[str]]:
    table = pq.read_table(corpus)
    texts = table["text"].to_pylist()
    if "title" in table.column_names:
        texts = list(map("{}\n{}".format, table["title"].to_pylist(), texts))
    return table, texts


def write(folder: str, columns: dict[str, object]) -> None:
    Path(folder).mkdir()
    pq.write_table(pa.table(columns), Path(folder) / "part-0.parquet")


def words(text: str, cut: Callable[[str], list[str]] = rjieba.cut) -> list[str]:
    """No stop list: on the short corpora it costs these classifiers one or two points."""
    return [word for word in cut(text.lower()) if word not in PUNCTUATION]


def token_lists(texts: list[str]) -> pa.Array:
    return pa.array([rjieba.cut(text) for text in texts], pa.list_(pa.string()))


def tag_lists(texts: list[str]) -> pa.Array:
    tagged = pa.struct({"word": pa.string(), "tag": pa.string()})
    return pa.array([rjieba.tag(text) for text in texts], pa.list_(tagged))
