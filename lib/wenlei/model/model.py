"""A trained model: all that is needed to go from text to class scores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from wenlei.errors import InputError
from wenlei.features.counts import TermCounts
from wenlei.features.featurizer import Featurizer
from wenlei.features.pickling import PickleFieldsOnly
from wenlei.features.vocabulary import Vocabulary
from wenlei.features.weights import Weighting
from wenlei.learn.calibration import Scale
from wenlei.learn.scorer import Scorer
from wenlei.settings import AnswerSettings, TrainSettings

_MIN_ANSWERS = 20


def lacks_titles(column: str) -> str:
    """The warning for input without the titles that a model had in this `column`."""
    return (
        f"The model was trained with titles, from the column {column!r}. "
        "This input lacks them, which costs accuracy."
    )


class Calibration(NamedTuple):
    """What the held-out documents showed. Without any, scores are taken as they are."""

    scale: Scale = Scale()
    precision_curve: tuple[dict[str, float], ...] = ()
    unknown_term_rate: float | None = None


class TrainingHashes(NamedTuple):
    """The sorted fingerprints of a `share` of the training texts, to detect overlap."""

    fingerprints: np.ndarray
    share: float

    def count_among(self, fingerprints: np.ndarray) -> int:
        """How many of these were seen in training."""
        first, last = (self.fingerprints.searchsorted(fingerprints, x) for x in ("left", "right"))
        return int(np.count_nonzero(last > first))


class Scored(NamedTuple):
    """Some documents on their way to an answer. `fingerprints` is empty unless asked for."""

    counts: TermCounts
    vectors: sparse.csr_array
    component_scores: np.ndarray
    probabilities: np.ndarray
    fingerprints: np.ndarray

    @property
    def has_terms(self) -> np.ndarray:
        return np.diff(self.counts.offsets) > 0


@dataclass(frozen=True)
class Model(PickleFieldsOnly):
    """`masses` is the number of training documents of each of the scorer's components."""

    settings: TrainSettings
    featurizer: Featurizer
    stop_words: tuple[str, ...]
    vocabulary: Vocabulary
    scorer: Scorer
    masses: np.ndarray
    class_sizes: dict[str, int]
    calibration: Calibration
    seen: TrainingHashes
    facts: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def classes(self) -> list[str]:
        return list(self.class_sizes)

    @property
    def columns(self) -> dict[str, str | None]:
        """The training data's column for each role. Models of format 1 do not have them."""
        return self.facts.get("columns", {})

    @property
    def title_column(self) -> str | None:
        """The training data's column of titles, if most of its rows had one."""
        return self.columns.get("title") if self.facts.get("titled", True) else None

    @cached_property
    def weighting(self) -> Weighting:
        return self.vocabulary.weighting(self.settings)

    @property
    def rows_at_once(self) -> int:
        """Bounds the table of documents by components."""
        return max(min(2_000_000 // len(self.masses), 2048), 1)

    def score(self, titles: pa.Array, texts: pa.Array, fingerprints: bool = False) -> Scored:
        """A document with no known term gets the classes' shares of the training data."""
        seed = self.settings.seed if fingerprints else None
        counts, prints = self.featurizer.count(titles, texts, self.vocabulary.table, seed)
        vectors = self.weighting.vectors(counts)
        components = self.scorer.component_scores(vectors)
        scores = self.scorer.class_scores(components)
        shares = self.calibration.scale.probabilities(scores)
        scored = Scored(counts, vectors, components, shares, prints)
        if not scored.has_terms.all():
            sizes = np.array(list(self.class_sizes.values()))
            shares[~scored.has_terms] = sizes / sizes.sum()
        return scored

    def threshold(self, wanted: AnswerSettings) -> float:
        """The confidence under which there is no answer."""
        least, target = wanted.min_confidence or 0.0, wanted.target_precision
        if target is None:
            return least
        # A few right answers at the top prove no precision.
        fewest = min(1 / max(1 - target, 1e-9), _MIN_ANSWERS)
        curve = [point for point in self.calibration.precision_curve if point["answers"] >= fewest]
        if not curve:
            raise InputError(
                "--target-precision needs a model that was trained with more held-out documents. "
                "Train on more documents or with --validation above 0, or use --min-confidence."
            )
        reaching = [point["threshold"] for point in curve if point["precision"] >= target]
        if not reaching:
            best = max(point["precision"] for point in curve)
            raise InputError(
                f"--target-precision {target} is out of this model's reach: "
                f"its best on held-out documents was {best:.3f}."
            )
        # If the lowest threshold meets the target, even less confident documents are answered.
        return max(least, 0.0 if reaching[0] == curve[0]["threshold"] else reaching[0])
