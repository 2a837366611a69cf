"""`wenlei cluster`: each document's memberships in the topics of an unlabelled corpus."""

from typing import Any

from wenlei.report.page import render
from wenlei.settings import ClusterSettings
from wenlei.tasks import words
from wenlei.tasks.run import Run


def perform(run: Run) -> dict[str, Any]:
    settings = run.request.settings(ClusterSettings).as_in_the_sources().defaulting(idf="smooth")
    run.check_output()
    recipe, stop_words = words.recipe(run, settings), words.stop_words(run, settings)
    documents = run.read(labels="optional")
    from wenlei.spark.clustering import cluster

    output = run.output()
    corpus = words.count(run, documents, recipe, settings.seed)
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
