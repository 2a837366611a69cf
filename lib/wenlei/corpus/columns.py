"""The columns that a command needs from a table, and what to say when they are not there."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wenlei import column_names
from wenlei.column_names import ROLES, Named, key, position
from wenlei.corpus.settings import InputSettings
from wenlei.errors import InputError, listed, several_labels

_NEVER_TEXT = re.compile(
    r"(.*_)?(id|url|link|date|time|year|author|source|index|keywords)|unnamed:.*"
    r"|.*(日期|时间|時間|作者|来源|來源|链接|网址|網址|关键词|關鍵詞)"
)
_YES_OR_NO = {"0", "1", "0.0", "1.0", "true", "false"}

# The first values of some columns, by their positions.
Sample = Mapping[int, Sequence[Any]]


@dataclass(frozen=True)
class Request:
    """What a command needs from its input. `warn` takes what the user should know of it."""

    settings: InputSettings
    needs_labels: bool = False
    keep: tuple[str, ...] = ()
    trained_on: Named | None = None
    warn: Callable[[str], None] = lambda _: None

    def given(self, role: str) -> str | None:
        """The column that the user named for a role."""
        return getattr(self.settings, f"{role}_column")

    def defaulting(self, **settings: str) -> "Request":
        return replace(self, settings=self.settings.defaulting(**settings))

    @property
    def insists_on_labels(self) -> bool:
        """Otherwise, a column that is only named like labels may hold anything."""
        return self.needs_labels or self.given("label") is not None

    @property
    def describes_tables(self) -> bool:
        """Whether the user has said how the files are laid out."""
        return bool(self.settings.input_format or self.settings.delimiter)


@dataclass(frozen=True)
class Columns:
    """A table's column names, the position of each role it has, and of each kept column."""

    names: Sequence[str]
    roles: dict[str, int]
    kept: tuple[int, ...] = ()

    def name(self, role: str) -> str | None:
        return self.names[self.roles[role]] if role in self.roles else None

    @property
    def used(self) -> list[int]:
        return sorted({*self.roles.values(), *self.kept})

    def without(self, role: str) -> "Columns":
        roles = {each: at for each, at in self.roles.items() if each != role}
        return Columns(self.names, roles, self.kept)


def choose(
    own: Sequence[str],
    request: Request,
    file: str,
    partitions: Sequence[str] = (),
    sample: Callable[[], Sample] = dict,
) -> Columns:
    """The columns of a table that has names for its `own`. Its folders add `partitions`."""
    names = [*own, *(name for name in partitions if name not in own)]
    roles = named_roles(names, request)
    for role in ROLES:
        if role in roles and sum(key(n) == key(names[roles[role]]) for n in names) > 1:
            _check_repeated(names, roles[role], role, request, file)
    label = names[roles["label"]] if "label" in roles else ""
    if request.needs_labels and _is_guessed(label, "label", request):
        _refuse_one_hot(names, sample(), file)
    if "text" not in roles:
        others = [at for at, name in enumerate(own) if name and at not in roles.values()]
        if "title" in roles and not request.given("title"):
            rivals = set(others) - {position(names, name) for name in request.keep}
            if all(_NEVER_TEXT.fullmatch(key(names[at])) for at in rivals):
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
    needed = ("text", "label") if request.needs_labels else ("text",)
    if lacking := [role for role in needed if role not in roles]:
        if lacking == ["label"] and len(names) == len(roles):
            advice = "Add a column of labels, or use class folders with a file for each document"
            raise _missing(names, f"found texts but no labels. {advice}", file)
        options = " and ".join(f"--{role}-column" for role in lacking)
        problem = f"cannot tell the {' or the '.join(lacking)} column; give {options}"
        raise _missing(names, problem, file)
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
    """The roles that the user's options and the columns' names settle."""
    given = {role: request.given(role) for role in ROLES}
    return column_names.find_roles(names, given, request.trained_on)


def is_column_name(cell: str, request: Request) -> bool:
    """Whether a cell is a usual column name, or one that the user or the model gave."""
    named = [*map(request.given, ROLES), *request.keep, *(request.trained_on or {}).values()]
    is_named = not key(cell).isdigit() and key(cell) in map(key, filter(None, named))
    return is_named or column_names.is_usual(cell)


def warn_of_guesses(chosen: Columns, request: Request) -> None:
    """Say so where the labels or the texts could as well have come from another column."""
    for role in ("text", "label") if request.needs_labels else ("text",):
        name = chosen.name(role)
        if name is None or request.given(role) or name == (request.trained_on or {}).get(role):
            continue
        taken = f"The {role}s are taken from the column {name!r}"
        if others := column_names.rivals(chosen.names, chosen.roles, role):
            rivals = listed(list(map(repr, others)))
            request.warn(f"{taken}, and not from {rivals}. To choose, give --{role}-column.")
        elif column_names.has_usual_ending(name) and _is_guessed(name, role, request):
            request.warn(f"{taken}, by how its name ends. To choose, give --{role}-column.")


def _is_guessed(name: str, role: str, request: Request) -> bool:
    is_remembered = name == (request.trained_on or {}).get(role)
    return not (request.given(role) or is_remembered or column_names.is_usual(name))


def _refuse_one_hot(names: Sequence[str], sample: Sample, file: str) -> None:
    seen = {at: {str(value).strip().lower() for value in each} for at, each in sample.items()}
    flags = [names[at] for at, values in seen.items() if values and values <= _YES_OR_NO]
    if len(flags) > 1:
        subject = f"{file}: with its one-hot columns ({listed(flags)}), this table"
        raise InputError(several_labels(subject))


def _check_repeated(names: Sequence[str], at: int, role: str, request: Request, file: str) -> None:
    if not request.given(role):
        raise InputError(
            f"{file}: several columns are named {names[at]!r}. "
            f"Give the number of the right one with --{role}-column."
        )


def _missing(names: Sequence[str], problem: str, file: str) -> InputError:
    shown = ", ".join(" ".join(name.split())[:30] for name in names[:20])
    return InputError(f"{file}: {problem}. Its columns are: {shown}.")
