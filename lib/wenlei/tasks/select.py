"""`wenlei select`: every term with all its scores, its rank, and whether it is selected."""

from typing import Any

from wenlei.learn.tuning import BAYES_FEATURES
from wenlei.run import Run
from wenlei.settings import SCORES, SelectSettings
from wenlei.tasks import words

_SHOWN_TERMS = 20


def perform(run: Run) -> dict[str, Any]:
    settings = run.request.settings(SelectSettings).with_paper_defaults()
    settings = settings.defaulting(features=BAYES_FEATURES)
    run.check_output()
    featurizer, stop_words = words.featurizer(run, settings), words.stop_words(run, settings)
    documents = run.read(labels="required")
    from wenlei.selection.scores import column_of
    from wenlei.spark import selection
    from wenlei.spark.counts import TermFilter, class_counts, term_table
    from wenlei.steps.train import check_classes

    output = run.output()
    corpus = words.count(run, documents, featurizer)
    run.account(corpus.row_counts, output)
    check_classes(corpus, settings)
    table = term_table(corpus, TermFilter.of(settings, stop_words))
    run.cleanup.callback(table.frame.persist().unpersist)
    terms = selection.scored(table, settings, also=SCORES)
    with run.stage("select"), selection.ranked(terms, settings, selected_only=False) as ranked:
        run.cleanup.callback(ranked.persist().unpersist)
        chosen = selection.require_terms(selection.selection_of(ranked, table, settings))
        columns = "term", "doc_freq", *map(column_of, SCORES), "band", "rank", "selected"
        facts = {**chosen.facts, "selected": len(chosen.vocabulary), "vocabulary": ranked.count()}
        scores = ranked.select(*columns, class_counts(table, corpus.classes))
        output.write_table(scores, facts["vocabulary"])
    best = chosen.vocabulary.terms[:_SHOWN_TERMS].to_pylist()
    record = run.record(settings, selection=facts, best_terms=best)
    output.commit(record)
    return record
