"""Web pages and HTML fragments to text. Texts with no markup are left as they are."""

import html
import re
from functools import partial
from html.entities import html5

import numpy as np
import pyarrow as pa

_ELEMENTS = (
    "a|abbr|article|aside|b|big|blockquote|body|br|button|caption|center|cite|code|dd|del|div|dl|"
    "dt|em|embed|figcaption|figure|font|footer|form|h[1-6]|head|header|hr|html|i|iframe|img|input|"
    "ins|label|li|link|main|mark|meta|nav|noscript|o:p|object|ol|option|p|pre|s|script|section|"
    "select|small|source|span|strong|style|sub|sup|svg|table|tbody|td|textarea|tfoot|th|thead|"
    "title|tr|u|ul|video"
)
_PAGE = re.compile(r"\s*(<\?xml|<!doctype\s+html|<html[\s>]|<head[\s>]|<body[\s>])", re.IGNORECASE)
# What prose and formulas never hold. `a<b and c>d` has the shape of a tag, but none of these.
_MARKUP = re.compile(
    rf"</(?:{_ELEMENTS})\s*>|<(?:br|hr|p|div|li)\s*/?>|<(?:{_ELEMENTS})\s+[a-z-]+=[^<>]+>",
    re.IGNORECASE,
)
# A `<` that opens no closing tag, no known element and no tag with an attribute's value.
_NO_TAG = re.compile(
    rf"<(?!!--|!doctype|/[a-z][\w:-]*\s*>|(?:{_ELEMENTS})(?:\s+[a-z-]+)?\s*/?>"
    r"|[a-z][\w:-]*\s[a-z\s:-]+=[^<>]*>)",
    re.IGNORECASE,
)
# Elements whose contents are dropped. Left open, each would take the rest of the text with it.
_DROPPED = re.compile(
    r"<(title|script|style|noscript|template|iframe|svg|select|textarea|button|nav|aside)\b|<!--",
    re.IGNORECASE,
)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")
_NO_TEXT = "title, script, style, noscript, template, iframe, svg"
_NOT_CONTENT = (
    f"{_NO_TEXT}, select, button, nav, aside, "
    "body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo], "
    ".nav, .navbar, .menu, .breadcrumb, .footer, #nav, #menu, #footer"
)


def strip_pages(titles: pa.Array, texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Titles and texts without markup or entities. A page's `<title>` fills a missing title."""
    new_titles, new_texts = {}, {}
    for row in _rows_with_signs(titles):
        title = titles[row].as_py()
        if title is not None and (plain := _to_plain(title)[1]) != title:
            new_titles[row] = plain
    for row in _rows_with_signs(texts):
        text = texts[row].as_py()
        if text is None:
            continue
        page_title, plain = _to_plain(text)
        if plain != text:
            new_texts[row] = plain
        if page_title and not (titles[row].as_py() or "").strip():
            new_titles[row] = page_title
    return _replaced(titles, new_titles), _replaced(texts, new_texts)


def _to_plain(text: str) -> tuple[str, str]:
    """The title, which may be empty, and the text."""
    if _PAGE.match(text):
        return _extract(_without_cdata(text))
    if _MARKUP.search(text) and _MARKUP.search(closed := _escape_unclosed(_without_cdata(text))):
        # A fragment is often typed text with a few tags, whose lines and `a<b` must survive.
        return _extract(_NO_TAG.sub("&lt;", closed), keep_lines=True)
    return "", _ENTITY.sub(_character, text)


def _without_cdata(markup: str) -> str:
    """An HTML parser takes XML's CDATA sections for comments."""
    return _CDATA.sub(lambda section: _NO_TAG.sub("&lt;", section[1]), markup)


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
    return found[1] or found[2] or "<br>"


def _extract(markup: str, keep_lines: bool = False) -> tuple[str, str]:
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    if keep_lines:
        markup = re.sub(r"(<[^<>]*+>)\s*\n(?=\s*<)|(<[^<>]*+>)|\r?\n", _line_break, markup)
    tree = HTMLTree.parse(markup)
    title = (tree.title or "").strip()
    # resiliparse's own search for the main content can drop all of a short or unusual page.
    extract = partial(extract_plain_text, tree, list_bullets=False, alt_texts=False)
    content = extract(skip_elements=_NOT_CONTENT.split(", "))
    # A restaurant's page may have all its text under `class="menu"`.
    return title, content if content.strip() else extract(skip_elements=_NO_TEXT.split(", "))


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
