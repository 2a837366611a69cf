"""A model applied to a DataFrame, by the code that `wenlei.load` uses."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import LongType, StructField, StructType

from wenlei.model import answers
from wenlei.model.evaluation import Evaluation
from wenlei.model.gate import Outcomes
from wenlei.model.model import Model
from wenlei.settings import AnswerSettings
from wenlei.spark.row_counts import usable_rows

WORD_COUNTS = ("words", "known_words")


def predict(documents: DataFrame, model: Model, wanted: AnswerSettings) -> DataFrame:
    """`title` and `text` give way to the answer and `WORD_COUNTS`; other columns pass through."""
    shared = documents.sparkSession.sparkContext.broadcast(model)
    # `mapInArrow` takes a dot in a column's name for a field of a struct.
    given = [name for name in documents.columns if name not in ("title", "text")]
    plain = (x if x in ("title", "text") else f"c{at}" for at, x in enumerate(documents.columns))
    documents = documents.toDF(*plain)
    carried = [each for each in documents.schema if each.name not in ("title", "text")]
    counts = [StructField(name, LongType()) for name in WORD_COUNTS]
    schema = StructType([*carried, *from_arrow_schema(answers.schema(wanted)), *counts])
    names = [each.name for each in carried]

    def answer(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = shared.value
        for batch in batches:
            for rows, scored in answers.in_slices(model, batch["title"], batch["text"]):
                words = (
                    scored.counts.words.astype("int64"),
                    model.vocabulary.known_words(scored.counts),
                )
                found = answers.answer(model, scored, wanted).columns
                passed = batch.select(names)[rows].columns
                yield pa.record_batch([*passed, *found, *map(pa.array, words)], schema.names)

    return documents.mapInArrow(answer, schema).toDF(*given, *schema.names[len(given) :])


@dataclass
class Tally:
    """Each model's evaluation, their answers side by side, and the counts of the rows."""

    evaluations: list[Evaluation]
    outcomes: Outcomes = field(default_factory=Counter)
    row_counts: Counter[str] = field(default_factory=Counter)

    def add(self, models: Sequence[Model], every_row: pa.RecordBatch) -> None:
        batch = usable_rows(every_row, self.row_counts)
        pairs = zip(self.evaluations, models, strict=True)
        predictions = [evaluation.add(model, batch) for evaluation, model in pairs]
        self.outcomes.update(zip(batch["label"].to_pylist(), *predictions, strict=True))

    def merge(self, other: "Tally") -> None:
        for ours, theirs in zip(self.evaluations, other.evaluations, strict=True):
            ours.merge(theirs)
        self.outcomes += other.outcomes
        self.row_counts += other.row_counts


def evaluate(documents: DataFrame, models: Sequence[Model]) -> Tally:
    """All models' answers on the same labelled documents, from one pass over them."""
    shared = documents.sparkSession.sparkContext.broadcast(models)

    def tally(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        part = Tally([Evaluation() for _ in shared.value])
        for batch in batches:
            part.add(shared.value, batch)
        yield pa.record_batch({"tally": [pickle.dumps(part)]})

    total = Tally([Evaluation() for _ in models])
    for row in documents.mapInArrow(tally, "tally binary").collect():
        total.merge(pickle.loads(row.tally))
    return total
