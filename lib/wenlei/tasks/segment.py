"""`wenlei segment`: jieba's tokens, and tags if asked for, of each document as it is."""

from functools import partial
from typing import Any

from wenlei.output.folder import Output
from wenlei.run import Run
from wenlei.settings import TokenSettings
from wenlei.tasks import words


def perform(run: Run) -> dict[str, Any]:
    settings = run.request.settings(TokenSettings)
    run.check_output()
    entries = words.entries(run, settings.user_dict, normalise=False)
    run.read(labels="optional", keep_blank=True)
    documents = run.ledger.observe_usable()
    from wenlei.spark import segmenting

    columns = [documents["id"]]
    for source, prefix in [("text", "")] + [("title", "title_")] * bool(run.columns["title"]):
        if settings.pos:
            cut, tags = segmenting.tagged_tokens(
                documents[source], entries, settings.pos_tags, settings.strip_html
            )
            columns += [cut.alias(prefix + "tokens"), tags.alias(prefix + "tags")]
        else:
            cut = segmenting.tokens(documents[source], entries, settings.strip_html)
            columns.append(cut.alias(prefix + "tokens"))
    columns += [documents["label"]] * bool(run.columns["label"])
    output = run.output()
    with run.stage("segment"):
        output.write_table(documents.select(*columns), partial(_used_rows, run, output))
    record = run.record(settings)
    output.commit(record)
    return record


def _used_rows(run: Run, output: Output) -> int:
    run.account(run.ledger.observed, output)
    return int(run.rows["used"])
