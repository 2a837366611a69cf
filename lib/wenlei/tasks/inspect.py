"""`wenlei inspect`: what a stored model holds, without Spark."""

from typing import Any

from wenlei.model import profile, versions
from wenlei.runner.models import open_model
from wenlei.runner.run import Run


def perform(run: Run) -> dict[str, Any]:
    opened = open_model(run, run.request.model, run.request.version)
    model = opened.model
    return run.record(
        model.settings,
        model={**opened.facts(), "versions": versions.names(opened.folder)},
        **model.facts,
        classes=profile.class_profiles(model),
    )
