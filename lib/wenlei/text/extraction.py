"""The title and the text of HTML, by resiliparse."""

import re
from collections import Counter
from itertools import dropwhile
from typing import Any

from wenlei.text.rules import FIRST_RULES

_NO_TEXT = ("title", "script", "style", "noscript", "template", "iframe", "svg")
_NOT_CONTENT = (
    *_NO_TEXT,
    *("select", "button", "nav", "aside", "body > header", "body > footer"),
    *("[role=navigation]", "[role=banner]", "[role=contentinfo]"),
    *(".nav", ".navbar", ".menu", ".breadcrumb", ".footer", "#nav", "#menu", "#footer"),
)
_LONGEST_MENU_LINE = 80
_WORD = re.compile(r"\w+")
_LINK_TEXT = re.compile(r"<a\s[^<>]*+>(?:\s*+<(?!/a>|a\s)[^<>]*+>){0,3}([^<>]*)", re.IGNORECASE)

# Each alternative also matches at the end of the text, so an unclosed tag causes no backtracking.
_TOKEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?P<code>script|style)\b.*?(?:</(?P=code)\s*>|\Z)"
    r"|<(?P<closes>/?)(?P<name>[a-z][^\s/>]*+)"
    r"""(?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)(?:>|\Z)""",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""")
# These have no end tag, or are closed by the next of their kind.
_NEVER_NESTED = re.compile("a|area|br|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|t[dhr]")
# The parser opens each of these again in every later paragraph, until it is closed.
_FORMATTING = re.compile("b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u")
_BLOCK = re.compile("article|blockquote|br|d[dlt]|div|h[1-6r]|li|p|pre|section|t[dhr]|table|[ou]l")
_DEEPEST = 300
_MAX_FORMATTING = 30
_MAX_ATTRIBUTES = 200


def extract(markup: str, rules: int, is_page: bool) -> tuple[str, str]:
    """The title, which may be empty, and the text: of a page, its main content."""
    from resiliparse.parse.html import HTMLTree

    if rules != FIRST_RULES and _is_too_complex(markup):
        markup = _TOKEN.sub(_flattened, markup)
    tree = HTMLTree.parse(markup)
    if is_page and rules != FIRST_RULES:
        content = _without_opening_links(_main_content(tree), markup, _headline(tree))
    else:
        content = _text(tree, _NOT_CONTENT)
    # A restaurant's page may have all its text under `class="menu"`.
    return (tree.title or "").strip(), content if content.strip() else _text(tree, _NO_TEXT)


def _text(tree: Any, skipped: tuple[str, ...], main_content: bool = False) -> str:
    from resiliparse.extract.html2text import extract_plain_text

    return extract_plain_text(
        tree,
        main_content=main_content,
        list_bullets=False,
        alt_texts=False,
        skip_elements=list(skipped),
    )


def _main_content(tree: Any) -> str:
    # resiliparse's search for the main content can drop all of a short or unusual page.
    whole, main = (
        len("".join(_text(tree, (*_NOT_CONTENT, "a"), main_content).split()))
        for main_content in (False, True)
    )
    return _text(tree, _NOT_CONTENT, main_content=main > whole / 2)


def _headline(tree: Any) -> str:
    heading = tree.document.query_selector("h1")
    return "" if heading is None else " ".join(heading.text.split())


def _without_opening_links(content: str, markup: str, headline: str) -> str:
    """Drop leading breadcrumbs such as 首页 > 新闻 > 正文, since first lines weigh the most."""
    # From the markup, since going through resiliparse's list of links takes quadratic time.
    linked = set(_WORD.findall(" ".join(_LINK_TEXT.findall(markup))))

    def is_menu(line: str) -> bool:
        words = _WORD.findall(line)
        # A headline may be a link, or come again as one among the related articles.
        if words and (line.strip() == headline or len(line) > _LONGEST_MENU_LINE):
            return False
        return not words or 2 * sum(word in linked or word == "正文" for word in words) > len(words)

    return "\n".join(dropwhile(is_menu, content.split("\n"))) or content


def _is_too_complex(markup: str) -> bool:
    """Whether elements nest so deep, or hold so many attributes, that parsing is quadratic."""
    nested: list[str] = []
    formatting: Counter[str] = Counter()
    for _, closes, name, attributes in _TOKEN.findall(markup):
        is_long = len(attributes) > _MAX_ATTRIBUTES
        if is_long and len(_ATTRIBUTE.findall(attributes)) > _MAX_ATTRIBUTES:
            return True
        name = name.lower()
        if not name or _NEVER_NESTED.fullmatch(name):
            continue
        if _FORMATTING.fullmatch(name):
            formatting[name] = max(formatting[name] + (-1 if closes else 1), 0)
        elif not closes:
            nested.append(name)
        elif nested[-1:] == [name] or (_BLOCK.fullmatch(name) and name in nested):
            # The end of a block also ends whatever is open inside it.
            while nested.pop() != name:
                pass
        if len(nested) > _DEEPEST or formatting.total() > _MAX_FORMATTING:
            return True
    return False


def _flattened(token: re.Match[str]) -> str:
    """Reduce markup that is too complex to its title, its text and its line breaks."""
    name = (token["name"] or "").lower()
    if name == "title":
        return f"<{token['closes']}title>"
    # An empty comment, or the text on either side could join into a new tag.
    return "<br>" if _BLOCK.fullmatch(name) else "<!---->"
