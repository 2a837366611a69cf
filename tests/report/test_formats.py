import pytest

from report.markup import Page
from wenlei.features.occurrences import PREFIXES
from wenlei.report.formats import TERM_KINDS, chips, percent, plain


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0.0%"), (1e-5, "<0.1%"), (0.1234, "12.3%"), (0.99999, ">99.9%"), (1, "100.0%")],
)
def test_only_none_and_all_read_as_0_and_100_percent(share, shown):
    assert percent(share) == shown


def test_values_lose_their_python_spelling():
    assert (
        plain([None, True, 0.000123456, 41234.5678, 7, "词"]) == "–, yes, 0.0001235, 41,235, 7, 词"
    )


def test_a_prefix_becomes_a_word():
    terms = ["球队", "t:球队", "c:赛", "p:联赛", "c:", "x:y"]
    assert Page(chips(terms)).text == "球队 球队 title 赛 char 联赛 pair c: x:y"


def test_every_kind_of_term_has_a_name():
    """The report lists the prefixes itself, because importing them would load Numba."""
    assert set(TERM_KINDS) == set(PREFIXES.values()) - {""}
