"""Which column holds the id, the label, the title and the text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from wenlei.corpus.settings import InputSettings
from wenlei.errors import InputError

ROLES = ("id", "label", "title", "text")

# Within a role, an earlier name wins.
_USUAL_NAMES = {
    "id": "id doc_id document_id 编号 編號 序号 序號",
    "label": "label labels category class 类别 類別 标签 標籤 分类 分類 cat label_name "
    "sentiment topic target 类型 類型 情感",
    "title": "title headline 标题 標題 题目 題目",
    "text": "text content review sentence 内容 內容 正文 文本 内文 內文 body article comment "
    "document message text_a 评论 評論 评论内容 評論內容 句子 tokens",
}
_USUAL = {role: names.split() for role, names in _USUAL_NAMES.items()}
_NEVER_TEXT = re.compile(
    r"(.*_)?(id|url|link|date|time|year|author|source|index|keywords)|unnamed:.*"
    r"|.*(日期|时间|時間|作者|来源|來源|链接|网址|網址|关键词|關鍵詞)"
)


@dataclass(frozen=True)
class Request:
    """What a command needs from its input."""

    settings: InputSettings
    needs_labels: bool = False
    keep: tuple[str, ...] = ()

    def given(self, role: str) -> str | None:
        """The column that the user named for a role."""
        return getattr(self.settings, f"{role}_column")

    @property
    def insists_on_labels(self) -> bool:
        """Otherwise, a column that is only named like labels may hold anything."""
        return self.needs_labels or self.given("label") is not None


@dataclass(frozen=True)
class Columns:
    """A table's column names, the position of each role it has, and of each kept column."""

    names: Sequence[str]
    roles: dict[str, int]
    kept: tuple[int, ...] = ()

    def name(self, role: str) -> str | None:
        return self.names[self.roles[role]] if role in self.roles else None

    def without(self, role: str) -> "Columns":
        roles = {each: at for each, at in self.roles.items() if each != role}
        return Columns(self.names, roles, self.kept)


def choose(names: Sequence[str], request: Request, file: str) -> Columns:
    """The columns of a table that has names for them."""
    roles = named_roles(names, request)
    for role in ROLES:
        if role in roles and sum(_key(n) == _key(names[roles[role]]) for n in names) > 1:
            _check_repeated(names, roles[role], role, request, file)
    if "text" not in roles:
        others = [at for at, name in enumerate(names) if name and at not in roles.values()]
        if "title" in roles and not request.given("title"):
            rivals = set(others) - {position(names, name) for name in request.keep}
            if all(_NEVER_TEXT.fullmatch(_key(names[at])) for at in rivals):
                roles["text"] = roles.pop("title")
        elif len(others) == 1:
            roles["text"] = others[0]
    return complete(names, roles, request, file)


def complete(names: Sequence[str], roles: dict[str, int], request: Request, file: str) -> Columns:
    """The columns, once it is certain that all the command needs is there."""
    for role in ROLES:
        given = request.given(role)
        if given and position(names, given) is None:
            raise _missing(names, f"no column {given!r} for --{role}-column", file)
    for role in ("text", "label") if request.needs_labels else ("text",):
        if role == "label" and role not in roles and len(names) == len(roles):
            advice = "Add a column of labels, or use class folders with a file for each document"
            raise _missing(names, f"found texts but no labels. {advice}", file)
        if role not in roles:
            raise _missing(names, f"cannot tell the {role} column; give --{role}-column", file)
    if roles.get("label") == roles["text"]:
        raise InputError(f"{file}: --label-column and --text-column name the same column.")
    kept = []
    for name in request.keep:
        at = position(names, name)
        if at is None:
            raise _missing(names, f"no column {name!r} to keep", file)
        kept.append(at)
    return Columns(names, roles, tuple(kept))


def named_roles(names: Sequence[str], request: Request) -> dict[str, int]:
    """The roles that the user's options, and then the usual names, settle."""
    given = {role: position(names, name) for role in ROLES if (name := request.given(role))}
    roles = {role: at for role, at in given.items() if at is not None}
    keys = [_key(name) for name in names]
    for role in ROLES:
        usual = (keys.index(name) for name in _USUAL[role] if name in keys)
        free = [at for at in usual if at not in roles.values()]
        if free and role not in given:
            roles[role] = free[0]
    return roles


def is_column_name(cell: str, request: Request) -> bool:
    """Whether a cell is a usual column name, or one that the user gave."""
    key = _key(cell)
    given = [*filter(None, map(request.given, ROLES)), *request.keep]
    return any(key in names for names in _USUAL.values()) or (
        not key.isdigit() and key in map(_key, given)
    )


def position(names: Sequence[str], wanted: str) -> int | None:
    """Where a column is: by its exact name, its name in any case, or its number from 1."""
    if wanted in names:
        return names.index(wanted)
    keys = [_key(name) for name in names]
    if _key(wanted) in keys:
        return keys.index(_key(wanted))
    return int(wanted) - 1 if wanted.isdecimal() and 0 < int(wanted) <= len(names) else None


def _key(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).strip().strip('\ufeff"').casefold()
    return "_".join(plain.replace("-", " ").split())


def _check_repeated(names: Sequence[str], at: int, role: str, request: Request, file: str) -> None:
    if not request.given(role):
        raise InputError(
            f"{file}: several columns are named {names[at]!r}. "
            f"Give the number of the right one with --{role}-column."
        )


def _missing(names: Sequence[str], problem: str, file: str) -> InputError:
    shown = ", ".join(" ".join(name.split())[:30] for name in names[:20])
    return InputError(f"{file}: {problem}. Its columns are: {shown}.")
