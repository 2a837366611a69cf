"""Settling the settings that the user left open: by rules first, then by trials."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from wenlei.learn.validation import Trial, Validation
from wenlei.settings import KINDS, SUB_TOPIC_SETTINGS, TrainSettings
from wenlei.threads import thread_map

BAYES_FEATURES = 30_000
LINEAR_FEATURES = 200_000

_OWN_SETTINGS = {
    "fuzzy-bayes": SUB_TOPIC_SETTINGS,
    "linear": ("cost", "blend", "class_weights"),
}
# Terms times classes that the linear model may have by default.
_LINEAR_CELLS = 60_000_000
_TRIAL_ENTRIES = 3_000_000
_TRIAL_CLASSES = 48
_FEWEST_TO_TUNE_ON = 50
# A trial must win by this many standard errors, or the choices would follow the noise.
_STANDARD_ERRORS = 1.0


class Choice(NamedTuple):
    setting: str
    value: Any
    reason: str


class CorpusSize(NamedTuple):
    documents: int
    entries: int
    classes: int


def with_term_defaults(asked: TrainSettings) -> TrainSettings:
    """What must be known before counting. A setting of one classifier asks for that one."""
    if asked.classifier == "auto":
        meant = (name for name, own in _OWN_SETTINGS.items() if _given(asked, own))
        asked = asked.replace(classifier=next(meant, "auto"))
    if asked.classifier in ("bayes", "fuzzy-bayes") or asked.pos:
        return asked.with_paper_defaults()
    return asked.defaulting(kinds=KINDS, stopwords="none")


def unused(asked: TrainSettings, classifier: str) -> list[str]:
    """The flags that were given and have no effect."""
    names = [name for other, own in _OWN_SETTINGS.items() if other != classifier for name in own]
    names += ["pos_tags"] * (not asked.pos) + ["frequency_cap"] * (not asked.frequency_factor)
    names += ["df_split", "min_ig"] * (asked.selector != "hybrid")
    return ["--" + name.replace("_", "-") for name in _given(asked, names)]


def _given(asked: TrainSettings, names: Sequence[str]) -> list[str]:
    return [name for name in names if getattr(asked, name) != getattr(TrainSettings, name)]


def with_defaults(asked: TrainSettings, size: CorpusSize) -> TrainSettings:
    """Every open setting, by rule. `auto` starts from the linear model."""
    settings = with_term_defaults(asked)
    # In a small corpus even a term seen once helps; in a large one it only costs time.
    bayes = settings.classifier in ("bayes", "fuzzy-bayes")
    in_large = 3 if bayes else 5
    min_df = 1 if size.entries < 2_000_000 else 2 if size.entries < 10_000_000 else in_large
    short = size.entries < 250 * size.documents
    settings = settings.defaulting(
        character_weight=1.0 if short else 0.5,
        pair_weight=1.4 if short else 0.7,
        min_df=1 if asked.df_split or asked.min_ig is not None else min_df,
    )
    if bayes:
        return settings.defaulting(features=BAYES_FEATURES, idf="xin")
    features = min(LINEAR_FEATURES, max(_LINEAR_CELLS // size.classes, BAYES_FEATURES))
    return settings.replace(classifier="linear").defaulting(
        features=features, idf="smooth", cost=0.7, blend=0.0, class_weights="balanced"
    )


def tune(
    asked: TrainSettings, start: TrainSettings, validation: Validation | None
) -> tuple[TrainSettings, list[Choice]]:
    """Try each alternative to `start` for a linear model, and keep those that clearly win."""
    if start.classifier != "linear":
        return start, []
    if validation is None or len(validation.held_labels) < _FEWEST_TO_TUNE_ON:
        why = "the defaults stand: there are too few held-out documents to choose by"
        return start, [Choice("classifier", start.classifier, why)]
    stand_in = validation.smaller(_TRIAL_ENTRIES, _TRIAL_CLASSES)
    alternatives = list(_alternatives(asked, start))
    # Terms were ranked on all training rows. That would flatter a short list of them in a trial
    # on fewer rows, where it is the only way to learn from the others.
    if asked.features is None and stand_in is validation:
        alternatives.append({"features": max(len(validation.vocabulary) // 4, 1)})
    settings, reasons = _try(start, alternatives, stand_in) if alternatives else (start, {})
    if asked.features is None and stand_in is not validation:
        reasons["features"] = "the usual budget for a corpus of this size"
    if settings.classifier != "linear":
        reasons = {k: why for k, why in reasons.items() if k not in _OWN_SETTINGS["linear"]}
    return settings, [Choice(name, getattr(settings, name), why) for name, why in reasons.items()]


def _alternatives(asked: TrainSettings, start: TrainSettings) -> Iterator[dict[str, Any]]:
    """Changes to `start`. The first key names the choice."""
    if with_term_defaults(asked).classifier == "auto":
        bayes = asked.replace(classifier="fuzzy-bayes").defaulting(
            features=BAYES_FEATURES, idf="xin"
        )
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
    """Each document's fall in Brier loss. Half its weight is its own, half its class's share."""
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
