import pytest

import wenlei
from wenlei import ml
from wenlei.errors import InputError


def cut(frame, texts, **params):
    rows = ml.Segmenter(**params).transform(frame([{"text": text} for text in texts])).collect()
    return [row.tokens for row in rows]


def test_words_are_normalised_and_hold_nothing_private(frame):
    texts = [
        "５Ｇ手機的電腦",
        "5g手机的电脑",
        "电话13812345678，邮箱 li@example.com，错误E1024",
        None,
    ]
    wide, plain, private, missing = cut(frame, texts)
    assert wide == plain == ["5g", "手机", "电脑"]
    assert private == ["电话", "邮箱", "错误", "e1024"]
    assert missing == []


def test_word_lists_are_normalised_like_the_text(frame, tmp_path):
    (tmp_path / "dict").write_text("藍鯨電腦\n", "utf-8")
    (tmp_path / "stop").write_text("手機\n", "utf-8")
    found = cut(frame, ["蓝鲸电脑的手机"], userDict=tmp_path / "dict", stopwords=tmp_path / "stop")
    assert found == [["蓝鲸电脑", "的"]]


def test_raw_tokens_are_jiebas(frame):
    text = "<p>５Ｇ手機的價格，13812345678</p>"
    assert cut(frame, [text], raw=True) == [wenlei.Segmenter().cut(text)]


@pytest.mark.parametrize("raw", [False, True])
def test_the_filter_keeps_nouns_and_verbs(frame, raw):
    assert cut(frame, ["我们非常喜欢音乐"], pos=True, raw=raw) == [["喜欢", "音乐"]]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"inputCol": "body"}, "no such column"),
        ({"inputCol": "number"}, "must hold strings"),
        ({"outputCol": "Number"}, "already a column"),
        ({"userDict": "no/such.dict"}, "userDict no.such.dict: there is no such file"),
        ({"raw": True, "stopwords": "builtin"}, "Unset raw"),
    ],
)
def test_mistakes_fail_before_any_job(frame, params, message):
    with pytest.raises(InputError, match=message):
        ml.Segmenter(**params).transform(frame([{"text": "你好", "number": 1}]))
