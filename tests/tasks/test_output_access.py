"""A result that replaces a folder is open to the same people as that folder was."""

import errno
import os
import stat
import struct
from pathlib import Path

import pytest

from crashes import fill, save_output
from wenlei.errors import InputError
from wenlei.output.folder import Output

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


def access(folder):
    status = Path(folder).stat()
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid


def acl_with_reader(user):
    """Linux's encoding of `user::rwx, user:USER:r-x, group::---, mask::r-x, other::---`."""
    entries = [(0x01, 7, -1), (0x02, 5, user), (0x04, 0, -1), (0x10, 5, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)


def set_acl(folder, name, user):
    try:
        os.setxattr(folder, name, acl_with_reader(user))
    except (AttributeError, OSError):
        pytest.skip("needs access control lists")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir(mode=0o700)
    return tmp_path / "out"


def test_a_private_folder_stays_private_after_a_command(wenlei, news, folder):
    wenlei("segment", news / "test.parquet", "--output", folder)
    assert access(folder)[0] == 0o700 and any(folder.glob("part-*"))


@as_root
@pytest.mark.parametrize("mode", [0o700, 0o2770, 0o1777])
def test_mode_owner_and_group_hold_during_the_run_and_after_it(folder, mode):
    os.chown(folder, 54321, 54322)
    folder.chmod(mode)
    with Output(str(folder)) as output:
        assert access(output.location.path) == (mode, 54321, 54322)
        fill(output, "new")
        output.commit({})
    assert access(folder) == (mode, 54321, 54322)


def test_a_folder_that_is_closed_during_the_run_stays_closed(tmp_path):
    save_output(tmp_path / "out", "old")
    with Output(str(tmp_path / "out")) as output:
        (tmp_path / "out").chmod(0o700)
        output.commit({})
    assert access(tmp_path / "out")[0] == 0o700


def test_access_control_lists_are_kept_and_none_is_inherited(folder):
    set_acl(folder, ACL, 54321)
    set_acl(folder.parent, DEFAULT_ACL, 54322)
    save_output(folder, "new")
    assert os.getxattr(folder, ACL) == acl_with_reader(54321)
    assert DEFAULT_ACL not in os.listxattr(folder)


@as_root
def test_a_group_that_cannot_be_kept_is_refused_unless_it_gives_no_rights(folder, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    os.chown(folder, -1, 54322)
    monkeypatch.setattr(os, "chown", refuse)
    folder.chmod(0o750)
    with pytest.raises(InputError, match=r"its group \(54322\) cannot be kept"):
        save_output(folder, "new")
    assert list(folder.parent.rglob("*")) == [folder]
    folder.chmod(0o700)
    save_output(folder, "new")
    assert access(folder)[0] == 0o700


def test_mode_and_group_are_kept_through_hadoop(viewfs, tmp_path_factory):
    behind = tmp_path_factory.getbasetemp() / viewfs.split("/")[2]
    (behind / "out").mkdir()
    (behind / "out").chmod(0o750)
    os.chown(behind / "out", -1, 1 if os.geteuid() == 0 else os.getgroups()[-1])
    before = access(behind / "out")
    with Output(f"{viewfs}/out") as output:
        assert access(behind / output.location.name) == before
        fill(output, "new")
        output.commit({})
    assert access(behind / "out") == before and (behind / "out/part-0").exists()
