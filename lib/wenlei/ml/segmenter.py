"""Text to tokens."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pyspark.ml import Transformer
from pyspark.sql import Column, DataFrame

from wenlei.config import setting
from wenlei.errors import InputError
from wenlei.features.featurizer import Featurizer
from wenlei.ml.columns import append, text_column
from wenlei.ml.params import settings_of
from wenlei.ml.stage import State, Tables
from wenlei.ml.word_lists import WithWordLists
from wenlei.settings import TextSettings
from wenlei.spark import segmenting
from wenlei.text.rules import TEXT_RULES, stored_rules


@dataclass(frozen=True)
class _Settings(TextSettings):
    pos: bool = setting(False, "keep only nouns and verbs, or the words with --pos-tags")
    raw: bool = setting(False, "give jieba's tokens of the text as it is")


class Segmenter(WithWordLists, Transformer):
    """Text to `array<string>`: normalised words, without contact details and stop words."""

    _settings = settings_of(
        _Settings, ("user_dict", "pos", "pos_tags", "stopwords", "strip_html", "raw")
    )
    _columns: ClassVar = {
        "inputCol": ("text", "the column of text"),
        "outputCol": ("tokens", "the new column of tokens"),
    }
    # A loaded stage keeps its own, since the stages after it were fitted on those tokens.
    _text_rules = TEXT_RULES

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings, text = _Settings.of(self._values()), text_column(self, dataset, "inputCol")
        tokens = self._raw(text, settings) if settings.raw else self._words(text, settings)
        return append(self, dataset, [("outputCol", tokens, None)])

    def _words(self, text: Column, settings: _Settings) -> Column:
        settings = settings.with_paper_defaults()
        featurizer = Featurizer.of(
            settings, self._entries(normalise=True), text_rules=self._text_rules
        )
        return segmenting.terms(text, featurizer, self._stop_words(settings.stopwords))

    def _raw(self, text: Column, settings: _Settings) -> Column:
        if settings.stopwords not in (None, "none"):
            raise InputError("raw tokens keep their stop words. Unset raw or stopwords.")
        entries = self._entries(normalise=False)
        strip_html = settings.strip_html and self.isSet("stripHtml")
        rules = self._text_rules
        if settings.pos:
            return segmenting.tagged_tokens(text, entries, settings.pos_tags, strip_html, rules)[0]
        return segmenting.tokens(text, entries, strip_html, rules)

    def _state(self) -> State:
        tables, manifest = super()._state()
        return tables, {**manifest, "text_rules": self._text_rules}

    def _restore(self, tables: Tables, manifest: dict[str, Any]) -> None:
        super()._restore(tables, manifest)
        self._text_rules = stored_rules(manifest)
