"""The jobs that write a table, done on one machine: JOB CORPUS OUTPUT."""

import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.peers.words import content_words, read, tag_lists, token_lists, words, write

TOPICS = 6
SEEDS = range(5)
_BATCH_ROWS = 1000
_CORE_TERMS = 10


def _tf_idf(texts: list[str], analyzer: Callable[[str], list[str]]) -> tuple[Any, np.ndarray]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer=analyzer, sublinear_tf=True, min_df=2)
    return vectorizer.fit_transform(texts), vectorizer.get_feature_names_out()


def _select(texts: list[str], labels: list[str]) -> dict[str, object]:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.feature_selection import chi2

    vectorizer = CountVectorizer(analyzer=content_words, binary=True)
    scores, _ = chi2(vectorizer.fit_transform(texts), labels)
    return {"term": vectorizer.get_feature_names_out(), "chi2": scores}


def _keywords(texts: list[str]) -> list[list[str]]:
    vectors, terms = _tf_idf(texts, content_words)
    rows = (slice(start, end) for start, end in pairwise(vectors.indptr))
    heaviest = (vectors.indices[row][np.argsort(-vectors.data[row])[:_CORE_TERMS]] for row in rows)
    return [terms[columns].tolist() for columns in heaviest]


def _cluster(
    texts: list[str], analyzer: Callable[[str], list[str]], seeds: range
) -> dict[str, object]:
    from sklearn.cluster import KMeans

    vectors, _ = _tf_idf(texts, analyzer)
    return {f"topic-{s}": KMeans(TOPICS, random_state=s).fit_predict(vectors) for s in seeds}


def main(job: str, corpus: str, output: str) -> None:
    table, texts = read(corpus)
    columns: dict[str, object] = {"id": table["id"]}
    if job in ("segment", "tag"):
        work, starts = tag_lists if job == "tag" else token_lists, range(0, len(texts), _BATCH_ROWS)
        columns["tokens"] = pa.chunked_array([work(texts[at : at + _BATCH_ROWS]) for at in starts])
    elif job == "select":
        columns = _select(texts, table["label"].to_pylist())
    elif job == "keywords":
        columns["keywords"] = _keywords(texts)
    elif job == "cluster":
        columns |= _cluster(texts, content_words, SEEDS[:1])
    else:  # The job `cluster-seeds` is judged by its topics and not timed, so it keeps stop words.
        columns |= _cluster(texts, words, SEEDS)
    write(output, columns)


if __name__ == "__main__":
    main(*sys.argv[1:])
