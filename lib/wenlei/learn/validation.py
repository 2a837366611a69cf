"""Judging settings on the held-out part of the sample."""

from typing import NamedTuple

import numpy as np

from wenlei.features.counts import TermCounts
from wenlei.features.stopwords import builtin_stop_words, stop_keys
from wenlei.features.vocabulary import Vocabulary
from wenlei.learn import calibration, training
from wenlei.learn.blocks import Block
from wenlei.learn.sampling import Sample
from wenlei.settings import KINDS, TrainSettings

# Scores are held for documents by classes.
_MAX_SCORES = 4_000_000


class Trial(NamedTuple):
    """How a model did on the held-out documents. A prediction of -1 is no answer."""

    labels: np.ndarray
    predictions: np.ndarray
    confidence: np.ndarray
    losses: np.ndarray
    scale: calibration.Scale
    unknown_term_rate: float | None = None

    @property
    def right(self) -> np.ndarray:
        return self.predictions == self.labels


class Validation(NamedTuple):
    """A sample's training and held-out rows, over terms selected from the training rows alone."""

    vocabulary: Vocabulary
    ranks: np.ndarray
    stop_words: np.ndarray
    classes: int
    train: TermCounts
    train_labels: np.ndarray
    held: TermCounts
    held_labels: np.ndarray

    @staticmethod
    def of(sample: Sample, held: np.ndarray, vocabulary: Vocabulary) -> "Validation":
        columns, classes = vocabulary.table.find(sample.keys), sample.classes
        train_rows = np.flatnonzero(~held)
        held_rows = _thinned(np.flatnonzero(held), _MAX_SCORES / classes / held.sum())
        stopped = vocabulary.table.find(stop_keys(builtin_stop_words()))
        stop_words = np.isin(np.arange(len(vocabulary)), stopped)
        train = sample.counts.take(train_rows, columns), sample.labels[train_rows]
        kept_back = sample.counts.take(held_rows, columns), sample.labels[held_rows]
        return Validation(
            vocabulary, np.arange(len(vocabulary)), stop_words, classes, *train, *kept_back
        )

    def smaller(self, most_entries: int, most_classes: int) -> "Validation":
        """A subsample that is quick to fit: some classes, and some of their training rows."""
        classes = _thinned(np.arange(self.classes), most_classes / self.classes)
        train, held = (
            np.flatnonzero(np.isin(x, classes)) for x in (self.train_labels, self.held_labels)
        )
        train = _thinned(train, most_entries / max(np.diff(self.train.offsets)[train].sum(), 1))
        if len(train) == self.train.rows or not len(train) or not len(held):
            return self
        counts = self.train.take(train)
        used = np.bincount(counts.columns, minlength=len(self.vocabulary)) > 1
        columns = np.where(used, np.cumsum(used) - 1, -1)
        return Validation(
            self.vocabulary.take(np.flatnonzero(used)),
            self.ranks[used],
            self.stop_words[used],
            len(classes),
            counts.take(columns=columns),
            np.searchsorted(classes, self.train_labels[train]),
            self.held.take(held, columns),
            np.searchsorted(classes, self.held_labels[held]),
        )

    def trial(self, settings: TrainSettings) -> Trial:
        """Fit on the training rows, with the terms that `settings` allow, and calibrate."""
        allowed = np.isin(KINDS, settings.kinds or KINDS)[self.vocabulary.kinds]
        if settings.stopwords == "builtin":
            allowed &= ~self.stop_words
        rows = np.flatnonzero(allowed & (self.ranks < (settings.features or np.inf)))
        vocabulary, train, held = self.vocabulary, self.train, self.held
        if 0 < len(rows) < len(vocabulary):
            columns = np.full(len(vocabulary), -1)
            columns[rows] = np.arange(len(rows))
            vocabulary = vocabulary.take(rows)
            train, held = train.take(columns=columns), held.take(columns=columns)
        weighting = vocabulary.weighting(settings)
        train_block = Block.of(weighting.vectors(train), self.train_labels, self.classes)
        held_block = Block.of(weighting.vectors(held), self.held_labels, self.classes)
        unknown = 1 - float(vocabulary.known_words(held).sum() / max(held.words.sum(), 1))
        return fit_and_test(train_block, held_block, settings)._replace(unknown_term_rate=unknown)


def fit_and_test(train: Block, held: Block, settings: TrainSettings) -> Trial:
    """Fit on `train`, then calibrate and measure on `held`."""
    scores = training.fit(train, train, settings).scorer.scores(held.vectors)
    labels, answered = held.class_numbers, np.diff(held.vectors.indptr) > 0
    scale = calibration.fit(scores[answered], labels[answered], train.class_numbers)
    shares = scale.probabilities(scores)
    brier_losses = np.square(shares).sum(axis=1) - 2 * shares[np.arange(len(shares)), labels] + 1
    predictions = np.where(answered, scores.argmax(axis=1), -1)
    return Trial(labels, predictions, shares.max(axis=1), brier_losses, scale)


def _thinned(rows: np.ndarray, share: float) -> np.ndarray:
    """Evenly spaced, so that each class keeps its share."""
    if share >= 1:
        return rows
    return rows[np.linspace(0, len(rows) - 1, max(int(len(rows) * share), 1)).astype(np.int64)]
