"""The per-user cache folder, which holds lookup tables and compiled kernels."""

import contextlib
import io
import logging
import os
import stat
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import platformdirs

from wenlei.jit.once import locked_cache
from wenlei.storage.scratch import scratch_folder

Arrays = dict[str, np.ndarray]

_WRITABLE_BY_OTHERS = stat.S_IWGRP | stat.S_IWOTH
_OPEN_TO_OTHERS = stat.S_IXGRP | stat.S_IXOTH
# What is loaded from the folder: tables, and Numba's machine code.
_LOADED = ("*.npz", "kernels")
_LIBRARIES = Path(__file__).parents[2]


def cache_folder() -> Path:
    """`WENLEI_CACHE`, the user's cache folder or a temp folder: the first that is safe to use.

    Pickles and machine code are loaded from it, so whoever can change it can run code as this user.
    """
    return _first_usable(os.environ.get("WENLEI_CACHE"))


@locked_cache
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
    """The first path that another user can change, among the folder and what is loaded from it."""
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
                # If others cannot enter a folder, the modes of its files do not matter.
                within = forbidden if status.st_mode & _OPEN_TO_OTHERS else 0
                patterns = _LOADED if path == folder else ["*"]
                pending += [(each, within) for pattern in patterns for each in path.glob(pattern)]
    return None


def cache_subfolder(name: str) -> Path:
    """A folder in the cache that is closed to other users, whatever the umask."""
    folder = cache_folder() / name
    with contextlib.suppress(OSError):  # Callers work without the cache if this fails.
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def cached_arrays(name: str, build: Callable[[], Arrays]) -> Arrays:
    """What `build` returns, built once per machine. `name` must change when the content would.

    Callers keep the result with `locked_cache`, so that a process loads it once.
    """
    path = cache_folder() / f"{name}.npz"
    # A missing or damaged file is rebuilt. Damage can raise many kinds of error in zipfile.
    with contextlib.suppress(Exception), zipfile.ZipFile(path) as archive:
        # Reading a whole member verifies its checksum, which `np.load(path)` does not promise.
        return {Path(x).stem: np.load(io.BytesIO(archive.read(x))) for x in archive.namelist()}
    arrays = build()
    # If the disk is full, the next process builds the arrays again.
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as aside:
        draft = Path(aside, path.name)
        np.savez(draft, **arrays)  # type: ignore[arg-type]
        draft.chmod(0o644)
        draft.replace(path)
    return arrays
