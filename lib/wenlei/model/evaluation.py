"""A tally of a model's answers on labelled documents, which adds up across partitions."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from wenlei.learn import metrics
from wenlei.learn.sampling import in_sample
from wenlei.model import answers
from wenlei.model.model import Model
from wenlei.text.html import strip_pages
from wenlei.text.masking import without_private

_MISTAKES = 25
_SNIPPET = 160


@dataclass
class Evaluation:
    """`counts` has the words, the known words, and the texts checked and found in training."""

    confusion: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    histogram: np.ndarray = field(default_factory=lambda: np.zeros((metrics.CONFIDENCE_STEPS, 3)))
    counts: Counter[str] = field(default_factory=Counter)
    mistakes: list[dict[str, Any]] = field(default_factory=list)

    def add(self, model: Model, batch: pa.RecordBatch) -> list[str | None]:
        """`batch` has the columns id, label, title and text. Returns each row's prediction."""
        names = np.array([*model.classes, None], object)
        every_prediction: list[str | None] = []
        for rows, scored in answers.in_slices(model, batch["title"], batch["text"], True):
            chosen, confidence = answers.decide(scored, 0.0)
            labels, predictions = np.array(batch["label"][rows].to_pylist(), object), names[chosen]
            answered, right = chosen >= 0, labels == predictions
            self.confusion.update(zip(labels, predictions, strict=True))
            self.histogram += metrics.confidence_histogram(confidence[answered], right[answered])
            checked = scored.fingerprints[in_sample(scored.fingerprints, model.seen.share)]
            self.counts.update(
                words=int(scored.counts.words.sum()),
                known_words=int(model.vocabulary.known_words(scored.counts).sum()),
                checked=len(checked),
                seen=model.seen.count_among(checked),
            )
            wrong = np.flatnonzero(answered & ~right)
            wrong = wrong[np.argsort(-confidence[wrong], kind="stable")[:_MISTAKES]]
            found = _mistakes(batch[rows].take(wrong), predictions[wrong], confidence[wrong])
            self.mistakes = _most_confident(self.mistakes + found)
            every_prediction += predictions.tolist()
        return every_prediction

    def __add__(self, other: "Evaluation") -> "Evaluation":
        return Evaluation(
            self.confusion + other.confusion,
            self.histogram + other.histogram,
            self.counts + other.counts,
            _most_confident(self.mistakes + other.mistakes),
        )

    def facts(self, model: Model) -> dict[str, Any]:
        """The parts of a run record."""
        unseen = sorted({label for label, _ in self.confusion} - set(model.classes))
        share = self.counts["seen"] / max(self.counts["checked"], 1)
        return {
            "metrics": {
                **metrics.measure(self.confusion, self.histogram),
                "unseen_classes": unseen,
            },
            "overlap": {
                "documents": round(share * self.confusion.total()),
                "share": share,
                "estimated": model.seen.share < 1,
            },
            "drift": term_drift(model, self.counts["words"], self.counts["known_words"]),
            "mistakes": self.mistakes,
        }


def term_drift(model: Model, words: int, known_words: int) -> dict[str, Any]:
    """The share of words outside the vocabulary: here, and in training's held-out documents."""
    return {
        "unknown_term_rate": 1 - known_words / words if words else None,
        "training_unknown_term_rate": model.calibration.unknown_term_rate,
    }


def _most_confident(mistakes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(mistakes, key=lambda each: (-each["confidence"], str(each["id"])))[:_MISTAKES]


def _mistakes(
    rows: pa.RecordBatch, predictions: np.ndarray, confidence: np.ndarray
) -> list[dict[str, Any]]:
    # Texts are masked before they are truncated, since half a phone number would not be masked.
    titles, texts = map(without_private, strip_pages(rows["title"], rows["text"]))
    columns = rows["id"].to_pylist(), rows["label"].to_pylist(), predictions, confidence.tolist()
    return [
        {
            **dict(zip(("id", "label", "prediction", "confidence"), values, strict=True)),
            "text": " ".join(f"{title} {text}".split())[:_SNIPPET],
        }
        for title, text, *values in zip(titles, texts, *columns, strict=True)
    ]
