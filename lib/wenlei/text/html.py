"""Web pages and HTML fragments to text. Texts with no markup are left as they are."""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wenlei.text.codepoints import utf8_of
from wenlei.text.extraction import extract
from wenlei.text.rules import FIRST_RULES, TEXT_RULES

_ELEMENTS = (
    "a|abbr|article|aside|b|big|blockquote|body|br|button|caption|center|cite|code|dd|del|div|dl|"
    "dt|em|embed|figcaption|figure|font|footer|form|h[1-6]|head|header|hr|html|i|iframe|img|input|"
    "ins|label|li|link|main|mark|meta|nav|noscript|o:p|object|ol|option|p|pre|s|script|section|"
    "select|small|source|span|strong|style|sub|sup|svg|table|tbody|td|textarea|tfoot|th|thead|"
    "title|tr|u|ul|video"
)
_RARER_ELEMENTS = (
    "address|area|audio|base|bdi|bdo|canvas|col|colgroup|details|dfn|dir|fieldset|kbd|legend|map|"
    "marquee|menu|nobr|param|picture|q|rp|rt|ruby|samp|strike|summary|time|tt|var|wbr"
)
_PAGE_TAG = re.compile(r"<\?xml(?!:)|<!doctype\s+html|<(?:html|head|body)[\s>]", re.IGNORECASE)
_FIRST_PAGE = re.compile(
    r"\s*(<\?xml|<!doctype\s+html|<html[\s>]|<head[\s>]|<body[\s>])", re.IGNORECASE
)
_INVISIBLE = "\ufeff\u200b\0 \t\r\n"


class _Syntax(NamedTuple):
    """`markup` proves that a text is HTML, and `no_tag` matches a `<` that opens no tag.

    Formulas such as `a<b and c>d` have the shape of a tag. So only a closing tag, a known
    element by itself or a tag with an attribute value counts as markup.
    """

    markup: re.Pattern[str]
    no_tag: re.Pattern[str]

    @staticmethod
    def of(elements: str, first_names: str, names: str, declarations: str) -> "_Syntax":
        """`first_names` and `names` match what stands before a tag's first `=`."""
        markup = (
            rf"</(?:{elements})\s*>|<(?:br|hr|p|div|li)\s*/?>|<(?:{elements}){first_names}=[^<>]+>"
        )
        no_tag = (
            rf"<(?!{declarations}|/[a-z][\w:-]*\s*>|(?:{elements})(?:\s+[a-z-]+)?\s*/?>"
            rf"|[a-z][\w:-]*{names}=[^<>]*>)"
        )
        return _Syntax(re.compile(markup, re.IGNORECASE), re.compile(no_tag, re.IGNORECASE))


_FIRST_SYNTAX = _Syntax.of(_ELEMENTS, r"\s+[a-z-]+", r"\s[a-z\s:-]+", "!--|!doctype")
_SYNTAX = _Syntax.of(
    f"{_ELEMENTS}|{_RARER_ELEMENTS}",
    first_names=r"\s+[a-z_:@][a-z0-9_:.-]*",
    names=r"\s[a-z0-9\s_:.@#-]+",
    declarations=r"!--|!doctype|(?:!\[(?:end)?if|\?xml)[^<>]*>",
)
_LINE_BREAK = re.compile(r"(<[^<>]*+>)(?:(?=\s*+<)\s*\n)?|\r?\n")
# Elements whose contents are dropped. Left open, each would take the rest of the text with it.
_DROPPED = re.compile(
    r"<(title|script|style|noscript|template|iframe|svg|select|textarea|button|nav|aside)\b|<!--",
    re.IGNORECASE,
)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")


