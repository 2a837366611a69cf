"""`wenlei promote`: publish a candidate if it passes the quality gate, or roll back."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from wenlei.errors import InputError
from wenlei.model import versions
from wenlei.settings import GateSettings
from wenlei.tasks.models import Opened, open_model, warn_of_overlap
from wenlei.tasks.run import Run


def perform(run: Run) -> dict[str, Any]:
    request, settings = run.request, run.request.settings(GateSettings)
    as_of = _moment(settings.as_of) if settings.as_of else None
    run.reach(request.to)
    if request.rollback:
        if request.inputs or request.model:
            raise InputError("--rollback goes with --to alone, or with --version.")
        return run.record(**_roll_back(request.to, request.version))
    candidate = open_model(run, request.model, request.version)
    versions.check_target(request.to, [*request.inputs, request.model])
    before = versions.names(request.to)
    current = open_model(run, request.to, before[-1]) if before else None
    gate: dict[str, Any] = {"metric": settings.metric, "candidate": None, "current": None}
    published, latest = None, current.stored.manifest.get("as_of") if current else None
    if current and current.facts()["origin"] == candidate.facts()["origin"]:
        gate |= {"passed": True, "reason": "The candidate is already the current model."}
        published = current.stored.name
    elif as_of and latest and as_of < _moment(latest):
        reason = f"The current model is as of {latest}, later than {settings.as_of}."
        gate |= {"passed": False, "reason": reason}
    else:
        gate |= _scores(run, candidate, current, settings.metric)
        gate |= _verdict(gate["candidate"], gate["current"], settings)
    if gate["passed"] and published is None:
        if versions.names(request.to)[-1:] != before[-1:]:
            # Judged against a model that is no longer the current one.
            return perform(run)
        published = _publish(candidate.stored, request.to, settings.as_of or latest)
        if settings.keep_versions:
            versions.prune(request.to, settings.keep_versions)
    now = published or (current.stored.name if current else None)
    return run.record(
        settings, model=candidate.facts(), gate=gate, current={"path": request.to, "version": now}
    )


def _scores(run: Run, candidate: Opened, current: Opened | None, metric: str) -> dict[str, Any]:
    if not run.request.inputs:
        measured = candidate.model.facts["metrics"]
        if current or not measured:
            raise InputError("Give labelled documents as INPUT, for the gate to judge by.")
        return {"candidate": measured[metric]}
    documents = run.read(labels="required")
    from wenlei.spark.prediction import evaluate

    models = [each.model for each in (candidate, current) if each]
    with run.stage("classify"):
        tallies = evaluate(documents, models)
    run.account(None)
    found: dict[str, Any] = {}
    for name, tally, model in zip(("candidate", "current"), tallies, models, strict=False):
        facts = tally.facts(model)
        found |= {name: facts["metrics"][metric], f"{name}_overlap": facts["overlap"]["share"]}
        warn_of_overlap(run, facts["overlap"]["share"], f"the {name} model")
    return found


def _verdict(candidate: float, current: float | None, settings: GateSettings) -> dict[str, Any]:
    scored = f"The candidate's {settings.metric} is {candidate:.4f}"
    if candidate < settings.floor:
        return {"passed": False, "reason": f"{scored}, under the floor of {settings.floor}."}
    if current is None:
        return {"passed": True, "reason": f"{scored}, and there is no current model."}
    passed = round(current - candidate, 12) <= settings.max_drop
    allowance = f"{'within' if passed else 'beyond'} the allowed drop of {settings.max_drop}"
    return {
        "passed": passed,
        "reason": f"{scored} and the current model's {current:.4f}: {allowance}.",
    }


def _roll_back(folder: str, version: str | None) -> dict[str, Any]:
    """Publish again the named version, or the one that the current model first replaced."""
    current = versions.read(folder)
    version = version or current.manifest.get("replaces")
    if version is None:
        raise InputError(f"{folder} has no earlier model to go back to.")
    earlier = versions.read(folder, version)
    # It keeps its own `replaces`, so that a second rollback goes further back. It takes the
    # current date, so that a backfill does not undo the rollback.
    manifest = {**earlier.manifest, "as_of": current.manifest.get("as_of")}
    name = versions.copy(replace(earlier, manifest=manifest), folder)
    gate = {"passed": True, "reason": f"Rolled back to {earlier.name}."}
    return {"gate": gate, "current": {"path": folder, "version": name}}


def _publish(stored: versions.Stored, folder: str, as_of: str | None) -> str:
    replaces = next(reversed(versions.names(folder)), None)
    manifest = {**stored.manifest, "as_of": as_of, "replaces": replaces}
    return versions.copy(replace(stored, manifest=manifest), folder)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"--as-of must be a date such as 2026-03-01, not {text!r}.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
