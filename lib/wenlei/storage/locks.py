"""A lock on a folder, for writers that must take turns."""

import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from wenlei.storage.location import Location, sortable_name

_LOCK_FILE = re.compile(r"\.lock-(\d{8}T\d{6}\.\d{6}Z)-\w+")
# A lock file outlives a writer that was killed, so one of this age no longer counts.
_ABANDONED = timedelta(minutes=10)


@contextmanager
def exclusive(folder: Location) -> Iterator[Callable[[], bool]]:
    """Wait until no other writer is in `folder`, and keep the others out for the `with` block.

    It yields a function that says whether the lock is still held. Where there is no `flock`, a
    lock file is used, and that expires after ten minutes.
    """
    folder.make_dir()
    with system_lock(folder) as is_held, ExitStack() as stack:
        yield (lambda: True) if is_held else _lock_file(folder, stack).exists


@contextmanager
def system_lock(folder: Location, wait: bool = True) -> Iterator[bool | None]:
    """Hold an `flock`. Yields True, False if another holds it, or None if it is unsupported."""
    with ExitStack() as stack:
        held = None
        if folder.is_local and sys.platform != "win32":
            import fcntl

            try:
                descriptor = os.open(folder.path, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                held = True
            except OSError as error:
                held = False if isinstance(error, BlockingIOError) else None
        yield held


def _lock_file(folder: Location, stack: ExitStack) -> Location:
    """Write a lock file and list the folder. If there are other lock files, back off and retry.

    Of two writers, at least one sees the other. That needs no atomic operation, only listings that
    show every finished write, as those of HDFS, NFS, S3, GCS and Azure do.
    """
    while True:
        ours = folder / f".lock-{sortable_name()}"
        stack.callback(ours.delete)
        ours.write_bytes(b"")
        if _live_lock_files(folder) == [ours]:
            return ours
        ours.delete()
        while _live_lock_files(folder):
            time.sleep(0.5)
        time.sleep(random.random() / 2)


def _live_lock_files(folder: Location) -> list[Location]:
    live = []
    for child in folder.children():
        if found := _LOCK_FILE.fullmatch(child.name):
            if datetime.now(UTC) - datetime.fromisoformat(found[1]) < _ABANDONED:
                live.append(child)
            else:
                child.delete()
    return live
