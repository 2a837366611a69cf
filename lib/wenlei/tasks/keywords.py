"""`wenlei keywords`: each document's heaviest terms, Hu's core terms."""

from typing import Any

from wenlei.run import Run
from wenlei.settings import KeywordSettings
from wenlei.tasks import words

_KEYWORDS = 10


def perform(run: Run) -> dict[str, Any]:
    settings = run.request.settings(KeywordSettings).with_paper_defaults()
    settings = settings.defaulting(core_terms=_KEYWORDS, idf="xin")
    run.check_output()
    featurizer, stop_words = words.featurizer(run, settings), words.stop_words(run, settings)
    documents = run.read(labels="optional", keep_blank=True)
    from wenlei.steps.keywords import keywords

    output = run.output()
    corpus = words.count(run, documents, featurizer)
    run.account(corpus.row_counts, output)
    with run.stage("write"):
        table = keywords(corpus, stop_words, settings)
        output.write_table(table if run.columns["label"] else table.drop("label"), run.rows["used"])
    record = run.record(settings)
    output.commit(record)
    return record
