"""`kernel`, the decorator of every Numba function in the project."""

import contextlib
import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache

from wenlei.text.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (wenlei[\w.]*) import (\w*)", re.MULTILINE)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile on first use, release the GIL, and keep the machine code in `cache_folder()`."""
    if function is None:
        return partial(kernel, **options)
    compiled = _compile_lazily(function, **options)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with contextlib.suppress(OSError, RuntimeError):  # Nowhere to write: compile each time.
            compiled._cache = _KernelCache(function)
    return compiled


def step(function: Function) -> Function:
    """A part of a kernel's inner loop: it allocates nothing, and only kernels can call it.

    Numba counts references to every array that a function is given, which costs more than
    a small function's work. Steps are compiled without that, and LLVM inlines them, which
    compiles several times faster than Numba's own `inline="always"`.
    """
    return _compile_lazily(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def _compile_lazily(function: Callable[..., Any], **options: Any) -> Any:
    always: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}
    return numba.njit(**always | options)(function)


@cache
def fingerprint(source: str) -> str:
    """A hash of a source file and of the project's files that it imports, however indirectly."""
    digest = hashlib.sha256()
    files = [Path(source)]
    for file in files:
        text, imported = _read_source(file)
        digest.update(text)
        files.extend(other for other in imported if other not in files)
    return digest.hexdigest()[:16]


@cache
def _read_source(file: Path) -> tuple[bytes, list[Path]]:
    text = file.read_bytes()
    modules = [
        name
        for package, first in _IMPORT.findall(text)
        for name in (package, package + b"." + first)
    ]
    files = [_SOURCE_ROOT / (module.decode().replace(".", "/") + ".py") for module in modules]
    return text, [file for file in files if file.is_file()]


class _KernelCache(FunctionCache):
    """Numba's cache, without its two faults.

    It misses changes to a kernel or constant that comes from another file, so each
    `fingerprint` gets a folder. And it raises on a damaged file or a full disk.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        folder = cache_folder() / "kernels" / fingerprint(function.__code__.co_filename)
        config: Any = numba.config
        usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            config.CACHE_DIR = usual
        # Numba adds a hash of the source's path, and Spark unpacks an environment to a new path
        # for every executor. The fingerprint already tells one source from another.
        cache: Any = self
        for part in (cache, cache._cache_file, cache._impl.locator):
            part._cache_path = str(folder)
        cache._cache_file._index_path = str(folder / cache._cache_file._index_name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)
