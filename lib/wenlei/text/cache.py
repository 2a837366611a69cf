"""A per-user folder for what is built once per machine, and arrays kept in it."""

import contextlib
import json
import mmap
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

Arrays = dict[str, np.ndarray]

_ALIGNMENT = 64  # A cache line, so that packed rows do not straddle two.
_CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    """The first writable of `WENLEI_CACHE`, the user's cache folder and a private temp folder."""
    return _first_writable(os.environ.get("WENLEI_CACHE"))


@cache
def _first_writable(chosen: str | None) -> Path:
    for folder in _candidates(chosen):
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return Path(tempfile.mkdtemp(prefix="wenlei-"))


def _candidates(chosen: str | None) -> Iterator[Path]:
    if chosen:
        yield Path(chosen).absolute()
    usual = platformdirs.user_cache_path("wenlei", appauthor=False)
    if usual.is_absolute():  # It is not when the account has no home.
        yield usual
    if hasattr(os, "getuid"):
        temporary = Path(tempfile.gettempdir(), f"wenlei-{os.getuid()}")
        if _claim(temporary):
            yield temporary


def _claim(folder: Path) -> bool:
    """Whether `folder` is ours alone: it will hold machine code, and anyone can guess its name."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return False
    return status.st_uid == os.getuid() and not status.st_mode & 0o077


def cached_arrays(name: str, build: Callable[[], Arrays]) -> Arrays:
    """What `build` returns, built once per machine. `name` must change when the content would.

    The arrays are mapped copy-on-write: processes share their pages, and Numba sees the
    same (writable) type as for any other array, so it compiles each kernel once.
    """
    path = cache_folder() / f"{name}.arrays"
    with contextlib.suppress(OSError, ValueError):
        return _read(path)
    arrays = build()
    with contextlib.suppress(OSError):  # A full disk costs the next process time, no more.
        _write(path, arrays)
    return arrays


def _read(path: Path) -> Arrays:
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    if _checksum(memoryview(data)[:-_CHECKSUM_BYTES]) != data[-_CHECKSUM_BYTES:]:
        raise ValueError(f"{path} is damaged")
    header = data.readline()
    arrays, position = {}, len(header)
    for name, dtype, shape in json.loads(header):
        position += -position % _ALIGNMENT
        arrays[name] = np.ndarray(shape, dtype, data, position)
        position += arrays[name].nbytes
    return arrays


def _write(path: Path, arrays: Arrays) -> None:
    header = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    data = bytearray(json.dumps(header).encode() + b"\n")
    for array in arrays.values():
        data += bytes(-len(data) % _ALIGNMENT) + array.tobytes()
    data += _checksum(data)
    with tempfile.TemporaryDirectory(dir=path.parent) as aside:
        draft = Path(aside, path.name)
        draft.write_bytes(data)
        draft.replace(path)


def _checksum(data: memoryview | bytearray) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")
