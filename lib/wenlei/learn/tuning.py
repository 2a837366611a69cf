"""Trying alternatives to the default settings on held-out documents."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from wenlei import defaults
from wenlei.learn.validation import Trial, Validation
from wenlei.settings import TrainSettings
from wenlei.threads import thread_map

_TRIAL_ENTRIES = 3_000_000
_TRIAL_CLASSES = 48
_MIN_TO_TUNE_ON = 50
# A trial must win by this many standard errors, or the choices would follow the noise.
_STANDARD_ERRORS = 1.0


class Choice(NamedTuple):
    setting: str
    value: Any
    reason: str


def tune(
    asked: TrainSettings, start: TrainSettings, validation: Validation | None
) -> tuple[TrainSettings, list[Choice]]:
    """Try each alternative to `start` for a linear model, and keep those that clearly win."""
    if start.classifier != "linear":
        return start, []
    if validation is None or len(validation.held_labels) < _MIN_TO_TUNE_ON:
        why = "the defaults stand: there are too few held-out documents to choose by"
        return start, [Choice("classifier", start.classifier, why)]
    subsample = validation.smaller(_TRIAL_ENTRIES, _TRIAL_CLASSES)
    alternatives = list(_alternatives(asked, start))
    # Terms were ranked on all training rows. On a subsample, that ranking leaks the labels of the
    # omitted rows and favours a small vocabulary, so `features` is not tuned there.
    if asked.features is None and subsample is validation:
        alternatives.append({"features": max(len(validation.vocabulary) // 4, 1)})
    settings, reasons = _try(start, alternatives, subsample) if alternatives else (start, {})
    if asked.features is None and subsample is not validation:
        reasons["features"] = "the usual budget for a corpus of this size"
    if settings.classifier != "linear":
        own = defaults.CLASSIFIER_SETTINGS["linear"]
        reasons = {k: why for k, why in reasons.items() if k not in own}
    return settings, [Choice(name, getattr(settings, name), why) for name, why in reasons.items()]


def _alternatives(asked: TrainSettings, start: TrainSettings) -> Iterator[dict[str, Any]]:
    """Changes to `start`. The first key names the choice."""
    if defaults.for_counting(asked).classifier == "auto":
        bayes = defaults.for_bayes(asked)
        yield {"classifier": "fuzzy-bayes", "features": bayes.features, "idf": bayes.idf}
    if asked.kinds is None and not asked.pos:
        yield {"kinds": ("words", "title")}
    if asked.stopwords is None and not asked.pos:
        yield {"stopwords": "builtin"}
    if asked.cost is None and start.cost:
        yield {"cost": round(start.cost / 3, 3)}
        yield {"cost": round(start.cost * 3, 3)}
    if asked.class_weights is None:
        yield {"class_weights": "none"}
    if asked.blend is None:
        yield {"blend": 0.05}


def _try(
    start: TrainSettings, alternatives: list[dict[str, Any]], validation: Validation
) -> tuple[TrainSettings, dict[str, str]]:
    candidates = [start.replace(**change) for change in alternatives]
    *trials, base = thread_map(validation.trial, [*candidates, start])
    outcomes = sorted(
        zip(alternatives, trials, strict=True), key=lambda pair: -_gain(pair[1], base)
    )
    settings, best, reasons = start, base, {}
    for change, trial in outcomes:
        name, value = next(iter(change.items()))
        if name in reasons or settings.classifier != start.classifier:
            continue
        rival = base
        if _wins(trial, base) and best is not base:
            # It won alone, but must also add to the changes that are already in.
            trial, rival = validation.trial(settings.replace(**change)), best
        if _wins(trial, rival):
            reasons[name] = f"beat {_shown(getattr(settings, name))}: {_versus(trial, rival)}"
            settings, best = settings.replace(**change), trial
        else:
            reasons[name] = f"{_shown(value)} was not clearly better: {_versus(trial, rival)}"
    order = dict.fromkeys(next(iter(change)) for change in alternatives)
    return settings, {name: reasons[name] for name in order if name in reasons}


def _gains(trial: Trial, other: Trial) -> np.ndarray:
    """Each document's fall in Brier loss, weighted so that small classes count too.

    Their mean is halfway between the micro average and the macro average.
    """
    sizes = np.bincount(trial.labels)
    per_class = len(trial.labels) / np.count_nonzero(sizes) / sizes[trial.labels]
    return (other.losses - trial.losses) * (1 + per_class) / 2


def _gain(trial: Trial, other: Trial) -> float:
    return float(_gains(trial, other).mean())


def _wins(trial: Trial, other: Trial) -> bool:
    gains = _gains(trial, other)
    clearly = gains.mean() > max(_STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)), 1e-4)
    # Better probabilities alone are no reason to give more wrong answers.
    flips = trial.right.astype(int) - other.right
    return bool(clearly and flips.sum() >= -np.sqrt(np.count_nonzero(flips)) / 2)


def _versus(trial: Trial, other: Trial) -> str:
    accuracy = f"{trial.right.mean():.1%} against {other.right.mean():.1%}"
    return f"{accuracy}, Brier loss {trial.losses.mean():.4f} against {other.losses.mean():.4f}"


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    return f"{value:,}" if isinstance(value, int) else str(value)
