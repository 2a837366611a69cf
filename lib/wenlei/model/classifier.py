"""`wenlei.load`: classifying in Python, with no JVM."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from wenlei.column_names import are_titled, find_roles
from wenlei.errors import InputError, listed
from wenlei.features.featurizer import string_array
from wenlei.model import answers, layout, versions
from wenlei.model.model import Model, Scored, lacks_titles
from wenlei.settings import AnswerSettings

Strings: TypeAlias = Iterable[str | None] | pa.Array | pa.ChunkedArray
# Strings, or a table with a column of them. To a type checker, a DataFrame is `Strings` too.
Texts: TypeAlias = Strings | pa.Table | pa.RecordBatch

# So few texts were typed to try the model out, and nobody expects them to have titles.
_A_FEW_TEXTS = 10


def load(model_dir: str | os.PathLike[str], version: str | None = None) -> "Classifier":
    """The newest complete version in a model folder or URI, or the named one."""
    stored = versions.read(os.fspath(model_dir), version)
    return Classifier(layout.from_stored(stored.tables, stored.manifest), stored.name)


class Classifier:
    """A stored model. It never changes, and may be used from several threads."""

    def __init__(self, model: Model, version: str) -> None:
        self.model, self.version = model, version

    def __repr__(self) -> str:
        size = f"{len(self.classes)} classes, {len(self.model.vocabulary):,} terms"
        return f"<wenlei {self.model.settings.classifier} model {self.version}: {size}>"

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self.model.classes)

    @property
    def terms(self) -> list[str]:
        """The selected terms, best first."""
        return self.model.vocabulary.terms.to_pylist()

    def predict(
        self,
        texts: Texts,
        titles: Strings | None = None,
        *,
        min_confidence: float | None = None,
        target_precision: float | None = None,
    ) -> list[str | None]:
        """A label for each text. None for a text with no known term, or too little confidence."""
        wanted = AnswerSettings(min_confidence=min_confidence, target_precision=target_precision)
        threshold, labels = self.model.threshold(wanted), [*self.model.classes, None]
        chosen = (answers.decide(scored, threshold)[0] for scored in self._scored(texts, titles))
        return [labels[number] for numbers in chosen for number in numbers.tolist()]

    def predict_proba(self, texts: Texts, titles: Strings | None = None) -> np.ndarray:
        """Calibrated probabilities, texts by classes. With no known term, the classes' shares."""
        parts = (scored.probabilities for scored in self._scored(texts, titles))
        return np.concatenate([np.empty((0, len(self.model.classes))), *parts])

    def answers(
        self, texts: Texts, titles: Strings | None = None, **settings: Any
    ) -> list[dict[str, Any]]:
        """The rows that `wenlei predict` would write, with its `top_k`, `explain` and so on."""
        wanted = AnswerSettings(**settings)
        batches = (answers.answer(self.model, each, wanted) for each in self._scored(texts, titles))
        return [row for batch in batches for row in batch.to_pylist()]

    def explain(self, text: str, title: str | None = None) -> dict[str, Any]:
        """The prediction, its confidence, the runners-up, the deciding terms and the sub-topic."""
        return self.answers([text], [title], top_k=3, explain=True)[0]

    def _scored(self, texts: Texts, titles: Strings | None) -> Iterator[Scored]:
        if names := _column_names(texts):
            table: Any = texts
            text, title = _text_and_title(names, self.model)
            texts, titles = table[text], table[title] if title and titles is None else titles
        elif _is_one_row(texts, self.model):
            raise TypeError("texts is one row of a table; pass frame.iloc[[n]] or its text")
        bodies = _as_array(texts, "texts")
        heads = (
            pa.nulls(len(bodies), pa.string()) if titles is None else _as_array(titles, "titles")
        )
        if self.model.title_column and (names or len(bodies) > _A_FEW_TEXTS):
            sampled = heads.slice(0, 1000).to_pylist()
            if sampled and not are_titled(sum(map(bool, sampled)), len(sampled)):
                warnings.warn(lacks_titles(self.model.title_column), stacklevel=3)
        if len(heads) != len(bodies):
            raise InputError(f"There are {len(bodies):,} texts but {len(heads):,} titles.")
        return (scored for _, scored in answers.in_slices(self.model, heads, bodies))


def _column_names(texts: Any) -> list[Any]:
    """The columns of a DataFrame, an Arrow table or a dictionary. A plain list has none."""
    if hasattr(type(texts), "sparkSession"):
        raise TypeError("For a Spark DataFrame, use wenlei.ml.load(...).transform(...)")
    if isinstance(texts, Mapping):
        return list(texts)
    if isinstance(texts, pa.Table | pa.RecordBatch):
        return list(texts.column_names)
    # Asked of the type, since a pandas Series has its index's values as attributes.
    return list(texts.columns) if hasattr(type(texts), "columns") else []


def _is_one_row(texts: Any, model: Model) -> bool:
    """Whether this is a pandas Series whose index holds a table's column names."""
    return hasattr(texts, "iloc") and (model.columns.get("text") or "text") in texts.index


def _text_and_title(names: list[Any], model: Model) -> tuple[Any, Any]:
    """The columns that the model was trained on, or those with the usual names."""
    roles = find_roles(list(map(str, names)), {}, model.columns)
    others = [at for at in range(len(names)) if at not in roles.values()]
    if "text" not in roles:
        if "title" in roles and not others:
            roles["text"] = roles.pop("title")
        elif len(others) == 1 and "title" not in roles:
            roles["text"] = others[0]
        else:
            raise InputError(
                f"Cannot tell the column of texts among {listed(list(map(str, names)))}. "
                "Pass that column itself."
            )
    return names[roles["text"]], names[roles["title"]] if "title" in roles else None


def _as_array(strings: Strings, name: str) -> pa.Array:
    if isinstance(strings, pa.Array | pa.ChunkedArray):
        if strings.type in (pa.string(), pa.large_string()):
            return strings if isinstance(strings, pa.Array) else strings.combine_chunks()
        strings = strings.to_pylist()
    if _column_names(strings):
        raise TypeError(f"{name} must be one column, and a table has several of that name")
    if isinstance(strings, str | bytes):
        raise TypeError(f"{name} must be a list of strings; put a single one in brackets")
    return string_array(
        [each if isinstance(each, str) else _missing(each, name) for each in strings]
    )


def _missing(value: Any, name: str) -> str:
    """pandas marks a missing text as None, NaN or NA."""
    if value is None or str(value) in ("nan", "<NA>"):
        return ""
    raise TypeError(f"{name} must hold strings, not {type(value).__name__}")
