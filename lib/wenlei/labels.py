"""One spelling for each class."""

import unicodedata

import pyarrow as pa

FASTTEXT_PREFIX = "__label__"


def canonical_labels(labels: pa.Array) -> pa.Array:
    """Labels without fastText's prefix, and with accents composed, which macOS stores apart."""
    names = labels.unique().drop_null().to_pylist()
    spelled = {x: unicodedata.normalize("NFC", x.replace(FASTTEXT_PREFIX, "") or x) for x in names}
    if all(name == new for name, new in spelled.items()):
        return labels
    return pa.array([spelled.get(label) for label in labels.to_pylist()], labels.type)
