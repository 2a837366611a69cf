import pytest

from wenlei.errors import InputError
from wenlei.text.decoding import to_text

SIMPLIFIED = "央行下调利率，银行股午后上涨，𠮷祥保险发布年报。"
TRADITIONAL = "中央銀行於上週五再度宣佈調降利率，市場認為這對股市是一個好消息。"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030"])
@pytest.mark.parametrize(
    "text",
    [SIMPLIFIED, "的\n了\n", "蓝鲸云盘 10 n\n", "seed = 1\n" * 50 + "label = '类别'\n", "plain"],
)
def test_long_and_tiny_files(text, encoding):
    assert to_text(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["", "😀", "It’s a fine day. " + "hello world " * 100, "好\0吃"])
def test_utf8_with_little_to_go_by(text):
    assert to_text(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-16-be", "gb18030"])
def test_rarer_byte_order_marks_are_dropped(encoding):
    assert to_text(("\ufeff" + SIMPLIFIED).encode(encoding)) == SIMPLIFIED


def test_big5_has_the_windows_characters():
    text = TRADITIONAL + "恒生指數裏"
    assert to_text(text.encode("cp950")) == text
    assert to_text(text.encode("cp950"), "Big5") == text


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "cp950"])
def test_a_damaged_byte_costs_one_character(encoding):
    half = (TRADITIONAL * 3).encode(encoding)
    assert to_text(half + b"\xff" + half) == TRADITIONAL * 3 + "\ufffd" + TRADITIONAL * 3


def test_a_named_encoding_wins():
    assert to_text("好吃".encode("cp950"), "big5") == "好吃"
    assert to_text("café".encode("cp1252"), "windows-1252") == "café"
    assert to_text(SIMPLIFIED.encode("gb18030"), "GB2312") == SIMPLIFIED


@pytest.mark.parametrize("name", ["chinese-ansi", "base64"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(InputError, match="--encoding"):
        to_text(b"a", name)
