"""A model as Parquet tables and a manifest. `docs/model.md` describes them."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from wenlei.features.featurizer import Featurizer
from wenlei.features.vocabulary import Vocabulary
from wenlei.learn.scorer import Scorer
from wenlei.model.model import Calibration, Model, Seen
from wenlei.settings import TrainSettings
from wenlei.text.dictionary import Entry
from wenlei.text.normalise import Folding
from wenlei.text.rules import stored_rules

_DICTIONARY = pa.schema([("word", pa.string()), ("freq", pa.int64()), ("tag", pa.string())])


def to_stored(model: Model) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    vocabulary, scorer, featurizer = model.vocabulary, model.scorer, model.featurizer
    columns: dict[str, dict[str, Any]] = {
        "terms": {
            "term": vocabulary.terms,
            "doc_freq": vocabulary.doc_freq,
            "occurrences": vocabulary.occurrences,
        },
        "components": {
            "class": scorer.component_class.astype(np.int32),
            "documents": model.masses,
            "bias": scorer.biases,
            "floor": scorer.floors,
            "weights": np.diff(scorer.table.indptr).astype(np.int32),
        },
        "weights": {"term": scorer.table.indices.astype(np.int32), "weight": scorer.table.data},
        "stop_words": {"word": pa.array(model.stop_words, pa.string())},
        "folding": {"source": featurizer.folding.sources, "target": featurizer.folding.targets},
        "seen": {"fingerprint": model.seen.fingerprints},
    }
    tables = {name: pa.table(each) for name, each in columns.items()}
    tables["dictionary"] = pa.Table.from_pylist(
        [e._asdict() for e in featurizer.entries], _DICTIONARY
    )
    manifest = {
        "settings": model.settings.as_dict(),
        "text_rules": featurizer.text_rules,
        "class_sizes": model.class_sizes,
        "calibration": model.calibration._asdict(),
        "seen_share": model.seen.share,
        "facts": model.facts,
    }
    return tables, manifest


def from_stored(tables: dict[str, pa.Table], manifest: dict[str, Any]) -> Model:
    def numbers(table: str, *names: str) -> list[np.ndarray]:
        return [_as_numpy(tables[table][name]) for name in names]

    settings, sizes = TrainSettings.of(manifest["settings"]), manifest["class_sizes"]
    entries = tuple(Entry(**row) for row in tables["dictionary"].to_pylist())
    folding = Folding(*numbers("folding", "source", "target"))
    terms = pa.concat_arrays(tables["terms"]["term"].chunks)
    doc_freq, occurrences = numbers("terms", "doc_freq", "occurrences")
    component_class, masses, biases, floors, lengths = numbers(
        "components", "class", "documents", "bias", "floor", "weights"
    )
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    table = sparse.csr_array(
        (*numbers("weights", "weight", "term"), offsets), shape=(len(component_class), len(terms))
    )
    return Model(
        settings,
        Featurizer.of(settings, entries, folding, stored_rules(manifest)),
        tuple(tables["stop_words"]["word"].to_pylist()),
        Vocabulary(terms, doc_freq, occurrences, sum(sizes.values()), len(sizes)),
        Scorer(table, floors, biases, component_class),
        masses,
        sizes,
        Calibration(**manifest["calibration"]),
        Seen(numbers("seen", "fingerprint")[0], manifest["seen_share"]),
        manifest["facts"],
    )


def _as_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """By DLPack: `to_numpy` imports pandas, which takes longer than loading the model."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
