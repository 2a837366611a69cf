"""The user's dictionary and stop list, carried in the stage that names them."""

from typing import Any

from wenlei.features.featurizer import normalised_entries
from wenlei.features.stopwords import chosen_stop_words
from wenlei.ml.stage import Stage, State, reach_hadoop
from wenlei.model.layout import Tables
from wenlei.segmenter.segmenter import warn_of_unusable
from wenlei.storage import Location
from wenlei.text.decoding import to_text
from wenlei.text.dictionary import Entry, parse_user_dict, unusable


class WithWordLists(Stage):
    """Reads each file once, so that a pipeline cuts alike when fitted, applied and loaded."""

    _has_state = True

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self._texts: dict[str, str] = {}

    def _entries(self, normalise: bool) -> tuple[Entry, ...]:
        if (path := self.getOrDefault("userDict")) is None:
            return ()
        found = parse_user_dict(self._text(path), path)
        found = normalised_entries(found) if normalise else found
        warn_of_unusable(unusable(found), path)
        return tuple(found)

    def _stop_words(self, choice: str | None) -> list[str]:
        return chosen_stop_words(choice, self._text)

    def _text(self, path: str) -> str:
        if path not in self._texts:
            reach_hadoop()
            self._texts[path] = to_text(Location.of(path).read_bytes())
        return self._texts[path]

    def _state(self) -> State:
        files = [(each, self._values()[each.name]) for each in self._settings if each.path]
        paths = [path for each, path in files if path is not None and path not in each.choices]
        return {}, {"files": {path: self._text(path) for path in paths}}

    def _restore(self, tables: Tables, manifest: dict[str, Any]) -> None:
        self._texts = manifest["files"]
