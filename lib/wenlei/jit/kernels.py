"""`kernel`, the decorator of every Numba function in the project."""

import contextlib
import hashlib
import re
import threading
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba

from wenlei.jit.cache import cache_subfolder

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
# The zip file that wenlei was imported from, if any, as with `--py-files`.
_ARCHIVE: str | None = getattr(__spec__.loader, "archive", None)
_IMPORT = re.compile(rb"^from (wenlei[\w.]*) import (\w*)", re.MULTILINE)
_CACHE_DIR_LOCK = threading.Lock()


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile on first use, release the GIL, and keep the machine code in the cache folder."""
    if function is None:
        return partial(kernel, **options)
    try:
        # Numba misses changes to a kernel or constant that comes from another file, so each
        # `fingerprint` gets a folder.
        folder = cache_subfolder("kernels") / fingerprint(function.__code__.co_filename)
        compiled = _compile_with_cache(function, folder, options)
    except (OSError, RuntimeError, ValueError):  # There is nowhere to write, or no source to read.
        return _compile_lazily(function, **options)
    # These use private parts of Numba. If those are renamed, its cache works as it does by default.
    for patch in (partial(_move_cache, folder), _load_without_compiler, _ignore_cache_errors):
        with contextlib.suppress(AttributeError, ImportError):
            patch(compiled._cache)
    return compiled


def step(function: Function) -> Function:
    """A part of a kernel's inner loop: it allocates nothing, and only kernels can call it.

    Numba counts references to every array that a function is given, which costs more than
    a small function's work. Steps are compiled without that, and LLVM inlines them, which
    compiles several times faster than Numba's own `inline="always"`. These undocumented
    options make segmenting three times as fast.
    """
    return _compile_lazily(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def _compile_lazily(function: Callable[..., Any], **options: Any) -> Any:
    options = {"nogil": True, "no_cfunc_wrapper": True} | options
    unknown = _unknown_options()
    return numba.njit(**{k: v for k, v in options.items() if k not in unknown})(function)


@cache
def _unknown_options() -> set[str]:
    """Those of Numba's undocumented options that this version lacks. They only add speed."""
    undocumented = {"_nrt", "no_cfunc_wrapper", "no_cpython_wrapper", "forceinline"}
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return undocumented
    return {name for name in undocumented if not hasattr(CPUTargetOptions, name)}


def _compile_with_cache(function: Callable[..., Any], folder: Path, options: dict[str, Any]) -> Any:
    config: Any = numba.config
    with _CACHE_DIR_LOCK:  # The setting is global, and two threads may be importing kernels.
        usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            return _compile_lazily(function, cache=True, **options)
        finally:
            config.CACHE_DIR = usual


def _move_cache(folder: Path, numba_cache: Any) -> None:
    """Keep the files in `folder` itself, whose fingerprint already tells one source from another.

    Numba adds a hash of the source's path, and Spark unpacks an environment to a new path for
    every executor, which would then compile every kernel again.
    """
    files = numba_cache._cache_file
    parts = (numba_cache, files, numba_cache._impl.locator)
    index = folder / Path(files._index_path).name
    if all(hasattr(part, "_cache_path") for part in parts):
        for part in parts:
            part._cache_path = str(folder)
        files._index_path = str(index)


def _load_without_compiler(numba_cache: Any) -> None:
    """Load machine code without first importing all that Numba can compile, such as scipy.linalg.

    This saves each process 0.2 s. Cached code needs only Numba's runtime, unless it hashes
    strings, which no kernel may do. On a cache miss, the compiler does its own imports.
    A kernel that calls a NumPy reduction such as `np.sum` still imports scipy.linalg as it loads.
    """
    from numba.core.runtime import rtsys

    start_runtime, load = rtsys.initialize, numba_cache._load_overload

    def load_overload(signature: Any, context: Any) -> Any:
        start_runtime(context)
        return load(signature, context)

    numba_cache.load_overload = load_overload


def _ignore_cache_errors(numba_cache: Any) -> None:
    """Compile again after a damaged file or a full disk, where Numba would raise."""
    load, save, flush = numba_cache.load_overload, numba_cache.save_overload, numba_cache.flush

    def load_or_discard(*arguments: Any, **keywords: Any) -> Any:
        try:
            return load(*arguments, **keywords)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                flush()
            return None

    def save_if_possible(*arguments: Any, **keywords: Any) -> None:
        with contextlib.suppress(OSError):
            save(*arguments, **keywords)

    numba_cache.load_overload, numba_cache.save_overload = load_or_discard, save_if_possible


@cache
def fingerprint(source: str) -> str:
    """A hash of a source file and of the project's files that it imports, however indirectly."""
    if _ARCHIVE:
        return _archive_fingerprint(_ARCHIVE)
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


@cache
def _archive_fingerprint(archive: str) -> str:
    """A hash of all files in a zip, which may hold bytecode and no source to follow imports in."""
    with zipfile.ZipFile(archive) as files:
        checksums = sorted((each.filename, each.CRC) for each in files.infolist())
    return hashlib.sha256(repr(checksums).encode()).hexdigest()[:16]
