"""Replacing a result folder so that a kill, or a second attempt, never leaves a mix.

An attempt works beside the folder DIR, in `.DIR.wenlei-ATTEMPT-N.STATE`, where STATE is

- `new`: being written. All in it is wenlei's, and nothing in it is worth keeping.
- `whole`: a whole result on its way into DIR or out of it, perhaps with a user's files in it.
- `spent`: a replaced result, being taken apart.
"""

import ctypes
import json
import os
import re
import sys
import time
from contextlib import ExitStack, suppress
from itertools import count

from wenlei.signals import uninterrupted
from wenlei.storage import Location, sortable_name
from wenlei.storage.locks import system_lock
from wenlei.storage.scratch import remove_with_scratch

RECORD = "_run.json"
INVENTORY = "_files.json"
_CLAIM = "_claim"
# A swap is a few renames. Without locks, one that stands still this long is taken for killed.
_PATIENCE_SECONDS = 10.0


def foreign_files(folder: Location) -> list[str]:
    """The files in `folder` that wenlei did not write, or that have changed in size since."""
    ours = _inventory(folder)
    return [name for name, size in _sizes(folder).items() if ours.get(name) != size]


class Attempt:
    """One try at replacing `target` with what is written into `staging`."""

    def __init__(self, target: Location) -> None:
        self._target = target
        self._name = sortable_name()
        self._alive = ExitStack()
        self._steps = count()
        self.staging = self._aside("new")

    def begin(self) -> None:
        self._target.parent.make_dir()
        with system_lock(self._target.parent):
            self._tidy(committed=False)
            if self.staging.is_local:
                remove_with_scratch(self.staging.path)
            self._match_target()
            self._alive.enter_context(system_lock(self.staging))
        (self.staging / _CLAIM).write_bytes(b"")

    def commit(self, record: bytes) -> None:
        sizes = {name: size for name, size in _sizes(self.staging).items() if name != _CLAIM}
        listing = json.dumps({"wenlei": {**sizes, RECORD: len(record)}}, indent=2)
        (self.staging / INVENTORY).write_bytes(listing.encode())
        # Where a rename is a copy, the record must not arrive ahead of the rest.
        copies = self._target.is_object_store
        if not copies:
            (self.staging / RECORD).write_bytes(record)
        with system_lock(self._target.parent), uninterrupted():
            # The target may have been made, or its permissions changed, since the run began.
            self._match_target()
            self._swap_in(self._sealed())
            if copies:
                (self._target / RECORD).write_bytes(record)
            self._alive.close()
            self._retire_replaced()
            self._tidy(committed=True)

    def end(self) -> None:
        with self._alive, uninterrupted():
            self.staging.delete()

    def _match_target(self) -> None:
        """Have the staging folder exist, open to those whom the target is open to and no others."""
        # Where there are no locks, another attempt may lift the target for an instant.
        with suppress(FileNotFoundError):
            if self._target.is_dir():
                self.staging.make_dir_like(self._target)
        self.staging.make_dir()

    def _sealed(self) -> Location:
        """The staged result, unless a later attempt cleared it away and only a part came back."""
        if not (self.staging / _CLAIM).exists():
            raise OSError(f"A later run has written {self._target}, so this result is dropped.")
        whole = self._aside("whole")
        self.staging.rename(whole)
        (whole / _CLAIM).delete()
        return whole

    def _swap_in(self, whole: Location) -> None:
        while not _exchange(whole, self._target):
            replaced = self._aside("whole")
            with suppress(FileNotFoundError):
                self._target.rename(replaced)
            try:
                whole.rename(self._target)
                return
            except FileExistsError:
                continue  # Where there are no locks, another attempt may get in between.
            except BaseException:
                self._restore(replaced)
                raise

    def _tidy(self, committed: bool) -> None:
        """Clear away what ended attempts left, and bring back a result that a kill left aside.

        Where no lock tells whether an attempt lives, a commit ends those that began earlier, but
        one that is in the midst of its swap is given time to finish.
        """
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for folder, attempt, state in self._leftovers():
            # Another attempt may be tidying too, and a failure here harms no result.
            with system_lock(folder, wait=False) as free, suppress(OSError):
                ended = committed and attempt <= self._name if free is None else free
                if state == "whole" and free is not False and (ended or not self._target.exists()):
                    while free is None and folder.exists() and time.monotonic() < deadline:
                        time.sleep(0.01)
                    self._restore(folder)
                if ended and folder.exists():
                    self._clear(folder, state, is_own=attempt == self._name)

    def _retire_replaced(self) -> None:
        """What this commit replaced must not come back, even if a rival has just lifted DIR."""
        for folder, attempt, state in self._leftovers():
            if attempt == self._name and state == "whole":
                with suppress(OSError):
                    folder.rename(self._aside("spent"))

    def _restore(self, folder: Location) -> None:
        if not self._target.exists() and (folder / RECORD).exists():
            folder.rename(self._target)

    def _clear(self, folder: Location, state: str, is_own: bool) -> None:
        if state == "new":
            # Taken in one step, with its claim, so that its owner cannot seal a part of it.
            taken = self._aside("new")
            folder.rename(taken)
            taken.delete()
        elif self._target.exists():
            if not (is_own and state == "spent"):
                spent = self._aside("spent")
                folder.rename(spent)
                folder = spent
            self._take_apart(folder)

    def _take_apart(self, spent: Location) -> None:
        """Move a user's files into the new result, and delete wenlei's own."""
        for name in foreign_files(spent):
            home = self._target / name
            if home.exists():
                home = home.parent / f"_kept-{sortable_name()}-{home.name}"
            (spent / name).rename(home)
        # The inventory goes last: without it, the rest would pass for a user's files.
        for child in spent.children():
            if child.name != INVENTORY:
                child.delete()
        spent.delete()

    def _leftovers(self) -> list[tuple[Location, str, str]]:
        """The folders beside the target, newest first, each with its attempt and state."""
        form = rf"\.{re.escape(self._target.name)}\.wenlei-([\w.-]+)-\d+\.(new|whole|spent)"
        beside = reversed(self._target.parent.children())
        return [(each, m[1], m[2]) for each in beside if (m := re.fullmatch(form, each.name))]

    def _aside(self, state: str) -> Location:
        name = f".{self._target.name}.wenlei-{self._name}-{next(self._steps)}.{state}"
        return self._target.parent / name


def _sizes(folder: Location) -> dict[str, int]:
    return {each.path[len(folder.path) + 1 :]: each.size() for each in folder.files()}


def _inventory(folder: Location) -> dict[str, int]:
    try:
        content = (folder / INVENTORY).read_bytes()
        return {**json.loads(content)["wenlei"], INVENTORY: len(content), _CLAIM: 0}
    except (ValueError, KeyError, TypeError):
        return {}


def _exchange(one: Location, other: Location) -> bool:
    """Swap two folders in one step, where Linux can, so that DIR is never missing."""
    if not one.is_local or sys.platform != "linux":
        return False
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    at_fdcwd, rename_exchange = -100, 2
    paths = at_fdcwd, os.fsencode(one.path), at_fdcwd, os.fsencode(other.path)
    return renameat2 is not None and renameat2(*paths, rename_exchange) == 0
