import pytest

from wenlei.errors import InputError
from wenlei.learn.classes import check_single


@pytest.mark.parametrize(
    "labels",
    [
        ["物流", "退款", "物流、退款"],
        ["物流", "退款", "物流， 退款"],
        ["物流", "退款", "物流 退款"],
        ["物流;退款", "退款;物流"],
        ["['物流']", "['退款']", "['物流', '退款']"],
    ],
)
def test_a_label_that_is_made_of_others_is_refused(labels):
    with pytest.raises(InputError, match="several labels"):
        check_single(labels)


def test_classes_that_merely_hold_a_separator_pass():
    labels = ["C", "C++", "Home, Garden", "Home", "体育/足球", "体育/篮球", "体育", "R&D", "+", "/"]
    assert check_single(labels) is None
