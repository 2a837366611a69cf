"""Replacing a result folder so that a kill, or a concurrent run, never leaves a mix of results.

An attempt works beside the target DIR, in folders named `.DIR.wenlei-ATTEMPT-N.STATE`. STATE is

- `new`: still being written, so it can simply be deleted.
- `whole`: a complete result on its way into or out of DIR, which can be restored after a kill.
- `spent`: a replaced result, which is deleted once the user's files have been moved out of it.

The quotations below are the promises in docs/storage.md that each part keeps.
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
# Without file locks, a swap that has not finished after this long is assumed to have been killed.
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
        # The record marks a complete result, so where a rename copies files it is written last.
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
            self._tidy(committed=True)

    def end(self) -> None:
        with self._alive, uninterrupted():
            self.staging.delete()

    def _match_target(self) -> None:
        """Create the staging folder, so that "an existing DIR keeps its mode, group and ACLs"."""
        # Without locks, another attempt may have moved the target away for an instant.
        with suppress(FileNotFoundError):
            if self._target.is_dir():
                self.staging.make_dir_like(self._target)
        self.staging.make_dir()

    def _sealed(self) -> Location:
        """Mark the staged result as whole. Without locks, "the run that began first fails".

        If a later run has deleted the staging folder, further writes recreate it without the claim.
        """
        if not (self.staging / _CLAIM).exists():
            raise OSError(f"A later run has written {self._target}, so this result is dropped.")
        whole = self._aside("whole")
        self.staging.rename(whole)
        (whole / _CLAIM).delete()
        return whole

    def _swap_in(self, whole: Location) -> None:
        """Replace the target. If that fails, "the earlier result stays"."""
        while not _exchange(whole, self._target):
            replaced = self._aside("whole")
            with suppress(FileNotFoundError):
                self._target.rename(replaced)
            try:
                whole.rename(self._target)
                return
            except FileExistsError:
                continue  # Without locks, another attempt may commit between the two renames.
            except BaseException:
                self._restore(replaced)
                raise

    def _tidy(self, committed: bool) -> None:
        """After a kill, "the next run tidies up", and "first puts one back" if DIR is missing.

        An attempt has ended if its lock is free. Without locks, a commit ends all that began
        earlier, but "waits ten seconds" for one that is in the middle of its swap.
        """
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for folder, attempt, state in self._leftovers():
            # Another attempt may be tidying too, and a failure here harms no result.
            with system_lock(folder, wait=False) as free, suppress(OSError):
                ended = committed and attempt <= self._name if free is None else free
                # The result that this attempt has just replaced must never come back.
                restorable = state == "whole" and attempt != self._name
                if restorable and free is not False and (ended or not self._target.exists()):
                    while free is None and folder.exists() and time.monotonic() < deadline:
                        time.sleep(0.01)
                    self._restore(folder)
                if ended and (self._target.exists() or not restorable):
                    self._discard(folder, state)

    def _restore(self, folder: Location) -> None:
        if not self._target.exists() and (folder / RECORD).exists():
            folder.rename(self._target)

    def _discard(self, folder: Location, state: str) -> None:
        """Rename the folder first, so that no other attempt can commit a half-deleted result."""
        taken = self._aside("new" if state == "new" else "spent")
        folder.rename(taken)
        if state == "new":
            taken.delete()
        elif self._target.exists():
            self._delete_replaced(taken)

    def _delete_replaced(self, spent: Location) -> None:
        """Delete wenlei's own files. A user's file "moves into the new result"."""
        for name in foreign_files(spent):
            kept = self._target / name
            if kept.exists():
                kept = kept.parent / f"_kept-{sortable_name()}-{kept.name}"
            (spent / name).rename(kept)
        # The inventory goes last, because without it the other files would look like a user's.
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
    """Swap two folders atomically if possible: "on a local Linux disk the swap is one step"."""
    if not one.is_local or sys.platform != "linux":
        return False
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    at_fdcwd, rename_exchange = -100, 2
    paths = at_fdcwd, os.fsencode(one.path), at_fdcwd, os.fsencode(other.path)
    return renameat2 is not None and renameat2(*paths, rename_exchange) == 0
