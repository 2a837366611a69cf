"""Blanking phone, ID and card numbers and e-mail addresses in normalised text."""

import numpy as np

from wenlei.text.kernels import kernel, step
from wenlei.text.normalise import SPACE

# The shortest local phone number. Error codes, years and stock codes have fewer digits.
PRIVATE_DIGITS = 7

_WIDEST_GAP = 3
_LONGEST_CHINESE_HOST = 10
_AT, _DOT, _ZERO, _X = b"@.0x"
_DIGIT, _LETTER, _NUMBER_GAP, _MAILBOX, _HOST = 1, 2, 4, 8, 16


def _roles() -> np.ndarray:
    roles = np.zeros(128, np.uint8)
    alphanumeric = "0123456789abcdefghijklmnopqrstuvwxyz"
    for role, characters in (
        (_DIGIT, "0123456789"),
        (_NUMBER_GAP, " -.,/()*_"),
        (_LETTER, alphanumeric[10:]),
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
    # A host may be Chinese up to its first dot. Where a Chinese mailbox starts, nobody can tell.
    while start < at and end < min(len(text), at + _LONGEST_CHINESE_HOST) and _is_han(text[end]):
        end += 1
    while end < len(text) and _has(text[end], _HOST):
        dotted |= text[end - 1] == _DOT and _has(text[end], _LETTER)
        end += 1
    if dotted:
        _blank(text, start, end)


@step
def _is_han(code: int) -> bool:
    return 0x4E00 <= code <= 0x9FFF


@step
def _blank_number(text: np.ndarray, start: int) -> int:
    """Read digits that a few separators may part; return where they end."""
    # Digits that follow a letter are a code, and the number after E1024 is another number.
    in_code = start > 0 and _has(text[start - 1], _LETTER)
    digits, end, at = 0, start, start
    while at < len(text) and at - end <= (0 if in_code else _WIDEST_GAP):
        if _has(text[at], _DIGIT):
            digits += 1
            end = at + 1
        elif not (_has(text[at], _NUMBER_GAP) or _DASHES[0] <= text[at] <= _DASHES[1]):
            break
        at += 1
    is_hexadecimal = start > 1 and text[start - 2] == _ZERO and text[start - 1] == _X
    if digits >= PRIVATE_DIGITS and not is_hexadecimal:
        _blank(text, start, end)
    return end
