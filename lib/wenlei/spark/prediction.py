"""A model applied to a DataFrame, by the code that `wenlei.load` uses."""

import pickle
from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import LongType, StructField, StructType

from wenlei.model import answers
from wenlei.model.evaluation import Evaluation
from wenlei.model.model import Model
from wenlei.settings import AnswerSettings

WORD_COUNTS = ("words", "known_words")


def predict(documents: DataFrame, model: Model, wanted: AnswerSettings) -> DataFrame:
    """`title` and `text` give way to the answer and `WORD_COUNTS`; other columns pass through."""
    shared = documents.sparkSession.sparkContext.broadcast(model)
    # `mapInArrow` takes a dot in a column's name for a field of a struct.
    given = [name for name in documents.columns if name not in ("title", "text")]
    plain = (x if x in ("title", "text") else f"c{at}" for at, x in enumerate(documents.columns))
    documents = documents.toDF(*plain)
    carried = [field for field in documents.schema if field.name not in ("title", "text")]
    counts = [StructField(name, LongType()) for name in WORD_COUNTS]
    schema = StructType([*carried, *from_arrow_schema(answers.schema(wanted)), *counts])
    names = [field.name for field in carried]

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


def evaluate(documents: DataFrame, models: Sequence[Model]) -> list[Evaluation]:
    """Each model's tally on the same labelled documents, from one pass over them."""
    shared = documents.sparkSession.sparkContext.broadcast(models)

    def tally(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        tallies = [Evaluation() for _ in shared.value]
        for batch in batches:
            for model, evaluation in zip(shared.value, tallies, strict=True):
                evaluation.add(model, batch)
        yield pa.record_batch({"tallies": [pickle.dumps(tallies)]})

    parts = documents.select("id", "label", "title", "text").mapInArrow(tally, "tallies binary")
    totals = [Evaluation() for _ in models]
    for row in parts.collect():
        for total, part in zip(totals, pickle.loads(row.tallies), strict=True):
            total.merge(part)
    return totals
