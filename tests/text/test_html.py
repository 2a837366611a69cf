import subprocess
import sys
import time

import pyarrow as pa
import pytest

from wenlei.text.html import strip_pages

PAGE = """<!DOCTYPE html><html><head><title>央行 &amp; 利率</title><style>p {color: red}</style>
<script>if (a<b) track()</script></head><body><nav><a href="/">首页</a></nav>
<div class="menu">登录</div><article><header><h1>降息</h1></header><p>银行股<b>午后</b>上涨。</p>
<!-- 广告 --></article><footer>版权所有</footer></body></html>"""


def strip(text, title=None):
    titles, texts = strip_pages(pa.array([title], pa.string()), pa.array([text]))
    return titles[0].as_py(), texts[0].as_py()


def test_a_page_gives_its_title_and_only_its_content():
    title, text = strip(PAGE)
    assert (title, text.split()) == ("央行 & 利率", ["降息", "银行股午后上涨。"])


def test_a_page_that_is_all_menu_keeps_its_text():
    page = '<html><body><script>a()</script><div class="menu">宫保鸡丁</div></body></html>'
    assert strip(page) == (None, "宫保鸡丁")


def test_a_given_title_stays_and_loses_its_own_tags():
    assert strip(PAGE, "<em>快讯</em>")[0] == "快讯"
    assert strip(PAGE, " ")[0] == "央行 & 利率"


@pytest.mark.parametrize(
    "text",
    [
        "当 a<b 时\n结果为  1",
        "if a<b and c>d",
        '页面上的<script type="text/javascript">标签不执行，请问怎么办',
        '<select name="a">下拉框无法选择',
        "List<String> <3 <<红楼梦>> <a>",
        "AT&T 见 ?a=1&copy=2&copyright;",
    ],
)
def test_plain_text_is_left_whole(text):
    assert strip(text) == (None, text)


@pytest.mark.parametrize(
    ("fragment", "lines"),
    [
        ("好吃<br>量大", ["好吃", "量大"]),
        ("<p>股市</p>\n<p>上涨</p>", ["股市", "上涨"]),
        ('标题\n当 a<b 时<img src="a.png"\nalt="图">成立<br/>完', ["标题", "当 a<b 时成立", "完"]),
        ("<b>注意</b> List<String> 类型", ["注意 List<String> 类型"]),
        ("<p>页面的<style>不生效</p>", ["页面的<style>不生效"]),
        ('<?xml version="1.0"?><doc><![CDATA[今天 a<b 很好]]></doc>', ["今天 a<b 很好"]),
        ("<script>a()\nb()</script>正文", ["正文"]),
        ("<div hidden>甲</div><custom-tag id='a'>乙</custom-tag>", ["甲", "乙"]),
    ],
)
def test_fragments(fragment, lines):
    assert [line for line in strip(fragment)[1].split("\n") if line] == lines


def test_entities_in_plain_text_become_characters():
    assert strip("股市&nbsp;上涨 &#22909;&lt;")[1] == "股市\xa0上涨 好<"


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_rows_keep_their_places_in_a_slice(kind):
    texts = pa.array(["<p>前</p>", "", None, PAGE, "a<b", "<p>好</p>", "<p>后</p>"], kind)[1:6]
    titles, stripped = strip_pages(pa.nulls(5, kind), texts)
    assert titles.to_pylist() == [None, None, "央行 & 利率", None, None]
    assert [stripped[at].as_py() for at in (0, 1, 3, 4)] == ["", None, "a<b", "好"]
    assert stripped.type == kind


def test_a_batch_without_markup_is_not_copied():
    titles, texts = pa.nulls(2), pa.array(["股市上涨", "a<b"])
    new_titles, new_texts = strip_pages(titles, texts)
    assert new_titles is titles and new_texts is texts


