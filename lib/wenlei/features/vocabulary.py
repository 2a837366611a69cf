"""The selected terms, which are the columns of every vector."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from wenlei.features.counts import TermCounts
from wenlei.features.keys import KeyTable
from wenlei.features.occurrences import WORD, keys_of, kinds_of
from wenlei.features.pickling import PickleFieldsOnly
from wenlei.features.weights import Weighting, inverse_document_frequency
from wenlei.jit.once import locked_property
from wenlei.settings import WeightSettings
from wenlei.text.codepoints import decode


@dataclass(frozen=True)
class Vocabulary(PickleFieldsOnly):
    """Terms in order of rank, with their counts in a corpus of this many documents and classes."""

    terms: pa.Array
    doc_freq: np.ndarray
    occurrences: np.ndarray
    documents: int
    classes: int

    def __len__(self) -> int:
        return len(self.doc_freq)

    @locked_property
    def table(self) -> KeyTable:
        return KeyTable(keys_of(*decode(self.terms)))

    @locked_property
    def kinds(self) -> np.ndarray:
        return kinds_of(*decode(self.terms))

    def take(self, rows: np.ndarray) -> "Vocabulary":
        counts = self.doc_freq[rows], self.occurrences[rows]
        return Vocabulary(self.terms.take(rows), *counts, self.documents, self.classes)

    def weighting(self, settings: WeightSettings) -> Weighting:
        idf = inverse_document_frequency(self.doc_freq, self.documents, settings.idf)
        mean_counts = (self.occurrences / self.classes).astype(np.float32)
        return Weighting(idf, mean_counts, self.kinds, settings)

    def known_words(self, counts: TermCounts) -> np.ndarray:
        """How many of each document's words are in the vocabulary."""
        entries = counts.counts, counts.columns, counts.offsets.astype(np.int32)
        matrix = sparse.csr_array(entries, shape=(counts.rows, len(self)))
        return matrix @ (self.kinds == WORD).astype(np.int32)
