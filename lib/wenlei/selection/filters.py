"""Which terms may be selected at all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from wenlei.features.occurrences import kinds_of
from wenlei.features.stopwords import stop_keys
from wenlei.selection.contingency import Contingency
from wenlei.settings import KINDS, ClusterSettings, SelectSettings, TrainSettings
from wenlei.text.codepoints import decode
from wenlei.text.private import could_be_ids

# Duplicate rows repeat an id, so a term that looks like one must occur in this many documents.
_MIN_DF_OF_ID_LIKE = 5
_LETTERS_AND_DIGITS = "[a-z][0-9]|[0-9][a-z]"


class TermFilter(NamedTuple):
    """`keep_ids` lets in terms that occur in a few documents only and could be someone's id.

    They belong in a table of all terms, but never in a model, which is handed to others.
    """

    kinds: tuple[str, ...] = KINDS
    stop_words: Sequence[str] = ()
    min_df: int = 1
    max_df: float = 1.0
    keep_ids: bool = True

    @staticmethod
    def of(
        settings: TrainSettings | SelectSettings | ClusterSettings, stop_words: Sequence[str]
    ) -> "TermFilter":
        kinds, keep_ids = settings.kinds or KINDS, isinstance(settings, SelectSettings)
        return TermFilter(kinds, stop_words, settings.min_df or 1, settings.max_df, keep_ids)

    def of_kinds(self, counts: Contingency) -> Contingency:
        """Filter by kind of term. That needs no global counts, so it runs before the shuffle."""
        if set(self.kinds) == set(KINDS):
            return counts
        wanted = np.isin(KINDS, self.kinds)[kinds_of(*decode(counts.terms))]
        return counts if wanted.all() else counts.take(np.flatnonzero(wanted))

    def apply(self, counts: Contingency, documents: int) -> Contingency:
        """The terms that pass the other tests, by their counts in a corpus of so many documents."""
        doc_freq = counts.doc_freq
        rows = np.flatnonzero((doc_freq >= self.min_df) & (doc_freq / documents <= self.max_df))
        terms, doc_freq, passes = counts.terms.take(rows), doc_freq[rows], np.ones(len(rows), bool)
        if self.stop_words:
            passes &= ~np.isin(counts.keys[rows], stop_keys(self.stop_words))
        if not self.keep_ids:
            lone = np.flatnonzero(doc_freq == 1)
            passes[lone] &= ~could_be_ids(*decode(terms.take(lone)))
            rare = np.flatnonzero(passes & (doc_freq < _MIN_DF_OF_ID_LIKE))
            long = rare[np.asarray(pc.match_substring_regex(terms.take(rare), "[a-z0-9_]{6}"))]
            is_mixed = pc.match_substring_regex(terms.take(long), _LETTERS_AND_DIGITS)
            passes[long] = ~np.asarray(is_mixed)
        return counts.take(rows[passes])
