"""`wenlei keywords`: each document's heaviest terms, Hu's core terms."""

from typing import Any

from wenlei.settings import KeywordSettings
from wenlei.tasks import words
from wenlei.tasks.run import Run

_KEYWORDS = 10


def perform(run: Run) -> dict[str, Any]:
    settings = run.request.settings(KeywordSettings).as_in_the_sources()
    settings = settings.defaulting(core_terms=_KEYWORDS, idf="xin")
    run.check_output()
    recipe, stop_words = words.recipe(run, settings), words.stop_words(run, settings)
    documents = run.read(labels="optional", keep_blank=True)
    from wenlei.spark.keywords import keywords

    output = run.output()
    corpus = words.count(run, documents, recipe)
    run.account(corpus.row_counts, output)
    with run.stage("write"):
        table = keywords(corpus, stop_words, settings)
        output.write_table(table if run.columns["label"] else table.drop("label"), run.rows["used"])
    record = run.record(settings)
    output.commit(record)
    return record
