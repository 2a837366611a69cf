import time

import pyarrow as pa
import pytest

from corpora import terms_in
from wenlei.settings import KINDS
from wenlei.text.masking import without_private

NUMBERS = [
    *(gap.join(["138", "1111", "0009"]) for gap in [*"、~·。一\n|+＊😀丨", " —— ", "……", "\r\n"]),
    *(gap.join(["138", "1111", "0009"]) for gap in ["杠", "点", "空格"]),
    "一三八一一一一〇〇〇九",
    "幺三八 幺幺幺幺 零零零九",
    "壹叁捌壹壹壹壹零零零玖",
    "壹參捌-1111-〇〇〇九",
    "①③⑧①①①①⓪⓪⓪⑨",
]
ADDRESSES = [
    "zhangsan04 @ 163.com",
    "zhangsan03@163。com",
    "zhangsan05#163.com",
    "zhang.san（at）mail（dot）example（dot）cn",
    "zhangsan [at] example [dot] org",
    "zhangsan at example dot com",
    "zhangsan艾特163点com",
    "zhang点san 艾特 一六三 点 com",
    "zhangsan06@qq",
    "wxid_abc123",
    "zhangsan @ mycorp.ai",
    "zhang.san＃outlook。fr",
    "zhangsan@公司。中国",
    "zhangsan&163.com",
]


def quoted(text):
    return without_private(pa.array([text]))[0]


@pytest.mark.parametrize("contact", NUMBERS + ADDRESSES)
@pytest.mark.parametrize("spacing", ["", " "], ids=["plain", "spaced"])
def test_a_disguised_contact_is_in_no_term_and_no_quotation(contact, spacing):
    text = spacing.join(f"有事请找{contact}谢谢")
    terms = terms_in(text, kinds=KINDS, character_span=128, first_line_title=False)
    assert set("".join(term.split(":")[-1] for term in terms)) - {" "} == set("有事请找谢")
    assert "".join(quoted(text).replace("*", "").split()) == "有事请找谢谢"


@pytest.mark.parametrize(
    "cue", ["微信", "加我微信号是：", "VX ", "wx:", "薇信【", "WeChat ID: ", "加v ", "加我 "]
)
@pytest.mark.parametrize("chat_id", ["k3j9a2m7", "ZhangSanFeng", "li_si-88"])
def test_a_chat_id_after_a_cue_is_in_no_term_and_no_quotation(cue, chat_id):
    assert terms_in(f"{cue}{chat_id}，谢谢") == terms_in(f"{cue}，谢谢")
    assert quoted(f"{cue}{chat_id}，谢谢") == f"{cue}{'*' * len(chat_id)}，谢谢"


@pytest.mark.parametrize("chat_id", ["k3j9a2m7", "zhangsan04", "Zhang_San", "ab1234567cd"])
def test_a_quotation_hides_an_id_that_has_no_cue(chat_id):
    assert quoted(f"请找{chat_id}。") == f"请找{'*' * len(chat_id)}。"


@pytest.mark.parametrize(
    "text",
    [
        "错误码E1024、ORA-00942和0x80070005",
        "微信iPhone版提示E1024",
        "微信支付失败，QQ music也打不开",
        "二〇〇八年一月，三三两两",
        "#话题#很热，用C#和ASP.NET写的",
        "meet me at the station, see www.atari.com",
        "比分是102:98",
    ],
)
def test_ordinary_text_is_quoted_whole(text):
    assert quoted(text) == text


def test_the_word_after_a_number_keeps_its_numeral():
    assert "一直" in terms_in("13811110009一直打不通")


@pytest.mark.parametrize("piece", ["a#", "at ", "a.a@", "vx:", "微信", "a1", "a-", "aa点", "qq1 "])
def test_a_text_full_of_cues_takes_no_quadratic_time(piece):
    quoted("预热")
    started = time.process_time()
    assert quoted(piece * 40_000 + "。完").endswith("完")
    assert time.process_time() - started < 3
