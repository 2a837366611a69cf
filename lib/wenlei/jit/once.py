"""Caches that compute each value once, even when several threads ask for it together."""

import threading
from collections.abc import Callable
from functools import cached_property, lru_cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")


def locked_cache(function: Function) -> Function:
    """`lru_cache` behind a lock. Only four results are kept, since each can be a large table."""
    cached, lock = lru_cache(maxsize=4)(function), threading.RLock()

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with lock:
            return cached(*arguments, **keywords)

    return cast(Function, call)


class locked_property(cached_property[Value]):
    """`cached_property` behind a lock, which it has not had since Python 3.12."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self._lock = threading.RLock()

    def __get__(self, instance: Any, owner: type | None = None) -> Value:  # type: ignore[override]
        with self._lock:
            return super().__get__(instance, owner)
