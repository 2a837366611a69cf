"""Joining accents that are stored apart from their letters, as macOS and some PDFs store them."""

import unicodedata

import numpy as np

from wenlei.text.normalise import DROPPED


def join_accents(codes: np.ndarray, offsets: np.ndarray) -> None:
    """Compose each letter with the marks after it, in place, as Unicode's NFC does."""
    marks = np.flatnonzero((codes >= 0x300) & (codes < 0x370))
    # A mark at the start of a text does not belong to the last letter of the text before it.
    marks = marks[offsets[np.searchsorted(offsets, marks)] != marks]
    letter = previous = -1
    for mark in marks.tolist():
        if mark - 1 != previous:
            letter = mark - 1
        previous = mark
        composed = unicodedata.normalize("NFC", chr(codes[letter]) + chr(codes[mark]))
        if len(composed) == 1:
            codes[letter], codes[mark] = ord(composed), DROPPED