def strip_pages(
    titles: pa.Array, texts: pa.Array, rules: int = TEXT_RULES
) -> tuple[pa.Array, pa.Array]:
    """Titles and texts without markup or entities. A page's `<title>` fills a missing title."""
    new_titles, new_texts = {}, {}
    for row, title in _rows_with_markup_characters(titles):
        if (plain := _to_plain(title, rules)[1]) != title:
            new_titles[row] = plain
    for row, text in _rows_with_markup_characters(texts):
        page_title, plain = _to_plain(text, rules)
        if plain != text:
            new_texts[row] = plain
        if page_title and not (titles[row].as_py() or "").strip():
            new_titles[row] = page_title
    return _replaced(titles, new_titles), _replaced(texts, new_texts)


def _to_plain(text: str, rules: int) -> tuple[str, str]:
    """The title, which may be empty, and the text."""
    syntax = _FIRST_SYNTAX if rules == FIRST_RULES else _SYNTAX
    if rules != FIRST_RULES and _is_page(text):
        return extract(_without_cdata(text.lstrip(_INVISIBLE), syntax), rules, is_page=True)
    if rules == FIRST_RULES and _FIRST_PAGE.match(text):
        return extract(_without_cdata(text, syntax), rules, is_page=True)
    if syntax.markup.search(text):
        closed = _escape_unclosed(_without_cdata(text, syntax))
        if syntax.markup.search(closed):
            # A fragment is often typed text with a few tags, whose lines and `a<b` must survive.
            markup = _LINE_BREAK.sub(_line_break, syntax.no_tag.sub("&lt;", closed))
            return extract(markup, rules, is_page=False)
    return "", _ENTITY.sub(_character, text)


def _is_page(text: str) -> bool:
    """Whether the text is a whole page. Invisible content, such as a comment, may come first."""
    opening = _PAGE_TAG.search(text) and _PAGE_TAG.search(_escape_unclosed(text))
    if not opening:
        return False
    preamble = opening.string[: opening.start()].lstrip(_INVISIBLE)
    return not preamble or not extract(preamble, TEXT_RULES, is_page=False)[1].strip(_INVISIBLE)


def _without_cdata(markup: str, syntax: _Syntax) -> str:
    """Unwrap CDATA sections, which an HTML parser would drop as comments."""
    return _CDATA.sub(lambda section: syntax.no_tag.sub("&lt;", section[1]), markup)


def _escape_unclosed(fragment: str) -> str:
    """Escape tags such as `<script>` that are never closed: the text only mentions them."""
    lower = fragment.lower()
    ends = {name: f"</{name}" if name else "-->" for name in _DROPPED.findall(lower)}
    unclosed = {name for name, end in ends.items() if end not in lower}
    return _DROPPED.sub(
        lambda tag: "&lt;" + tag[0][1:] if (tag[1] or "").lower() in unclosed else tag[0], fragment
    )


def _character(entity: re.Match[str]) -> str:
    # `html.unescape` alone would also find `&copy` in a link's `&copyright;`.
    is_known = entity[0][1] == "#" or entity[0][1:] in html5
    return html.unescape(entity[0]) if is_known else entity[0]


def _line_break(found: re.Match[str]) -> str:
    """A typed line break becomes a tag. One inside a tag, or between two, is only layout."""
    return found[1] or "<br>"


def _rows_with_markup_characters(strings: pa.Array) -> Iterator[tuple[int, str]]:
    """The number and the text of each row that holds `<` or `&`."""
    data, offsets = utf8_of(strings)
    data = data[offsets[0] : offsets[-1]]
    found = np.flatnonzero((data == ord("<")) | (data == ord("&"))) + offsets[0]
    for row in np.flatnonzero(np.diff(np.searchsorted(found, offsets))).tolist():
        yield row, strings[row].as_buffer().to_pybytes().decode(errors="replace")


def _replaced(strings: pa.Array, changes: dict[int, str]) -> pa.Array:
    if not changes:
        return strings
    if pa.types.is_null(strings.type):
        strings = pa.nulls(len(strings), pa.string())
    rows = np.arange(len(strings))
    rows[list(changes)] = len(strings) + np.arange(len(changes))
    return pa.concat_arrays([strings, pa.array(changes.values(), strings.type)]).take(rows)
