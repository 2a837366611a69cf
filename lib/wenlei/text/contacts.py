"""Disguised e-mail addresses and chat ids in normalised text.

A kernel finds cue words such as 微信, and regular expressions search only the text around them.
"""

import re
from collections.abc import Iterator

import numpy as np

from wenlei.jit.kernels import kernel, step
from wenlei.text.codepoints import Texts
from wenlei.text.normalise import NEWLINE, SPACE

_AT_SIGNS = ("@", "#", "艾特", "at", "&")
_CHAT_CUES = (
    *("微信", "薇信", "威信", "徽信", "v信", "微号", "v号", "加微", "加薇", "加v", "+v", "v:"),
    *("加我", "加下我"),
    *("vx", "wx", "weixin", "wechat", "whatsapp", "telegram", "skype"),
    *("钉钉", "旺旺", "抖音号", "快手号", "小红书号"),
)
_NUMBER_CUES = ("qq", "扣扣", "tel", "phone")
_CUES = (*_AT_SIGNS, *_CHAT_CUES, *_NUMBER_CUES)
_INITIALS = "".join(cue[0] for cue in _CUES)

_OPEN, _CLOSE = r"[(\[{<【] ?", r" ?[)\]}>】]"
_AT = rf"(?:\s?(?:@|#{{1,2}}|艾特|{_OPEN}(?:at|艾特|@|#){_CLOSE})\s?|[ _-]at[ _-]|(?<=\d)at)"
_DOT = rf"(?:\s?(?:[.。点·,、]|dot|{_OPEN}(?:dot|点|\.){_CLOSE})\s?| (?=com|cn))"
_MAILBOX = r"(?<![a-z0-9._%+-])[a-z0-9._%+-]{2,64}(?:(?: ?点 ?| dot )[a-z0-9_-]{1,30}){0,2}"
_HOST = r"[a-z0-9一二三六八九幺-]{1,30}"
_DOMAIN = "(?:com|cn|net|org|edu|gov|info|biz|top|xyz|vip|io|me|cc|co|hk|tw|mo|sg|jp|uk|de)"
_PROVIDER = "(?:qq|163|126|139|sina|sohu|gmail|foxmail|hotmail|outlook|yahoo)"
_ADDRESS = (
    rf"{_MAILBOX}(?:{_AT}{_HOST}(?:{_DOT}{_HOST}){{0,3}}{_DOT}{_DOMAIN}"
    rf"|(?: ?@ ?|#)(?:{_HOST}|[\u4e00-\u9fff]{{1,8}}) ?[.。] ?(?:[a-z]{{2,6}}|中国)"
    rf"|&{_PROVIDER}{_DOT}{_DOMAIN}"
    rf"| ?@ ?{_PROVIDER}(?!\.[a-z]))(?![a-z0-9])"
)
# What stands between a cue and its id, as in 微信号是：.
_LINK = r"(?:[帐账]?号码?|id(?![a-z0-9])|就?[是为叫]|搜索?|联系|添?加|我|同号|[^\w。!?]){0,8}"
# 微信 iPhone 版 names a product, and 微信 0x80070005 an error.
_CHAT_ID = r"(?!iphone|ipad|android|windows|harmony|0x|https?:)[a-z0-9_][a-z0-9_-]{5,39}"


def _any_of(cues: tuple[str, ...]) -> str:
    """A pattern for any of the cues. One in Latin letters matches only at the start of a word."""
    return "|".join("(?<![a-z])" * ("a" <= cue[0] <= "z") + re.escape(cue) for cue in cues)


_CONTACT = re.compile(
    # The lookahead quickly skips the many characters that cannot start a match.
    rf"(?=[!-~{re.escape(_INITIALS)}])"
    rf"(?:(?P<address>{_ADDRESS})"
    r"|(?P<wechat>wxid_[a-z0-9_-]+)"
    rf"|(?:{_any_of(_CHAT_CUES)}){_LINK}(?P<id>{_CHAT_ID}(?:@[a-z0-9.-]+)?)"
    rf"|(?:{_any_of(_NUMBER_CUES)}){_LINK}(?P<number>\d(?:\W{{0,3}}\d){{4,19}}(?:@[a-z0-9.-]+)?))"
)
# Letters with digits or an underscore, unless they have the form of E1024, ORA-00942 or 0x8007.
_ID_LIKE = re.compile(
    r"(?<![a-z0-9_-])(?!(?:[a-z]\d{1,5}|(?:err|error|[a-z]+-)\d+)(?![a-z0-9_-])|0x)"
    r"(?=[0-9_-]*[a-z])(?=[a-z-]*[0-9_])[a-z0-9_-]{6,}"
)

# How far from its cue an address or an id can reach.
_REACH = 80
_CUE_CODES = np.array([[*map(ord, cue.ljust(max(map(len, _CUES)) + 1, "\0"))] for cue in _CUES])
_OPENS_CUE = np.zeros(0x10000, np.bool_)
_OPENS_CUE[_CUE_CODES[:, 0]] = True


def blank_contacts(texts: Texts) -> None:
    """Overwrite addresses, and ids that follow a cue such as 微信, with spaces, in place."""
    for start, end in _windows(*texts, _OPENS_CUE, _CUE_CODES):
        window = texts.codes[start:end]
        for found in _matches(_CONTACT, window):
            _blank(window[slice(*found.span(found.lastgroup or 0))])


def blank_id_like(texts: Texts) -> None:
    """Overwrite what could be an id even without a cue. This also hides many product names."""
    for start, end in zip(texts.offsets[:-1], texts.offsets[1:], strict=True):
        text = texts.codes[start:end]
        for found in _matches(_ID_LIKE, text):
            _blank(text[slice(*found.span())])


def _matches(pattern: re.Pattern[str], codes: np.ndarray) -> Iterator[re.Match[str]]:
    return pattern.finditer(codes.tobytes().decode("utf-32-le", "surrogatepass"))


def _blank(codes: np.ndarray) -> None:
    codes[codes != NEWLINE] = SPACE


@kernel
def _windows(
    codes: np.ndarray, offsets: np.ndarray, opens_cue: np.ndarray, cues: np.ndarray
) -> list[tuple[int, int]]:
    """The start and end of the text around each cue. Overlapping windows are merged."""
    windows = [(0, 0)]
    for row in range(len(offsets) - 1):
        first, text = offsets[row], codes[offsets[row] : offsets[row + 1]]
        at = _next_cue(text, 0, opens_cue, cues)
        while at < len(text):
            start, end = first + max(at - _REACH, 0), first + min(at + _REACH, len(text))
            if start < windows[-1][1]:
                start = windows.pop()[0]
            windows.append((start, end))
            at = _next_cue(text, at + 1, opens_cue, cues)
    return windows[1:]


@step
def _next_cue(text: np.ndarray, start: int, opens_cue: np.ndarray, cues: np.ndarray) -> int:
    for at in range(start, len(text)):
        code = text[np.uint64(at)]
        if opens_cue[code & 0xFFFF] and _is_cue(text, at, cues):
            return at
    return len(text)


@step
def _is_cue(text: np.ndarray, at: int, cues: np.ndarray) -> bool:
    if at > 0 and _is_letter(text[at]) and _is_letter(text[at - 1]):
        return False
    for cue in range(len(cues)):
        size = 0
        while cues[cue, size] and at + size < len(text) and text[at + size] == cues[cue, size]:
            size += 1
        if not cues[cue, size]:
            return True
    return False


@step
def _is_letter(code: int) -> bool:
    return 0x61 <= code <= 0x7A
