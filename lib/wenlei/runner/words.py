"""The user's dictionary and stop list, and counting terms with them."""

from functools import partial

from wenlei.errors import InputError
from wenlei.features.featurizer import Counter, Featurizer, normalised_entries
from wenlei.features.stopwords import chosen_stop_words
from wenlei.runner.run import Run
from wenlei.settings import TextSettings
from wenlei.steps.count import Corpus
from wenlei.steps.engine import Rows
from wenlei.text.decoding import UnknownEncoding, to_text
from wenlei.text.dictionary import Entry, never_a_token, parse_user_dict, unusable


def entries(run: Run, path: str | None, normalise: bool) -> tuple[Entry, ...]:
    if path is None:
        return ()
    found = parse_user_dict(_text(run, "--user-dict", path), path)
    if normalise:
        found = normalised_entries(found)
    if never := unusable(found):
        run.progress.warn(never_a_token(never, path))
    return tuple(found)


def featurizer(run: Run, settings: TextSettings) -> Featurizer:
    return Featurizer.of(settings, entries(run, settings.user_dict, normalise=True))


def stop_words(run: Run, settings: TextSettings) -> list[str]:
    return chosen_stop_words(settings.stopwords, partial(_text, run, "--stopwords"))


def count(run: Run, rows: Rows, featurizer: Featurizer, seed: int = 0) -> Corpus:
    """The counted corpus, which lasts as long as the run."""
    with run.progress.stage("count"):
        return run.cleanup.enter_context(Corpus(rows, partial(Counter, featurizer, seed)))


def _text(run: Run, flag: str, path: str) -> str:
    location = run.engines.resolve_path(path)
    if not location.exists() or location.is_dir():
        raise InputError(f"{flag} {path}: there is no such file.")
    try:
        return to_text(location.read_bytes())
    except UnknownEncoding as problem:
        raise InputError(f"{flag} {path}: {problem}") from None
