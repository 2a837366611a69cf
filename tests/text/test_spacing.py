import re

import pytest

from corpora import sample_articles, terms_in
from wenlei.settings import KINDS

EVERYTHING = {"kinds": KINDS, "character_span": 128}


@pytest.mark.parametrize("space", [" ", "\u3000", "  "])
def test_spaced_characters_give_the_terms_of_the_unspaced_text(space):
    for article in sample_articles()[::6]:
        text, title = article["text"], article["title"]
        expected = terms_in(text, title, **EVERYTHING)
        assert terms_in(space.join(text), space.join(title), **EVERYTHING) == expected
        assert terms_in(text, space.join(title), **EVERYTHING) == expected


@pytest.mark.parametrize(
    "text",
    ["好吃", "新款iPhone 15 Pro发布 售价5999元", "长" * 40 + "\r\n正文在此", "電話13811110009"],
)
def test_spaces_lines_and_latin_words_of_a_spaced_text_come_back(text):
    assert terms_in(" ".join(text), **EVERYTHING) == terms_in(text, **EVERYTHING)


def test_latin_words_may_stand_whole_between_spaced_characters():
    text = "新款iPhone Pro发布，涨价3.5%"
    spaced = " ".join(re.findall(r"[A-Za-z0-9]+|\S", text))
    assert terms_in(spaced, **EVERYTHING) == terms_in(text, **EVERYTHING)


@pytest.mark.parametrize("text", ["我 在 北 京 大学 读书", "股市大涨 基 金 跟进", "a b c", "好 ok"])
def test_other_spaces_still_part_words(text):
    assert set(terms_in(text)) == {term for word in text.split() for term in terms_in(word)}
