"""What a run leaves in the temp folder, and what the next run may remove there."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

RUN = """
import os, sys
from wenlei.storage.scratch import remove_with_scratch, scratch_folder

(scratch_folder() / "corpus").write_text("private")
for other in sys.argv[1:]:
    remove_with_scratch(other)
    os.mkdir(other)
if os.fork() == 0:
    sys.exit()
os.wait()
print(scratch_folder(), flush=True)
sys.stdin.read()
"""


@contextmanager
def running(temp, *others):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(temp)}
    with subprocess.Popen([sys.executable, "-c", RUN, *others], env=environment, **options) as run:
        yield run, Path(run.stdout.readline().strip())


def killed_runs_folder(temp, *others):
    with running(temp, *others) as (run, folder):
        run.kill()
    return folder


def test_the_next_run_removes_a_killed_runs_files_and_spares_a_live_runs(tmp_path):
    with running(tmp_path, tmp_path / "in use") as (_, live):
        killed = killed_runs_folder(tmp_path, tmp_path / "staged")
        assert (killed / "corpus").exists() and (tmp_path / "staged").exists()
        with running(tmp_path) as (_, latest):
            assert set(tmp_path.iterdir()) == {live, latest, tmp_path / "in use"}
        assert (live / "corpus").read_text() == "private"
    assert list(tmp_path.iterdir()) == []


def test_folders_that_only_look_like_a_runs_are_spared(tmp_path):
    (tmp_path / "wenlei-run-notes").mkdir(mode=0o700)
    moved = killed_runs_folder(tmp_path).rename(tmp_path / "moved")
    (tmp_path / "wenlei-run-link").symlink_to(moved)
    with running(tmp_path):
        assert (tmp_path / "wenlei-run-notes").exists() and (moved / "corpus").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_folder_is_spared(tmp_path):
    theirs = killed_runs_folder(tmp_path)
    os.chown(theirs, 54321, 54321)
    with running(tmp_path):
        assert (theirs / "corpus").exists()
