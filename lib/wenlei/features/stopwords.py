"""Stop lists."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from wenlei.features.occurrences import PREFIXES, keys_of
from wenlei.text.codepoints import texts_of
from wenlei.text.normalise import normalise_words

# Negations and words of degree. Stop lists meant for search drop them, but 不好吃 is not 好吃.
_NEGATION = re.compile("[不没无非别未莫勿否]")
_MEANINGFUL = frozenset("好大小多上下最很更")


def chosen_stop_words(choice: str | None, read: Callable[[str], str]) -> list[str]:
    """The list that the `stopwords` setting names. `read` gives a file's text."""
    if choice is None or choice == "none":
        return []
    return builtin_stop_words() if choice == "builtin" else parse_stop_words(read(choice))


def builtin_stop_words() -> list[str]:
    """The Chinese list of stopwords-iso, less negations and words of degree or direction."""
    from stopwordsiso import stopwords

    listed = stopwords("zh") - _MEANINGFUL
    return sorted(set(normalise_words(word for word in listed if not _NEGATION.search(word))))


def parse_stop_words(text: str) -> list[str]:
    """The words of a user's list, separated by whitespace, commas, semicolons or quotes."""
    return sorted(set(re.split(r"[\s,;、\"]+", "".join(normalise_words([text])))) - {""})


def stop_keys(words: Sequence[str]) -> np.ndarray:
    """The keys of the terms, of any kind, that are one of these words."""
    return keys_of(*texts_of([prefix + word for prefix in PREFIXES.values() for word in words]))