def test_plain_batches_import_nothing_heavy():
    script = """if True:
        import sys, pyarrow as pa
        from wenlei.text.html import strip_pages
        from wenlei.text.codepoints import string_array
        texts = strip_pages(pa.nulls(1, pa.string()), string_array(["a&b"]))[1]
        print(texts[0].as_py(), *{"resiliparse", "pandas", "pyarrow.compute"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "a&b"


def test_invalid_bytes_beside_markup_are_replaced():
    texts = pa.array([b"a\xff&amp;b"]).view(pa.string())
    assert strip_pages(pa.nulls(1), texts)[1].to_pylist() == ["a\ufffd&b"]


def test_a_stray_closing_sign_does_not_join_lines():
    texts = pa.array(["标题\n正文ong>开头\n<a\nhref=x>结尾</a>"])
    [text] = strip_pages(pa.nulls(1, pa.string()), texts)[1].to_pylist()
    assert text.split("\n") == ["标题", "正文ong>开头", "结尾"]


BODY = (
    '<html><head><title>包裹查询</title></head><body><div class="top"><a href="/">首页</a> '
    '<a track_id="nav_login" href="/login">登录</a></div>\n'
    "<p>快递三天\n没有更新位置。</p></body></html>"
)


@pytest.mark.parametrize(
    "preamble",
    [
        "<!-- saved from url=(0014)about:internet -->\n",
        "\ufeff",
        "\ufeff\n<!-- 一 --><!-- 二 -->\n<!DOCTYPE html>",
        '<meta charset="utf-8">\n<link rel="icon" href="a.ico">',
        "<script>var page_id = 1</script>",
        '<!--[if IE 8]><html class="old"><![endif]-->',
    ],
)
def test_what_stands_before_a_page_and_shows_nothing_changes_nothing(preamble):
    assert strip(preamble + BODY) == strip(BODY) == ("包裹查询", "快递三天 没有更新位置。")


def test_a_question_about_a_page_keeps_its_lines():
    assert (
        strip("为什么不显示\n第二行 <html><p>你好</p></html>")[1].split("\n")[0] == "为什么不显示"
    )


@pytest.mark.parametrize(
    "tag",
    [
        '<a track_id="nav_login" class="x">',
        '<span data-v-3f2a1 data-x1="1">',
        '<div @click="open" :key="1">',
        '<?xml:namespace prefix = o ns = "urn:schemas" /><![if !supportLists]><time>',
    ],
)
def test_no_tag_of_a_fragment_is_left_in_its_text(tag):
    assert strip(f"<p>请{tag}登录</p>")[1].split() in (["请登录"], ["请", "登录"])


ARTICLE = "央行今天宣布下调存款利率，多家银行随后跟进，债券基金的净值普遍上涨。" * 3


def test_a_news_page_opens_with_its_article():
    links = "".join(f'<li><a href="/{name}">{name}</a></li>' for name in ("体育", "娱乐", "汽车"))
    page = f"""<html><body><div class="hd"><ul>{links}</ul></div>
        <div><a href="/">首页</a> &gt; <a href="/money">财经</a> &gt; 正文</div>
        <div class="post"><h1>降息</h1><p>{ARTICLE}</p></div>
        <div class="sidebar">热门推荐</div><div class="copyright">版权所有</div></body></html>"""
    assert strip(page)[1].split() == ["降息", ARTICLE]


def test_a_headline_that_is_also_a_link_is_kept():
    page = f'<html><body><h1><a href="/a">央行降准</a></h1><p>{ARTICLE}</p></body></html>'
    assert strip(page)[1].split() == ["央行降准", ARTICLE]
    assert "没到" in strip('<html><body><p><a href="/x">快递</a>，没到</p><p>谢谢</p>')[1]


def test_an_article_that_is_taken_for_a_side_bar_is_kept():
    page = f'<html><body><p>财经</p><div class="sidebar"><p>{ARTICLE}</p></div></body></html>'
    assert ARTICLE in strip(page)[1]


MANY = 60_000
ODD_MARKUP = {
    "line breaks": "\n" * MANY,
    "spaces": " " * MANY + "\n" * MANY + "完",
    "br": "<br>" * MANY,
    "links": "<a href=x>链接</a>，正文" * MANY,
    "signs": "<" * MANY + "<a " * MANY,
    "open comments": "<!--" * MANY,
    "open quotes": '<a b="' * MANY,
    "nested blocks": "<div>字" * MANY,
    "nested lists": "<ul><li>字" * MANY,
    "misnested": "<span><div>字</span></div></x>" * MANY,
    "open formatting": "".join(f"<b id={n}>" for n in range(3000)) + "<p>字" * 3000,
    "attributes": "<p " + " ".join(f"a{n}=1" for n in range(2 * MANY)) + ">",
}


@pytest.mark.parametrize("opening", ["", "<html><body>"], ids=["fragment", "page"])
@pytest.mark.parametrize("kind", ODD_MARKUP)
def test_odd_markup_takes_no_quadratic_time(kind, opening):
    started = time.process_time()
    text = strip(f"{opening}<p>你好</p>{ODD_MARKUP[kind]}")[1]
    assert time.process_time() - started < 3
    assert text.startswith("你好")
    assert text.count("字") == ODD_MARKUP[kind].count("字")
