"""`wenlei cluster`: each document's memberships in the topics of an unlabelled corpus."""

from typing import Any

from wenlei.report.page import render
from wenlei.run import Run
from wenlei.settings import ClusterSettings
from wenlei.tasks import words


def perform(run: Run) -> dict[str, Any]:
    settings = run.request.settings(ClusterSettings).with_paper_defaults().defaulting(idf="smooth")
    run.check_output()
    featurizer, stop_words = words.featurizer(run, settings), words.stop_words(run, settings)
    documents = run.read(labels="optional")
    from wenlei.steps.cluster import cluster

    output = run.output()
    corpus = words.count(run, documents, featurizer, settings.seed)
    run.account(corpus.row_counts, output)
    found = cluster(corpus, stop_words, settings, run)
    with run.stage("write"):
        table = found.memberships if run.columns["label"] else found.memberships.drop("label")
        run.cleanup.callback(table.persist().unpersist)
        output.write_table(table, run.rows["used"])
        sizes = {row.topic: row["count"] for row in table.groupBy("topic").count().collect()}
    topics = [
        {"topic": topic, "documents": sizes.get(topic, 0), "terms": terms}
        for topic, terms in enumerate(found.top_terms)
    ]
    record = run.record(settings, clustering=found.facts, topics=topics)
    (output.location / "_report.html").write_bytes(render(record).encode())
    output.commit(record)
    return record
