"""Fitting one classifier with settled settings: on an engine, or on the sample when tuning."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wenlei import defaults
from wenlei.learn import bayes, fuzzy, linear
from wenlei.learn.blocks import Block, Blocks, group_indicator, unit_rows
from wenlei.learn.scorer import Scorer
from wenlei.settings import TrainSettings

# Fuzzy C-means' rounds on the sample, before those on the whole corpus.
_SAMPLE_ROUNDS = 3


class Trained(NamedTuple):
    """A scorer, each of its components' documents, and how fuzzy C-means went if it ran."""

    scorer: Scorer
    masses: np.ndarray
    clustering: fuzzy.Fit | None = None


def fit(
    sample: Block,
    blocks: Blocks,
    settings: TrainSettings,
    on_round: Callable[[], None] = lambda: None,
) -> Trained:
    """Learn from `blocks`. `sample` is some or all of their rows, and gives the start."""
    if settings.keep_similar < 1:
        limits, is_all = _distance_limits(sample, settings.keep_similar), blocks is sample
        sample = _typical_rows(sample, *limits)
        blocks = sample if is_all else blocks.map(_typical_rows, *limits)
    centres, clustering = fuzzy.one_centre_each(sample.classes, sample.vectors.shape[1]), None
    if settings.classifier == "fuzzy-bayes":
        centres = bayes.first_sub_topics(sample, settings)
        clustering = fuzzy.fit(sample, centres, settings, _SAMPLE_ROUNDS)
        if blocks is not sample:
            rounds = defaults.rounds(settings)
            clustering = fuzzy.fit(blocks, clustering.centres, settings, rounds, on_round)
        centres = clustering.centres
    sums = bayes.sums_by_sub_topic(blocks, centres, settings.fuzzifier)
    on_round()
    scorer = bayes.from_sums(sums, centres.component_class, settings.smoothing)
    if settings.classifier == "linear":
        scorer = _blended(
            linear.fit(sample, blocks, sums, settings, on_round), scorer, settings.blend
        )
    return Trained(scorer, sums.masses, clustering)


def _blended(scorer: Scorer, other: Scorer, share: float | None) -> Scorer:
    """Where documents are short and few, the two kinds of model make different mistakes."""
    if not share:
        return scorer
    table = scorer.table + other.table * np.float32(share)
    return Scorer(
        table, other.floors * share, scorer.biases + other.biases * share, scorer.component_class
    )


def _distance_limits(sample: Block, share: float) -> tuple[fuzzy.Centres, np.ndarray]:
    """Each class's centre, and the distance from it within which this `share` of the class lies."""
    means = unit_rows(group_indicator(sample.class_numbers, sample.classes) @ sample.vectors)
    centres = fuzzy.Centres(means, np.arange(sample.classes))
    distances, limits = _distances(sample, centres), np.full(sample.classes, np.inf)
    for label in np.unique(sample.class_numbers):
        own = distances[sample.class_numbers == label]
        limits[label] = np.quantile(own, share, method="inverted_cdf")
    return centres, limits


def _typical_rows(block: Block, centres: fuzzy.Centres, limits: np.ndarray) -> Block:
    """Xin's filter: the documents that are near the centre of their class."""
    return block.take(np.flatnonzero(_distances(block, centres) <= limits[block.class_numbers]))


def _distances(block: Block, centres: fuzzy.Centres) -> np.ndarray:
    parts = (fuzzy.squared_distances(x, centres.of(label))[:, 0] for label, x in block.by_class())
    return np.concatenate([[], *parts])
