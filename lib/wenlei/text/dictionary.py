"""User dictionaries in jieba's format: `word [frequency] [tag]`, one entry a line."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wenlei.errors import InputError, listed

# jieba looks for words only inside runs of these characters.
FIRST_HAN, LAST_HAN = 0x4E00, 0x9FD5
SYMBOLS = "+#&._%-"
_MATCHABLE = re.compile(f"[{chr(FIRST_HAN)}-{chr(LAST_HAN)}a-zA-Z0-9{re.escape(SYMBOLS)}]+")

MAX_FREQUENCY = 10**12  # Keeps the dictionary's total within 64 bits.
MAX_WORD_LENGTH = 200  # Bounds the work per character, and catches a corpus given by mistake.

_LINE_BREAK = re.compile(r"\r\n?|\n")
_TAG = re.compile("[a-z]+")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_COMMA_SEPARATED = re.compile(r"[^,;]+[,;](\d+([,;][a-z]*)?|[,;]?[a-z]*)")


class Entry(NamedTuple):
    """One word of a user dictionary, with the arguments of `jieba.add_word`.

    Parameters
    ----------
    word : str
        The word, of up to 200 characters.
    freq : int, optional
        Its frequency. The default is just enough to keep the word whole, and 0 removes it.
    tag : str, optional
        Its part of speech. The default is the built-in word's tag, or else "x".

    Examples
    --------
    >>> from wenlei.text.dictionary import Entry
    >>> wenlei.Segmenter([Entry("蓝鲸云盘", tag="nz")]).tag("打开蓝鲸云盘")
    [('打开', 'v'), ('蓝鲸云盘', 'nz')]
    """

    word: str
    freq: int | None = None
    tag: str | None = None


def parse_user_dict(text: str, source: str) -> list[Entry]:
    """The entries of a dictionary file's text. `source` names the file in errors."""
    entries = []
    # Files that were joined with `cat` have byte-order marks in the middle.
    for number, line in enumerate(_LINE_BREAK.split(text.replace("\ufeff", "")), 1):
        if fields := line.split():
            try:
                entries.append(_entry(fields))
            except ValueError as problem:
                raise InputError(
                    f"{source}, line {number}: {problem} in {line.strip()[:60]!r}. "
                    "Write `word [frequency] [tag]`, as in `云计算 20 n`."
                ) from None
    return entries


def _entry(fields: list[str]) -> Entry:
    tag = fields.pop() if len(fields) > 1 and _TAG.fullmatch(fields[-1]) else None
    freq = int(fields.pop()) if len(fields) > 1 and fields[-1].isdecimal() else None
    _refuse_misread_fields(fields)
    return _within_limits(Entry(" ".join(fields), freq, tag))


def checked(entry: Entry) -> Entry:
    """Validate an entry that was made in code, by the limits that apply to a file's entries."""
    if not isinstance(entry, tuple):
        raise TypeError(f"expected an Entry(word, freq, tag), not {entry!r}")
    try:
        return _within_limits(entry if isinstance(entry, Entry) else Entry(*entry))
    except ValueError as problem:
        raise InputError(f"User dictionary: {problem} in {entry!r:.100}.") from None


def _within_limits(entry: Entry) -> Entry:
    if not 0 < len(entry.word) <= MAX_WORD_LENGTH:
        raise ValueError(f"the word must have 1 to {MAX_WORD_LENGTH} characters")
    if not 0 <= (entry.freq or 0) <= MAX_FREQUENCY:
        raise ValueError(f"the frequency must be from 0 to {MAX_FREQUENCY:,}")
    return entry


def _refuse_misread_fields(fields: list[str]) -> None:
    """jieba would take these for part of the word, which could then never match."""
    if len(fields) == 1:
        if _COMMA_SEPARATED.fullmatch(fields[0]) and not fields[0].isascii():
            raise ValueError("fields are separated by commas or semicolons, not spaces")
    elif not fields[0].isascii() and any(map(_looks_like_a_field, fields[1:])):
        raise ValueError("expected a whole frequency of 0 or more, then a tag in lower case")


def _looks_like_a_field(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or _TAG.fullmatch(text))


def never_a_token(words: list[str], source: object) -> str:
    """The warning about a dictionary's `unusable` words."""
    return (
        f"{source}: these words can never be one token, since they hold a space or a "
        f"character at which text is always split: {listed(words, 50)}"
    )


def unusable(entries: Iterable[Entry]) -> list[str]:
    """The words that can never be a token, since they hold a character that always splits."""
    words = dict.fromkeys(entry.word for entry in entries if entry.freq != 0)
    return [word for word in words if len(word) > 1 and not _MATCHABLE.fullmatch(word)]
