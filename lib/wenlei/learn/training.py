"""Fitting one classifier with settled settings: on Spark, or on the sample when tuning."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from wenlei.learn import bayes, fuzzy, linear
from wenlei.learn.blocks import Block, Blocks, membership_matrix, unit_rows
from wenlei.learn.scorer import Scorer
from wenlei.settings import TrainSettings

# Centres settle on the sample first, so the whole corpus needs few rounds.
_SAMPLE_ROUNDS = 3
_FUZZY_ROUNDS = 2


class Trained(NamedTuple):
    """A scorer, each of its components' documents, and how fuzzy C-means went if it ran."""

    scorer: Scorer
    masses: np.ndarray
    clustering: fuzzy.Fit | None = None


def fit(
    sample: Block,
    blocks: Blocks,
    classes: int,
    settings: TrainSettings,
    on_round: Callable[[], None] = lambda: None,
) -> Trained:
    """Learn from `blocks`. `sample` is some or all of their rows, and gives the start."""
    if settings.keep_similar < 1:
        keep, alone = typical_rows(sample, classes, settings.keep_similar), blocks is sample
        sample = sample.filtered(keep)
        blocks = sample if alone else blocks.filtered(keep)
    centres, clustering = fuzzy.one_centre_each(classes, sample.vectors.shape[1]), None
    if settings.classifier == "fuzzy-bayes":
        centres = bayes.first_sub_topics(sample, classes, settings)
        clustering = fuzzy.fit(sample, centres, settings, _SAMPLE_ROUNDS)
        if blocks is not sample:
            rounds = settings.iterations or _FUZZY_ROUNDS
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


def typical_rows(sample: Block, classes: int, share: float) -> Callable[[Block], np.ndarray]:
    """Xin's filter: a test that passes the `share` of each class that is nearest its centre."""
    means = unit_rows(membership_matrix(sample.labels, classes) @ sample.vectors)
    centres, limits = fuzzy.Centres(means, np.arange(classes)), np.full(classes, np.inf)
    distances = _distances(sample, centres)
    for label in np.unique(sample.labels):
        limits[label] = np.quantile(distances[sample.labels == label], share, method="inverted_cdf")
    return partial(_is_near, centres, limits)


def _distances(block: Block, centres: fuzzy.Centres) -> np.ndarray:
    parts = (fuzzy.squared_distances(x, centres.of(label))[:, 0] for label, x in block.by_class())
    return np.concatenate([[], *parts])


def _is_near(centres: fuzzy.Centres, limits: np.ndarray, block: Block) -> np.ndarray:
    return _distances(block, centres) <= limits[block.labels]
