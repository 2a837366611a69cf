import unicodedata

from corpora import terms_in


def test_accents_stored_apart_give_the_same_terms():
    text, kinds = "Nestlé咖啡和Việt Nam的lǜ茶", {"kinds": ("words", "pairs"), "character_span": 99}
    assert terms_in(unicodedata.normalize("NFD", text), **kinds) == terms_in(text, **kinds)
