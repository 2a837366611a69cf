"""Joining texts that have a space after every character, as corpora for character models do."""

import numpy as np

from wenlei.jit.kernels import kernel, step
from wenlei.text.normalise import DROPPED, SPACE

_TAB, _NO_BREAK_SPACE, _IDEOGRAPHIC_SPACE = 0x09, 0xA0, 0x3000


@kernel
def join_spaced(codes: np.ndarray, offsets: np.ndarray) -> None:
    """Overwrite the spaces between such a text's characters with `DROPPED`, in place.

    Wider gaps were spaces in the original text, and are kept. If Latin words and numbers are
    unbroken, as BERT's tokeniser leaves them, the space between two of them is kept too.
    """
    for row in range(len(offsets) - 1):
        text = codes[offsets[row] : offsets[row + 1]]
        width, whole_words = _spacing(text)
        if not width:
            continue
        last = -1
        for at in range(len(text)):
            if _is_space(text[at]):
                continue
            is_gap = last >= 0 and at - last - 1 == width
            if is_gap and not (whole_words and _is_in_word(text[last]) and _is_in_word(text[at])):
                for space in range(last + 1, at):
                    text[space] = DROPPED
            last = at


@step
def _spacing(text: np.ndarray) -> tuple[int, bool]:
    """The gap between characters (0 in ordinary text), and whether any words are unbroken."""
    width, last = len(text), -1
    has_han = has_parted_han = whole_words = False
    for at in range(len(text)):
        if _is_space(text[at]):
            continue
        if text[at] < SPACE:  # A line ends.
            last = -1
            continue
        has_han |= _is_han(text[at])
        if last >= 0:
            both_han = _is_han(text[last]) and _is_han(text[at])
            if at > last + 1:
                width = min(width, at - last - 1)
                has_parted_han |= both_han
            elif both_han:
                # Ordinary text returns here within its first few characters.
                return 0, False
            else:
                whole_words = True
        last = at
    is_spaced = has_parted_han if whole_words else has_han
    return (width if is_spaced else 0), whole_words


@step
def _is_han(code: int) -> bool:
    return 0x3400 <= code <= 0x9FFF or 0xF900 <= code <= 0xFAFF or 0x20000 <= code < 0x40000


@step
def _is_space(code: int) -> bool:
    return code in (SPACE, _TAB, _NO_BREAK_SPACE, _IDEOGRAPHIC_SPACE)


@step
def _is_in_word(code: int) -> bool:
    """Digits, and the letters of the Latin, Greek and Cyrillic alphabets."""
    return 0x30 <= code <= 0x39 or 0x61 <= code | 0x20 <= 0x7A or 0xC0 <= code < 0x530
