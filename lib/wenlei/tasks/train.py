"""`wenlei train`: a new version in the model folder."""

from typing import Any

from wenlei.learn import tuning
from wenlei.model import layout, profile, versions
from wenlei.report.page import render
from wenlei.settings import TrainSettings, VersionSettings
from wenlei.tasks import words
from wenlei.tasks.records import as_json
from wenlei.tasks.run import Run


def perform(run: Run) -> dict[str, Any]:
    request, asked = run.request, run.request.settings(TrainSettings)
    versions.check_target(request.model, request.inputs)
    counting = tuning.with_term_defaults(asked)
    recipe, stop_words = words.recipe(run, counting), words.stop_words(run, counting)
    documents = run.read(labels="required")
    from wenlei.spark.training import train

    draft = run.cleanup.enter_context(versions.Draft(request.model))
    corpus = words.count(run, documents, recipe, asked.seed)
    run.account(draft.location)
    model = train(corpus, recipe, stop_words, asked, run)
    with run.stage("save"):
        names = {"path": request.model, "version": draft.name}
        record = run.record(
            model.settings, model={**names, **profile.summary(model)}, **model.facts
        )
        page = render({**record, "classes": profile.class_profiles(model)})
        (draft.location / "report.html").write_bytes(page.encode())
        (draft.location / "_run.json").write_bytes(as_json(record))
        draft.commit(*layout.to_stored(model))
    if keep := request.settings(VersionSettings).keep_versions:
        versions.prune(request.model, keep)
    return record
