"""Params made from the declared settings, so that no stage spells out its own."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params, TypeConverters

from wenlei.config import Setting, describe
from wenlei.errors import InputError, input_error_in

_FLAG = re.compile(r"(?<![\w/-])--([a-z][a-z-]*)")
_COLUMN_FLAGS = {"text-column": "the input column", "label-column": "labelCol"}


def camel(name: str) -> str:
    return re.sub("[_-](.)", lambda found: found[1].upper(), name)


def settings_of(group: type, only: Iterable[str] | None = None) -> tuple[Setting, ...]:
    return tuple(each for each in describe(group) if only is None or each.name in only)


@contextmanager
def naming_params() -> Iterator[None]:
    """Raise bad input as `InputError`, even from a worker, and with Params in place of flags."""
    try:
        yield
    except Exception as error:
        if (found := input_error_in(error)) is None:
            raise
        message = _FLAG.sub(lambda flag: _COLUMN_FLAGS.get(flag[1]) or camel(flag[1]), str(found))
        raise InputError(message) from None


class SettingsParams(Params):
    """Has a Param for each of `_settings`, and for each of `_columns`: name -> (default, help)."""

    _settings: ClassVar[tuple[Setting, ...]] = ()
    _columns: ClassVar[dict[str, tuple[str, str]]] = {}

    def __init__(self, **values: Any) -> None:
        super().__init__()
        for name, (default, text) in self._columns.items():
            self._declare(name, default, text, _column_name)
        for each in self._settings:
            choices = f" ({', '.join(each.choices)})" if each.choices and not each.path else ""
            text = _FLAG.sub(lambda flag: camel(flag[1]), each.help) + choices
            self._declare(camel(each.name), each.default, text, partial(_checked, each))
        self.setParams(**values)

    def setParams(self, **values: Any) -> Self:
        """Set Params by name. Each value is checked at once."""
        names = [param.name for param in self.params]
        for name in values.keys() - set(names):
            near = difflib.get_close_matches(camel(name), names, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"{type(self).__name__} has no Param {name!r}.{hint}")
        for name, value in values.items():
            param = self.getParam(name)
            self._paramMap[param] = param.typeConverter(value)
        return self

    def __getattr__(self, name: str) -> Any:
        """MLlib's `getMinDf()` and `setMinDf(2)`, for every Param."""
        verb, param = name[:3], name[3:4].lower() + name[4:]
        if verb in ("get", "set") and isinstance(vars(self).get(param), Param):
            if verb == "get":
                return partial(self.getOrDefault, param)
            return lambda value: self.setParams(**{param: value})
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _declare(self, name: str, default: Any, text: str, check: Callable[[Any], Any]) -> None:
        setattr(self, name, Param(self, name, text, check))
        self._setDefault(**{name: default})

    def _values(self) -> dict[str, Any]:
        """The settings' values, under the names that their groups use."""
        return {each.name: self.getOrDefault(camel(each.name)) for each in self._settings}


def _checked(setting: Setting, value: Any) -> Any:
    with naming_params():
        return setting.parse(value)


def _column_name(value: Any) -> str:
    return "" if value is None else TypeConverters.toString(value)
