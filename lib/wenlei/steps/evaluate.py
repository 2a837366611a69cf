"""Models' answers on labelled documents, as counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from wenlei.corpus.cleaning import usable
from wenlei.corpus.row_counts import RowCounts
from wenlei.model.evaluation import Evaluation
from wenlei.model.gate import Outcomes
from wenlei.model.model import Model
from wenlei.steps.engine import Rows


@dataclass(frozen=True)
class Tally:
    """Each model's evaluation, their answers side by side, and the counts of the rows."""

    evaluations: list[Evaluation]
    outcomes: Outcomes
    row_counts: RowCounts

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(self.evaluations, other.evaluations, strict=True)
        evaluations = [ours + theirs for ours, theirs in pairs]
        return Tally(
            evaluations, self.outcomes + other.outcomes, self.row_counts + other.row_counts
        )


def evaluate(rows: Rows, models: Sequence[Model]) -> Tally:
    """All models' answers on the same documents, from one pass over them."""
    return rows.aggregate(_tally, models)


def _tally(batch: pa.RecordBatch, models: Sequence[Model]) -> Tally:
    documents, evaluations = usable(batch), [Evaluation() for _ in models]
    pairs = zip(evaluations, models, strict=True)
    predictions = [evaluation.add(model, documents) for evaluation, model in pairs]
    outcomes = Counter(zip(documents["label"].to_pylist(), *predictions, strict=True))
    return Tally(evaluations, outcomes, RowCounts.of(batch))
