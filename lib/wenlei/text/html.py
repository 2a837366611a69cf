"""Web pages and HTML fragments to text. Texts with no markup are left as they are."""

import html
import re
from html.entities import html5
from typing import NamedTuple

import numpy as np
import pyarrow as pa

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
    """`markup` is what prose and formulas never hold, and `no_tag` a `<` that is only a sign.

    `a<b and c>d` has the shape of a tag, but is no closing tag, no known element alone and no
    tag with an attribute's value.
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
    for row in _rows_with_signs(titles):
        title = titles[row].as_py()
        if title is not None and (plain := _to_plain(title, rules)[1]) != title:
            new_titles[row] = plain
    for row in _rows_with_signs(texts):
        text = texts[row].as_py()
        if text is None:
            continue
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
    """Whether a page opens here, at once or after what shows nothing, such as a comment."""
    opening = _PAGE_TAG.search(text) and _PAGE_TAG.search(_escape_unclosed(text))
    if not opening:
        return False
    preamble = opening.string[: opening.start()].lstrip(_INVISIBLE)
    return not preamble or not extract(preamble, TEXT_RULES, is_page=False)[1].strip(_INVISIBLE)


def _without_cdata(markup: str, syntax: _Syntax) -> str:
    """An HTML parser takes XML's CDATA sections for comments."""
    return _CDATA.sub(lambda section: syntax.no_tag.sub("&lt;", section[1]), markup)


def _escape_unclosed(fragment: str) -> str:
    """A `<script>` that never ends is one that the writer talks about."""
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


def _rows_with_signs(strings: pa.Array) -> list[int]:
    """The rows that hold `<` or `&`, found in the array's bytes."""
    if pa.types.is_null(strings.type) or not len(strings) or strings.buffers()[2] is None:
        return []
    _, offset_buffer, data_buffer = strings.buffers()
    end = strings.offset + len(strings) + 1
    offsets = np.frombuffer(offset_buffer, _offset_type(strings.type), end)[strings.offset :]
    data = np.frombuffer(data_buffer, np.uint8)[offsets[0] : offsets[-1]]
    signs = np.flatnonzero((data == ord("<")) | (data == ord("&"))) + offsets[0]
    return sorted(set((np.searchsorted(offsets, signs, side="right") - 1).tolist()))


def _offset_type(kind: pa.DataType) -> np.dtype:
    return np.dtype(np.int64 if pa.types.is_large_string(kind) else np.int32)


def _replaced(strings: pa.Array, changes: dict[int, str]) -> pa.Array:
    if not changes:
        return strings
    if pa.types.is_null(strings.type):
        strings = pa.nulls(len(strings), pa.string())
    pieces, start = [], 0
    for row, value in sorted(changes.items()):
        # From buffers, because `pa.array` imports pandas.
        data = value.encode()
        offsets = np.array([0, len(data)], _offset_type(strings.type))
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        pieces += [strings[start:row], pa.Array.from_buffers(strings.type, 1, buffers)]
        start = row + 1
    return pa.concat_arrays([*pieces, strings[start:]])
