"""Blanking phone, ID and card numbers, e-mail addresses and chat ids in normalised text."""

import numpy as np

from wenlei.jit.kernels import kernel, step
from wenlei.jit.once import locked_cache
from wenlei.text.codepoints import Texts
from wenlei.text.contacts import blank_contacts
from wenlei.text.normalise import NEWLINE, SPACE
from wenlei.text.rules import FIRST_RULES, TEXT_RULES

# The shortest local phone number. Error codes, years and stock codes have fewer digits.
PRIVATE_DIGITS = 7

_LONGEST_CHINESE_HOST = 10
_AT, _DOT, _ZERO, _NINE, _X, _COLON = b"@.09x:"
_DIGIT, _LETTER, _NUMBER_GAP, _MAILBOX, _HOST = 1, 2, 4, 8, 16
_NUMERALS = "〇○零一二三四五六七八九幺两壹贰叁参肆伍陆柒捌玖⓿❶❷❸❹❺❻❼❽❾➀➁➂➃➄➅➆➇➈➊➋➌➍➎➏➐➑➒"
# Blanks, punctuation, symbols and emoji. By ranges, since Unicode's categories change with Python.
_SYMBOLS = (
    *("\n/", ":@", "[`", "{¿", "××", "÷÷", "\u02b0\u036f", "\u2000\u303f", "・ー", "丨丨", "丶丶"),
    *("\ue000\uf8ff", "\ufe10\ufe6f", "\uffe0\uffee", "\U0001f000\U0001faff"),
)
_LAST_WITH_ROLE = 0x1FFFF


def blank_private(texts: Texts, rules: int = TEXT_RULES) -> None:
    """Overwrite every private number, address and chat id with spaces, in place."""
    if rules != FIRST_RULES:
        blank_contacts(texts)
    widest_gap = 3 if rules == FIRST_RULES else 6
    _blank_plain(*texts, _roles(rules), widest_gap)


@kernel
def could_be_ids(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Which terms hold a Latin letter, or as many digits as a private number.

    Words such as 5g手机 are not flagged, since only a dictionary joins letters to Han characters.
    """
    found = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(found)):
        term = codes[offsets[row] : offsets[row + 1]]
        has_prefix = len(term) > 2 and term[1] == _COLON
        digits, has_latin, is_chinese_word = 0, False, False
        for code in term[2:] if has_prefix else term:
            digits += _ZERO <= code <= _NINE
            has_latin |= ord("a") <= code | 0x20 <= ord("z")
            is_chinese_word |= _is_han(code) and not has_prefix
        found[row] = (has_latin and not is_chinese_word) or digits >= PRIVATE_DIGITS
    return found


@locked_cache
def _roles(rules: int) -> np.ndarray:
    """Bit flags for each code point: the parts of a number or an address that it can be."""
    digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyz"
    roles = np.zeros(_LAST_WITH_ROLE + 1, np.uint8)
    for role, characters in (
        (_DIGIT, digits if rules == FIRST_RULES else digits + _NUMERALS),
        (_NUMBER_GAP, " -.,/()*_\u2010\u2011\u2012\u2013\u2014\u2015"),
        (_LETTER, letters),
        (_MAILBOX, digits + letters + "._%+-"),
        (_HOST, digits + letters + ".-"),
    ):
        roles[list(map(ord, characters))] |= role
    if rules != FIRST_RULES:
        for first, last in (map(ord, pair) for pair in _SYMBOLS):
            roles[first : last + 1] |= _NUMBER_GAP
        # The words for a dash, a dot and a space.
        roles[list(map(ord, "杠点空格"))] |= _NUMBER_GAP
    return roles


@kernel
def _blank_plain(
    codes: np.ndarray, offsets: np.ndarray, roles: np.ndarray, widest_gap: int
) -> None:
    """Blank numbers, and e-mail addresses that are not disguised."""
    for row in range(len(offsets) - 1):
        text = codes[offsets[row] : offsets[row + 1]]
        # Addresses go first: many mailboxes are a number, whose host would be left behind.
        for at in range(len(text)):
            if text[at] == _AT:
                _blank_address(text, at, roles)
        at = 0
        while at < len(text):
            if _has(roles, text[np.uint64(at)], _DIGIT):
                at = _blank_number(text, at, roles, widest_gap)
            else:
                at += 1


@step
def _has(roles: np.ndarray, code: int, role: int) -> bool:
    return roles[np.uint64(min(code, _LAST_WITH_ROLE))] & role != 0


@step
def _blank_address(text: np.ndarray, at: int, roles: np.ndarray) -> None:
    start, end, dotted = at, at + 1, False
    while start > 0 and _has(roles, text[start - 1], _MAILBOX):
        start -= 1
    # A host may be Chinese up to its first dot. A Chinese mailbox has no clear start, and stays.
    while start < at and end < min(len(text), at + _LONGEST_CHINESE_HOST) and _is_han(text[end]):
        end += 1
    while end < len(text) and _has(roles, text[end], _HOST):
        dotted |= text[end - 1] == _DOT and _has(roles, text[end], _LETTER)
        end += 1
    if dotted:
        for place in range(start, end):
            text[place] = SPACE


@step
def _is_han(code: int) -> bool:
    return 0x4E00 <= code <= 0x9FFF


@step
def _blank_number(text: np.ndarray, start: int, roles: np.ndarray, widest_gap: int) -> int:
    """Blank a long run of digits, which may hold short gaps. Returns the end of the run."""
    # Digits that follow a letter are a code, and the number after E1024 is another number.
    in_code = start > 0 and text[start] <= _NINE and _has(roles, text[start - 1], _LETTER)
    digits, end, end_before, at = 0, start, start, start
    while at < len(text) and at - end <= (0 if in_code else widest_gap):
        if _has(roles, text[at], _DIGIT):
            digits += 1
            end, end_before = at + 1, end
        elif not _has(roles, text[at], _NUMBER_GAP):
            break
        at += 1
    if digits > 1 and text[end_before - 1] <= _NINE < text[end - 1]:
        # One numeral after Arabic digits starts the next word, as in 一直.
        digits, end = digits - 1, end_before
    is_hexadecimal = start > 1 and text[start - 2] == _ZERO and text[start - 1] == _X
    if digits >= PRIVATE_DIGITS and not is_hexadecimal:
        for place in range(start, end):
            if text[place] != NEWLINE:
                text[place] = SPACE
    return end
