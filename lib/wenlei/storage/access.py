"""Giving a local folder the owner, group, mode and access control lists of another."""

import errno
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

_ACLS = ("system.posix_acl_access", "system.posix_acl_default", "system.nfs4_acl")


def copy_access(source: Path, target: Path) -> None:
    """Copy the group, ACLs and mode. The owner is copied too if this user may change it."""
    if sys.platform == "win32":
        return
    wanted, found = source.stat(), target.stat()
    acls = _acls(source)
    if found.st_gid != wanted.st_gid:
        try:
            os.chown(target, -1, wanted.st_gid)
        except OSError:
            if acls or group_matters(wanted.st_mode):
                raise group_refusal(str(wanted.st_gid)) from None
    if sys.platform == "linux":
        # A new folder inherits the default ACL of its parent.
        for name in _acls(target).keys() - acls.keys():
            os.removexattr(target, name)
        for name, value in acls.items():
            os.setxattr(target, name, value)
    # Where a mount fixes every folder's mode, `chmod` fails and is not needed.
    if target.stat().st_mode != wanted.st_mode:
        target.chmod(stat.S_IMODE(wanted.st_mode))
    if found.st_uid != wanted.st_uid:
        with suppress(OSError):
            os.chown(target, wanted.st_uid, -1)


def group_matters(mode: int) -> bool:
    """Whether the group's members have other rights than everyone else has."""
    return (mode & stat.S_IRWXG) >> 3 != mode & stat.S_IRWXO


def group_refusal(group: str) -> PermissionError:
    return PermissionError(
        errno.EPERM,
        f"its group ({group}) cannot be kept, since this user is not a member. "
        "Change the folder's group, or name a new folder",
    )


def _acls(folder: Path) -> dict[str, bytes]:
    found = {}
    if sys.platform == "linux":
        for name in _ACLS:
            with suppress(OSError):  # The folder has no such ACL, or the filesystem has none.
                found[name] = os.getxattr(folder, name)
    return found
