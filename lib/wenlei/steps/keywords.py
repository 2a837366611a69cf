"""Each document's core terms."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from wenlei.features.stopwords import stop_keys
from wenlei.features.vocabulary import Vocabulary
from wenlei.settings import MOST_FEATURES, SelectionSettings, WeightSettings
from wenlei.spark.counts import TermFilter, term_table
from wenlei.spark.selection import select
from wenlei.steps.count import Corpus, CountedBlock

_SCHEMA = "id string, label string, keywords array<string>, weights array<float>"


def keywords(corpus: Corpus, stop_words: Sequence[str], settings: WeightSettings) -> DataFrame:
    """Heaviest first. Only the terms that recur are collected; any other is in one document."""
    corpus.ignore_labels()
    table = term_table(corpus, TermFilter(stop_words=stop_words, min_df=2))
    recurring = select(table, SelectionSettings(selector="df", features=MOST_FEATURES)).vocabulary
    shared = corpus.spark.sparkContext.broadcast((recurring, stop_keys(stop_words), settings))
    return corpus.to_frame(lambda block: _keywords(block, *shared.value), _SCHEMA)


def _keywords(
    block: CountedBlock, recurring: Vocabulary, stopped: np.ndarray, settings: WeightSettings
) -> pa.RecordBatch:
    counts, terms, keys, _ = block.counted
    places = recurring.table.find(keys)
    doc_freq, occurrences = (
        np.append(x, 1)[places] for x in (recurring.doc_freq, recurring.occurrences)
    )
    vocabulary = Vocabulary(terms, doc_freq, occurrences, recurring.documents, 1)
    counts = counts.take(columns=np.where(np.isin(keys, stopped), -1, np.arange(len(keys))))
    core = vocabulary.weighting(settings).vectors(counts)
    lists = (
        pa.ListArray.from_arrays(core.indptr, x) for x in (terms.take(core.indices), core.data)
    )
    return pa.record_batch([*block.identities(), *lists], ["id", "label", "keywords", "weights"])
