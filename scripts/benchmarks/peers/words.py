"""The peers' view of a corpus: title and body as one text, cut by rjieba."""

import string
from collections.abc import Callable
from functools import cache
from itertools import pairwise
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
    return [word for word in cut(text.lower()) if word not in PUNCTUATION]


@cache
def _unwanted() -> frozenset[str]:
    import stopwordsiso  # It is imported here so that only the peers that use it pay for it.

    return PUNCTUATION.union(stopwordsiso.stopwords("zh"))


def content_words(text: str) -> list[str]:
    """Without stop words or punctuation, which saves the timed peers more time than it costs."""
    unwanted = _unwanted()
    return [word for word in rjieba.cut(text.lower()) if word not in unwanted]


def tokens(text: str) -> list[str]:
    """With punctuation, which like stop words helps a classifier on short texts."""
    return [token for token in rjieba.cut(text.lower()) if token not in SPACES]


def tokens_and_characters(text: str) -> list[str]:
    """The prefixes keep characters and pairs apart from the words that look the same."""
    pairs = [f"\2{first}{second}" for first, second in pairwise(text)]
    return tokens(text) + [f"\1{character}" for character in text] + pairs


def token_lists(texts: list[str]) -> pa.Array:
    return pa.array([rjieba.cut(text) for text in texts], pa.list_(pa.string()))


def tag_lists(texts: list[str]) -> pa.Array:
    tagged = pa.struct({"word": pa.string(), "tag": pa.string()})
    return pa.array([rjieba.tag(text) for text in texts], pa.list_(tagged))
