"""Ranking terms by one score, or by the patent's hybrid of three.

A ranking has the selection for every budget in it: the selection of n terms is its first n.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from wenlei.errors import InputError
from wenlei.features.vocabulary import Vocabulary
from wenlei.learn.tuning import BAYES_FEATURES
from wenlei.selection import scores
from wenlei.settings import SelectionSettings
from wenlei.spark.arrow import to_arrow
from wenlei.spark.counts import TermTable

# Without an M from the user, every tenth place in the ranking goes to the low band.
_LOW_BAND_STRIDE = 10
_LARGEST_DF_SPLIT = 20


class Selection(NamedTuple):
    """The selected terms, and what a run records about them."""

    vocabulary: Vocabulary
    facts: dict[str, Any]


def df_split(settings: SelectionSettings, documents: int) -> int:
    """The patent's K: the user's, or 20, or less in a corpus under 40,000 documents."""
    return settings.df_split or min(max(round(math.sqrt(documents) / 10), 2), _LARGEST_DF_SPLIT)


def scored(table: TermTable, settings: SelectionSettings, also: tuple[str, ...] = ()) -> DataFrame:
    """The term table with `band`, the `score` that ranks within it, and the scores in `also`."""
    # With two classes both χ² values are equal, and their variance is 0 for every term.
    spread = "chi2" if len(table.sizes) <= 2 else "chi2-variance"
    high = spread if settings.selector in ("hybrid", "chi2-variance") else settings.selector
    low = f"df < {df_split(settings, table.documents)}"
    uses_gain = low if settings.selector == "hybrid" else "false"
    gain, score = scores.expression("ig", table), scores.expression(high, table)
    tie_break = scores.expression("chi2", table) if high == "chi2-variance" else "0D"
    return scores.prepared(table, (high, *also)).selectExpr(
        *table.frame.columns,
        *(f"{scores.expression(name, table)} as {scores.column_of(name)}" for name in also),
        f"if({low}, 'low', 'high') as band",
        f"if({uses_gain}, {gain}, {score}) as score",
        f"if({uses_gain}, 0D, {tie_break}) as tie_break",
    )


@contextmanager
def ranked(
    terms: DataFrame, settings: SelectionSettings, selected_only: bool
) -> Iterator[DataFrame]:
    """`terms`, as `scored` gives them, with `rank` from 1 and `selected`."""
    budget, queue = settings.features or BAYES_FEATURES, "'high'"
    if settings.selector == "hybrid":
        dropped = "false" if settings.min_ig is None else f"score < {settings.min_ig!r}D"
        queue = f"if(band = 'low' and {dropped}, 'dropped', band)"
    terms = terms.selectExpr("*", f"{queue} as queue").persist()
    try:
        sizes = dict.fromkeys(("low", "high", "dropped"), 0)
        sizes.update(terms.groupBy("queue").count().collect())
        parts = []
        interleave = settings.min_ig is None
        places = _places(sizes, budget, interleave)
        for name, rank in _merged_ranks(sizes, interleave).items():
            part = terms.where(f"queue = '{name}'")
            if selected_only:
                # Each task keeps its best alone, so the whole vocabulary is never sorted.
                best = part.orderBy(part.score.desc(), part.tie_break.desc(), part.term)
                part = best.limit(places.get(name, 0))
            place = "row_number() over (order by score desc, tie_break desc, term)"
            parts.append(
                part.selectExpr("*", f"bigint({place}) as place").selectExpr("*", f"{rank} as rank")
            )
        merged = reduce(DataFrame.unionByName, parts).selectExpr(
            "*", f"rank <= {budget} and queue != 'dropped' as selected"
        )
        yield (merged.where("selected") if selected_only else merged).drop("queue", "place")
    finally:
        terms.unpersist()


def _places(sizes: dict[str, int], budget: int, interleave: bool) -> dict[str, int]:
    """How many of the first `budget` ranks go to each queue."""
    due = max(budget // _LOW_BAND_STRIDE, budget - sizes["high"]) if interleave else budget
    low = min(due, sizes["low"])
    return {"low": low, "high": min(budget - low, sizes["high"])}


def _merged_ranks(sizes: dict[str, int], interleave: bool) -> dict[str, str]:
    """The patent's merge, as each term's rank from its `place` in its own queue."""
    low, high, gap = sizes["low"], sizes["high"], _LOW_BAND_STRIDE - 1
    if interleave:
        return {
            "low": f"place + least(place * {gap}, {high})",
            "high": f"place + least((place - 1) div {gap}, {low})",
        }
    return {"low": "place", "high": f"place + {low}", "dropped": f"place + {low + high}"}


def select(table: TermTable, settings: SelectionSettings) -> Selection:
    """Collect the selected terms. They are all that the driver sees of the vocabulary."""
    with ranked(scored(table, settings).drop("cells"), settings, selected_only=True) as terms:
        return selection_of(terms, table, settings)


def selection_of(terms: DataFrame, table: TermTable, settings: SelectionSettings) -> Selection:
    columns = "term", "doc_freq", "occurrences", "rank", "if(band = 'low', score, null) as gain"
    chosen = to_arrow(terms.where("selected").selectExpr(*columns))
    chosen = chosen.take(np.argsort(chosen["rank"].to_numpy()))
    doc_freq, occurrences = (chosen[name].to_numpy() for name in ("doc_freq", "occurrences"))
    spelled = chosen["term"].cast(pa.string()).combine_chunks()
    facts: dict[str, Any] = {"selector": settings.selector, "terms": len(chosen)}
    if settings.selector == "hybrid":
        gains = chosen["gain"].drop_null().to_numpy()
        lowest = float(gains.min()) if len(gains) else None
        facts["df_split"] = df_split(settings, table.documents)
        facts["min_ig"] = lowest if settings.min_ig is None else settings.min_ig
        facts["low_band_terms"] = len(gains)
    vocabulary = Vocabulary(spelled, doc_freq, occurrences, table.documents, len(table.sizes))
    return Selection(vocabulary, facts)


def require_terms(selection: Selection) -> Selection:
    if not len(selection.vocabulary):
        raise InputError(
            "No term is left to learn from. The texts hold no words, none that recurs often enough "
            "(--min-df), or none that the other filters pass. A term in Latin letters must occur "
            "in two documents. Is --text-column right?"
        )
    return selection
