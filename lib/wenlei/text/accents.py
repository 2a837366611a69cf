"""Joining accents that are stored apart from their letters, as macOS and some PDFs store them."""

import unicodedata

import numpy as np

from wenlei.jit.kernels import kernel
from wenlei.text.normalise import DROPPED


def join_accents(codes: np.ndarray, offsets: np.ndarray) -> None:
    """Compose each letter with the marks after it, in place, as Unicode's NFC does."""
    for letter, mark in _letters_and_marks(codes, offsets):
        composed = unicodedata.normalize("NFC", chr(codes[letter]) + chr(codes[mark]))
        if len(composed) == 1:
            codes[letter], codes[mark] = ord(composed), DROPPED


@kernel
def _letters_and_marks(codes: np.ndarray, offsets: np.ndarray) -> list[tuple[int, int]]:
    """The place of each combining accent, after that of the letter that it belongs to."""
    found = []
    for row in range(len(offsets) - 1):
        letter = offsets[row]
        for at in range(offsets[row] + 1, offsets[row + 1]):
            if 0x300 <= codes[np.uint64(at)] < 0x370:
                found.append((letter, at))
            else:
                letter = at
    return found
