"""The user's dictionary and stop list, and counting terms with them."""

from functools import partial
from typing import TYPE_CHECKING

from wenlei.errors import InputError
from wenlei.settings import TextSettings
from wenlei.tasks.run import Run
from wenlei.text.decoding import UnknownEncoding, to_text
from wenlei.text.dictionary import Entry, never_a_token, parse_user_dict, unusable
from wenlei.text.features import Counter, Recipe, normalised_entries
from wenlei.text.stopwords import chosen_stop_words

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from wenlei.spark.corpus import Corpus


def entries(run: Run, path: str | None, normalise: bool) -> tuple[Entry, ...]:
    if path is None:
        return ()
    found = parse_user_dict(_text(run, "--user-dict", path), path)
    if normalise:
        found = normalised_entries(found)
    if never := unusable(found):
        run.warn(never_a_token(never, path))
    return tuple(found)


def recipe(run: Run, settings: TextSettings) -> Recipe:
    return Recipe.of(settings, entries(run, settings.user_dict, normalise=True))


def stop_words(run: Run, settings: TextSettings) -> list[str]:
    return chosen_stop_words(settings.stopwords, partial(_text, run, "--stopwords"))


def count(run: Run, documents: "DataFrame", recipe: Recipe, seed: int = 0) -> "Corpus":
    """The counted corpus, which lasts as long as the run."""
    from wenlei.spark.corpus import Corpus

    with run.stage("count"):
        return run.cleanup.enter_context(Corpus(documents, partial(Counter, recipe, seed)))


def _text(run: Run, flag: str, path: str) -> str:
    location = run.reach(path)
    if not location.exists() or location.is_dir():
        raise InputError(f"{flag} {path}: there is no such file.")
    try:
        return to_text(location.read_bytes())
    except UnknownEncoding as problem:
        raise InputError(f"{flag} {path}: {problem}") from None
