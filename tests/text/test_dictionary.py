import pytest

from wenlei.errors import InputError
from wenlei.text.dictionary import Entry, parse_user_dict, unusable


def test_a_file_saved_on_windows(inputs):
    text = (inputs / "user-dictionary.txt").read_bytes().decode()
    assert parse_user_dict(text, "words.txt") == [
        Entry("蓝鲸云盘", None, None),
        Entry("誠毅队", 20, "nt"),
        Entry("５Ｇ手机", None, "n"),
    ]


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("云盘\t20\tn", Entry("云盘", 20, "n")),
        ("  云盘   20  n \t", Entry("云盘", 20, "n")),
        ("云盘\u3000２０\xa0n", Entry("云盘", 20, "n")),
        ("云盘\t\tn\r", Entry("云盘", None, "n")),
        ("云盘 0", Entry("云盘", 0)),
        ("12306", Entry("12306")),
        ("app", Entry("app")),
        ("Edu Trust认证 2000", Entry("Edu Trust认证", 2000)),
        ("好好学习,天天向上", Entry("好好学习,天天向上")),
    ],
)
def test_fields_are_found_however_they_are_spaced(line, entry):
    assert parse_user_dict(line, "words.txt") == [entry]


@pytest.mark.parametrize(
    "line",
    [
        "云盘 n 20",
        "云盘 2.5",
        "云盘 -3 n",
        "云盘 20 NN",
        "云盘,20,n",
        "云盘;20",
        "云盘 " + "9" * 13,
    ],
)
def test_a_line_that_would_be_misread_is_named(line):
    with pytest.raises(InputError, match=r"words\.txt, line 3: "):
        parse_user_dict(f"蓝鲸\r\n\r\n{line}\r\n", "words.txt")


def test_unusable_words_hold_a_character_that_always_splits():
    words = ["*ST星河", "约翰·史密斯", "C++", "A-1型", "New York", "γ", "*ST星河", "𠮷野家"]
    entries = [*map(Entry, words), Entry("删·除", 0)]
    assert unusable(entries) == ["*ST星河", "约翰·史密斯", "New York", "𠮷野家"]
