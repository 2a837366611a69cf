"""One canonical form for a document, however it was typed or saved."""

import unicodedata
from collections.abc import Iterable
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from wenlei.jit.cache import cached_arrays
from wenlei.jit.kernels import kernel, step
from wenlei.jit.once import locked_cache
from wenlei.text.codepoints import Texts, strings_of, texts_of

NEWLINE, SPACE = 10, 32
DROPPED = 0
LONGEST_TITLE = 60

_NBSP = np.array([ord(character) for character in "&nbsp;"], np.uint32)
_LAST_PLANE_WITH_LETTERS = 0x3FFFF


class Folding(NamedTuple):
    """A mapping of code points, one to one, such as upper case to lower. A model stores it."""

    sources: np.ndarray
    targets: np.ndarray

    def table(self) -> np.ndarray:
        """Each code point's replacement; those beyond the table stay as they are."""
        table = np.arange(int(self.sources.max()) + 1, dtype=np.uint32)
        table[self.sources] = self.targets
        return table


class Documents(NamedTuple):
    """Normalised documents, each its title, a line break and its body, or its body alone."""

    texts: Texts
    body_starts: np.ndarray


@locked_cache
def default_folding() -> Folding:
    """Full width to half, upper case to lower, Traditional to Simplified, blanks to a space."""
    key = f"folding-1-{unicodedata.unidata_version}-{version('opencc')}"
    return Folding(**cached_arrays(key, _build_folding))


def _build_folding() -> dict[str, np.ndarray]:
    import opencc

    folded = [_fold(chr(code)) for code in range(_LAST_PLANE_WITH_LETTERS + 1)]
    han = sorted({c for c in folded if c >= "\u3400" and unicodedata.category(c) == "Lo"})
    # One character to a line, so that OpenCC's phrase rules never see two together.
    simple = dict(zip(han, opencc.OpenCC("t2s").convert("\n".join(han)).split("\n"), strict=True))
    for character, target in simple.items():
        # A few results have a simpler form again; folding twice must change nothing.
        simple[character] = simple.get(target, target) if len(target) == 1 else character
    targets = np.array([ord(simple.get(c, c)) for c in folded], np.uint32)
    sources = np.flatnonzero(targets != np.arange(len(targets))).astype(np.uint32)
    return {"sources": sources, "targets": targets[sources]}


def _fold(character: str) -> str:
    category = unicodedata.category(character)
    if character in "\n\r\x0b\x0c\x85\u2028\u2029":
        return "\n"
    if category == "Cf" or character in "\0\ufffd" or "\ufe00" <= character <= "\ufe0f":
        return chr(DROPPED)
    if character.isspace() or category in ("Cc", "Cs"):
        return " "
    narrow = unicodedata.normalize("NFKC", character)
    character = narrow if len(narrow) == 1 else character
    return character.lower() if len(character.lower()) == 1 else character


def normalise(titles: Texts, bodies: Texts, table: np.ndarray, first_line: bool) -> Documents:
    """Fold characters, and cut each run of blanks to one space or one line break.

    With `first_line`, a document without a title takes a short first line as its title, if
    more lines follow.
    """
    codes, offsets, body_starts = _normalise(*titles, *bodies, table, first_line)
    return Documents(Texts(codes, offsets), body_starts)


def normalise_words(words: Iterable[str]) -> list[str]:
    """Words of a dictionary or stop list, as they would appear in normalised text."""
    listed = list(words)
    untitled = texts_of([""] * len(listed))
    documents = normalise(untitled, texts_of(listed), default_folding().table(), first_line=False)
    return strings_of(documents.texts).to_pylist()


@kernel
def _normalise(
    titles: np.ndarray,
    title_offsets: np.ndarray,
    bodies: np.ndarray,
    body_offsets: np.ndarray,
    table: np.ndarray,
    first_line: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = len(body_offsets) - 1
    out = np.empty(len(titles) + len(bodies) + rows, np.uint32)
    offsets = np.zeros(rows + 1, np.int64)
    body_starts = np.empty(rows, np.int64)
    for row in range(rows):
        start = offsets[row]
        body = _append(titles[title_offsets[row] : title_offsets[row + 1]], table, out, start)
        if body > start:
            out[body] = NEWLINE
            body += 1
        end = _append(bodies[body_offsets[row] : body_offsets[row + 1]], table, out, body)
        if first_line and body == start:
            body = _after_short_line(out, start, end)
        if end == body:
            # A title without a body is treated as the body.
            body, end = start, max(start, end - 1)
        body_starts[row] = body
        offsets[row + 1] = end
    return out[: offsets[rows]], offsets, body_starts


@step
def _append(codes: np.ndarray, table: np.ndarray, out: np.ndarray, start: int) -> int:
    end, blank, at = start, 0, 0
    while at < len(codes):
        code = codes[np.uint64(at)]
        code = table[code] if code < len(table) else code
        at += 1
        if code == _NBSP[0] and _is_nbsp(codes, at - 1):
            code = np.uint32(SPACE)
            at += len(_NBSP) - 1
        if code > SPACE:
            if blank and end > start:
                out[np.uint64(end)] = blank
                end += 1
            out[np.uint64(end)] = code
            end += 1
            blank = 0
        elif code != DROPPED and blank != NEWLINE:
            blank = int(code)
    return end


@step
def _is_nbsp(codes: np.ndarray, at: int) -> bool:
    size = 0
    while size < len(_NBSP) and at + size < len(codes) and codes[at + size] == _NBSP[size]:
        size += 1
    return size == len(_NBSP)


@step
def _after_short_line(codes: np.ndarray, start: int, end: int) -> int:
    for at in range(start, min(end, start + LONGEST_TITLE + 1)):
        if codes[at] == NEWLINE:
            return at + 1
    return start
