"""This process's private temp folder, which holds copies of the input and must not outlast it.

The process holds a lock on a file in the folder, and the system frees that lock however the
process ends. So a later run can tell what a killed run left from what a live one is using.
"""

import atexit
import os
import shutil
import stat
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

_PREFIX = "wenlei-run-"
_LOCK = "wenlei.lock"
_LINKS = "elsewhere"

_folder: Path | None = None
_making = threading.Lock()


def scratch_folder() -> Path:
    """A private folder that is removed when this process ends, or else by the next run."""
    global _folder
    with _making:
        # In a process that runs for weeks, the system may have cleaned up the folder.
        if _folder is None or not _folder.exists():
            sweep()
            _folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).absolute()
            atexit.register(_remove_at_exit, _folder, os.getpid())
            _hold_lock(_folder)
        return _folder


def remove_with_scratch(path: str | os.PathLike[str]) -> None:
    """Have a local file or folder removed along with the scratch folder, if it is still there.

    Call this before making it, and give it a name that no other run will use.
    """
    links = scratch_folder() / _LINKS
    with suppress(OSError):  # Not every filesystem has links.
        links.mkdir(exist_ok=True)
        (links / os.urandom(8).hex()).symlink_to(Path(path).absolute())


def remove_scratch() -> None:
    """Remove the scratch folder now, for a process that is about to end without exit handlers."""
    if _folder is not None:
        _remove(_folder)


def sweep() -> None:
    """Remove the scratch folders that this user's killed runs have left."""
    if sys.platform == "win32":
        return
    import fcntl

    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        # This skips a folder that has no lock file, or whose lock is held.
        with suppress(OSError):
            if _is_private(folder):
                with (folder / _LOCK).open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(folder)


def _hold_lock(folder: Path) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    # The file gets its name once it is locked, so that no sweep finds it free. Where there are
    # no locks it never gets that name. It stays open for the life of the process.
    unnamed = folder / f"{_LOCK}.new"
    with suppress(OSError):
        fcntl.flock(os.open(unnamed, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX)
        unnamed.rename(folder / _LOCK)


def _is_private(folder: Path) -> bool:
    status = folder.lstat()
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
    return is_ours and not status.st_mode & 0o077


def _remove_at_exit(folder: Path, owner: int) -> None:
    # A forked child inherits exit handlers, and its parent still needs the folder.
    if os.getpid() == owner:
        _remove(folder)


def _remove(folder: Path) -> None:
    with suppress(OSError):
        for link in folder.glob(f"{_LINKS}/*"):
            _delete(link.readlink())
        # The lock file goes last, so that the next sweep finishes a removal that was cut short.
        for child in folder.iterdir():
            if child.name != _LOCK:
                _delete(child)
    _delete(folder)


def _delete(path: Path) -> None:
    try:
        path.unlink()
    except OSError:
        shutil.rmtree(path, ignore_errors=True)
