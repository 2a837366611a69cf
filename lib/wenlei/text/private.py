"""Blanking phone, ID and card numbers and e-mail addresses in normalised text."""

import numpy as np

from wenlei.text.kernels import kernel, step
from wenlei.text.normalise import SPACE

# The shortest local phone number. Error codes, years and stock codes have fewer digits.
PRIVATE_DIGITS = 7

_AT, _DOT = ord("@"), ord(".")
_DIGIT, _NUMBER_GAP, _MAILBOX, _HOST = 1, 2, 4, 8


def _roles() -> np.ndarray:
    roles = np.zeros(128, np.uint8)
    alphanumeric = "0123456789abcdefghijklmnopqrstuvwxyz"
    for role, characters in (
        (_DIGIT, "0123456789"),
        (_NUMBER_GAP, " -.()*_"),
        (_MAILBOX, alphanumeric + "._%+-"),
        (_HOST, alphanumeric + ".-"),
    ):
        roles[list(characters.encode())] |= role
    return roles


_ROLES = _roles()
_DASHES = (0x2010, 0x2015)


@kernel
def blank_private(codes: np.ndarray, offsets: np.ndarray) -> None:
    """Overwrite every private number and address with spaces, in place."""
    for row in range(len(offsets) - 1):
        text = codes[offsets[row] : offsets[row + 1]]
        # Addresses go first: many mailboxes are a number, whose host would be left behind.
        for at in range(len(text)):
            if text[at] == _AT:
                _blank_address(text, at)
        at = 0
        while at < len(text):
            at = _blank_number(text, at) if 48 <= text[np.uint64(at)] <= 57 else at + 1


@step
def _has(code: int, role: int) -> bool:
    return code < len(_ROLES) and _ROLES[code] & role != 0


@step
def _blank(text: np.ndarray, start: int, end: int) -> None:
    for at in range(start, end):
        text[at] = SPACE


@step
def _blank_address(text: np.ndarray, at: int) -> None:
    start, end, dotted = at, at + 1, False
    while start > 0 and _has(text[start - 1], _MAILBOX):
        start -= 1
    while end < len(text) and _has(text[end], _HOST):
        dotted |= text[end] == _DOT
        end += 1
    if dotted and start < at:
        _blank(text, start, end)


@step
def _blank_number(text: np.ndarray, start: int) -> int:
    """Read digits that at most two separators part at a time; return where they end."""
    digits, end, at = 0, start, start
    while at < len(text) and at - end <= 2:
        if _has(text[at], _DIGIT):
            digits += 1
            end = at + 1
        elif not (_has(text[at], _NUMBER_GAP) or _DASHES[0] <= text[at] <= _DASHES[1]):
            break
        at += 1
    if digits >= PRIVATE_DIGITS:
        _blank(text, start, end)
    return end
