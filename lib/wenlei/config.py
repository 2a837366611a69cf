"""How a setting is declared, checked and read from TOML.

A group of settings is a frozen dataclass whose fields come from `setting`. Flags, TOML keys,
help lines and `pyspark.ml` Params are all made from `describe`.
"""

import dataclasses
import difflib
import json
import math
import re
import tomllib
import types
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from wenlei.errors import InputError


def setting(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    path: bool = False,
) -> Any:
    """A dataclass field. A default of None means that wenlei works the value out.

    A `path` setting names a file, unless its value is one of `choices`.
    """
    rules = {"choices": choices, "at_least": at_least, "above": above, "at_most": at_most}
    return dataclasses.field(default=default, metadata={"help": help, "path": path, **rules})


@dataclass(frozen=True)
class Setting:
    """One declared setting. `many` marks a tuple of `kind`."""

    name: str
    kind: type
    many: bool
    default: Any
    help: str
    path: bool
    choices: tuple[str, ...]
    at_least: float | None
    above: float | None
    at_most: float | None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parse(self, value: Any) -> Any:
        """The checked value, from a flag's text, a TOML value or a Python value."""
        if value is None and self.default is None:
            return None
        if not self.many:
            return self._parse_one(value)
        if isinstance(value, str):
            value = [part.strip() for part in value.replace("，", ",").split(",") if part.strip()]
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(dict.fromkeys(self._parse_one(item) for item in items))

    def _parse_one(self, given: Any) -> Any:
        value = self._convert(given)
        if self.choices and not self.path and value not in self.choices:
            raise self._refuse(given, "one of " + ", ".join(self.choices))
        if self.at_least is not None and value < self.at_least:
            raise self._refuse(given, f"at least {self.at_least:,}")
        if self.above is not None and value <= self.above:
            raise self._refuse(given, f"more than {self.above:,}")
        if self.at_most is not None and value > self.at_most:
            raise self._refuse(given, f"at most {self.at_most:,}")
        return value

    def _convert(self, given: Any) -> Any:
        if self.kind is bool:
            if not isinstance(given, bool):
                raise self._refuse(given, "true or false")
            return given
        if self.kind is str:
            if isinstance(given, bool | list | dict) or given is None:
                raise self._refuse(given, "text")
            return str(given)
        try:
            number = self.kind(str(given))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self._refuse(given, "a whole number" if self.kind is int else "a number")
        return number

    def _refuse(self, value: Any, wanted: str) -> InputError:
        return InputError(f"{self.flag} must be {wanted}, not {value!r}.")


def describe(group: type) -> tuple[Setting, ...]:
    """The settings that a group declares."""
    return _described(group)


@cache
def _described(group: Any) -> tuple[Setting, ...]:
    found = []
    for field in dataclasses.fields(group):
        kind: Any = field.type
        if isinstance(kind, types.UnionType):
            kind = typing.get_args(kind)[0]
        many = typing.get_origin(kind) is tuple
        kind = typing.get_args(kind)[0] if many else kind
        found.append(Setting(field.name, kind, many, field.default, **field.metadata))
    return tuple(found)


@dataclass(frozen=True)
class Group:
    """Base of every group of settings: values are checked as the group is made."""

    def __post_init__(self) -> None:
        for each in describe(type(self)):
            object.__setattr__(self, each.name, each.parse(getattr(self, each.name)))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The group, from those of `values` that it declares."""
        return cls(**{s.name: values[s.name] for s in describe(cls) if s.name in values})

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def defaulting(self, **defaults: Any) -> Self:
        """A copy in which `defaults` fill the settings that are still open."""
        return self.replace(**{k: v for k, v in defaults.items() if getattr(self, k) is None})

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def parse_toml(
    text: str, source: str, sections: Mapping[str, Iterable[type]]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The checked values at the top of a settings file, and those of each of its sections.

    `sections` has the groups of settings that each may hold. The top may hold any of them.
    """
    try:
        top = tomllib.loads(_as_typed(text))
        tables = {name: top.pop(name) for name in list(top) if isinstance(top[name], dict)}
        for name in tables.keys() - sections.keys():
            raise InputError(f"the section [{name}] is not named after a command.")
        every_group = [group for groups in sections.values() for group in groups]
        own = {name: _checked(tables[name], sections[name], f" in [{name}]") for name in tables}
        return _checked(top, every_group, ""), own
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{source}: {error}") from None


def _checked(table: Mapping[str, Any], groups: Iterable[type], where: str) -> dict[str, Any]:
    known = {each.name: each for group in groups for each in describe(group)}
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise InputError(f"there is no setting {key!r}{where}.{hint}")
        values[name] = known[name].parse(value)
    return values


def _as_typed(text: str) -> str:
    """Mend what editors and Chinese keyboards put between a key and its value, and at line ends."""
    lines = re.sub(r"\r\n?", "\n", text)
    return re.sub(r"(?m)^[^\S\n]*([\w-]+)[^\S\n]*[=＝][^\S\n]*", r"\1 = ", lines)


def to_toml(values: Mapping[str, Any]) -> str:
    """A settings file. JSON spells strings, numbers, booleans and lists as TOML does."""
    return "".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
        for name, value in values.items()
        if value is not None
    )
