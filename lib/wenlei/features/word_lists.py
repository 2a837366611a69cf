"""Reading the user's dictionary and stop list, for the commands and `wenlei.ml` alike."""

from collections.abc import Callable

from wenlei.errors import InputError
from wenlei.storage import Location
from wenlei.text.decoding import UnknownEncoding, to_text
from wenlei.text.dictionary import Entry, never_a_token, parse_user_dict, unusable
from wenlei.text.normalise import normalise_words


def read_word_list(flag: str, path: str) -> str:
    """The text of the file that the option `flag` names."""
    location = Location.of(path)
    if not location.exists() or location.is_dir():
        raise InputError(f"{flag} {path}: there is no such file.")
    try:
        return to_text(location.read_bytes())
    except UnknownEncoding as problem:
        raise InputError(f"{flag} {path}: {problem}") from None


def user_entries(
    text: str, path: str, normalise: bool, warn: Callable[[str], None]
) -> tuple[Entry, ...]:
    """A user dictionary's entries, spelled as in normalised text if `normalise`."""
    entries = parse_user_dict(text, path)
    if normalise:
        pairs = zip(entries, normalise_words(entry.word for entry in entries), strict=True)
        entries = [entry._replace(word=word) for entry, word in pairs if word]
    if never := unusable(entries):
        warn(never_a_token(never, path))
    return tuple(entries)
