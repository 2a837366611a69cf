"""A per-user folder for what is built once per machine, and arrays kept in it."""

import contextlib
import json
import logging
import mmap
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from wenlei.storage.scratch import scratch_folder

Arrays = dict[str, np.ndarray]

_ALIGNMENT = 64  # A cache line, so that packed rows do not straddle two.
_CHECKSUM_BYTES = 4
_WRITABLE_BY_OTHERS = stat.S_IWGRP | stat.S_IWOTH
_OPEN_TO_OTHERS = stat.S_IXGRP | stat.S_IXOTH
# What is loaded from the folder: tables, Numba's machine code, and the JVM's class archives.
_LOADED = ("*.arrays", "kernels", "classes")
_LIBRARIES = Path(__file__).parents[2]


def cache_folder() -> Path:
    """`WENLEI_CACHE`, the user's cache folder or a temp folder: the first that is safe to use.

    Pickles and machine code are loaded from it, so whoever can change it can run code as this user.
    """
    return _first_usable(os.environ.get("WENLEI_CACHE"))


@cache
def _first_usable(chosen: str | None) -> Path:
    for candidate in _candidates(chosen):
        with contextlib.suppress(OSError):
            candidate.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = candidate.resolve()  # A link could be pointed elsewhere after the check.
            tempfile.TemporaryFile(dir=folder).close()
            if (exposed := _exposed_part(folder)) is None:
                return folder
            logging.getLogger(__name__).warning(
                "The cache in %s is not used, since another user can change %s.", candidate, exposed
            )
    return Path(tempfile.mkdtemp(prefix="cache-", dir=scratch_folder()))


def _candidates(chosen: str | None) -> Iterator[Path]:
    if chosen:
        yield Path(chosen).absolute()
    # For an account with no home, some versions raise and others give a relative path.
    with contextlib.suppress(RuntimeError, KeyError):
        usual = platformdirs.user_cache_path("wenlei", appauthor=False)
        if usual.is_absolute():
            yield usual
    if sys.platform != "win32":
        temporary = Path(tempfile.gettempdir(), f"wenlei-{os.geteuid()}")
        if not temporary.is_symlink():  # Anyone can guess this name, and leave a link there.
            yield temporary


def _exposed_part(folder: Path) -> Path | None:
    """The folder, or something that is loaded from it, if another user can change that."""
    if sys.platform == "win32":
        return None
    owners, forbidden = {os.geteuid()}, _WRITABLE_BY_OTHERS
    libraries = _LIBRARIES.resolve()
    if (libraries.name, libraries.parent / "cache") == ("lib", folder):
        # This is a bundle's own cache. Whoever can change the code beside it is trusted already.
        owners.add(libraries.stat().st_uid)
        forbidden &= ~libraries.stat().st_mode
    pending = [(folder, forbidden)]
    for path, forbidden in pending:
        with contextlib.suppress(FileNotFoundError):  # Other processes replace files here.
            status = path.stat()
            if status.st_uid not in owners or status.st_mode & forbidden:
                return path
            if stat.S_ISDIR(status.st_mode):
                # Within a folder that others cannot enter, modes give them nothing.
                within = forbidden if status.st_mode & _OPEN_TO_OTHERS else 0
                patterns = _LOADED if path == folder else ["*"]
                pending += [(each, within) for pattern in patterns for each in path.glob(pattern)]
    return None


def cache_subfolder(name: str) -> Path:
    """A folder in the cache that is closed to other users, whatever the umask."""
    folder = cache_folder() / name
    with contextlib.suppress(OSError):  # Those who write there do without it.
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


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
        draft.chmod(0o644)
        draft.replace(path)


def _checksum(data: memoryview | bytearray) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")
