import pytest

from wenlei.errors import InputError
from wenlei.learn.classes import check_not_ids, check_not_multilabel, float_duplicates


@pytest.mark.parametrize(
    "labels",
    [
        ["物流", "退款", "物流、退款"],
        ["物流", "退款", "物流， 退款"],
        ["物流", "退款", "物流 退款"],
        ["物流|退款", "物流", "账号|物流"],
        ["物流｜退款", "物流", "退款"],
        ["售后,售后##物流", "会员,会员##账号"],
        ["['a', 'b']", "['c']"],
        ["物流;退款", "退款;物流"],
        ["['物流']", "['退款']", "['物流', '退款']"],
    ],
)
def test_a_label_that_is_made_of_others_is_refused(labels):
    with pytest.raises(InputError, match="several labels"):
        check_not_multilabel(labels)


def test_classes_that_merely_hold_a_separator_pass():
    labels = ["C", "C++", "Home, Garden", "Home", "体育/足球", "体育/篮球", "体育", "R&D", "+", "/"]
    assert check_not_multilabel(labels) is None


def test_ids_that_each_occur_twice_are_refused():
    with pytest.raises(InputError, match="as if the labels were ids"):
        check_not_ids({str(number): 2 for number in range(3000)})


def test_a_float_beside_its_integer_is_noticed():
    assert float_duplicates(["1", "1.0", "2.0", "10"]) == ["1.0"]
