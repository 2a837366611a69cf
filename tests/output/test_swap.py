"""Replacing a result, with kills and with runs that overlap."""

import errno
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from itertools import count
from random import Random
from time import sleep

import pytest

from crashes import KILLED, PARTS, fill, save_output, saver
from wenlei.errors import InputError
from wenlei.output import swap
from wenlei.output.folder import Output
from wenlei.storage import Location
from wenlei.storage.stores import LocalStore


@pytest.fixture(scope="module")
def save_apart():
    with saver("output") as save:
        yield save


def mark_of(folder):
    """The run that wrote `folder`, all of whose files must be there and be from that run."""
    folder = Location.of(folder)
    mark = json.loads((folder / "_run.json").read_bytes())["mark"]
    assert {(folder / name).read_bytes() for name in PARTS} == {mark.encode()}
    return mark


def beside(folder):
    return [each.name for each in Location.of(folder).parent.children()]


def test_a_rerun_replaces_the_result_only_at_its_commit(anywhere):
    folder = f"{anywhere}/a/结果 x[1]"
    save_output(folder, "old")
    with Output(folder) as output:
        fill(output, "new")
        assert mark_of(folder) == "old"
        output.commit({"mark": "new"})
    assert (mark_of(folder), beside(folder)) == ("new", ["结果 x[1]"])


def test_a_failure_changes_nothing(tmp_path):
    save_output(tmp_path / "out", "old")
    with pytest.raises(KeyboardInterrupt), Output(str(tmp_path / "out")) as output:
        fill(output, "new")
        raise KeyboardInterrupt
    assert (mark_of(tmp_path / "out"), beside(tmp_path / "out")) == ("old", ["out"])


@pytest.mark.parametrize("exchange", [True, False], ids=["one step", "two renames"])
def test_a_kill_at_any_moment_loses_nothing(tmp_path, save_apart, exchange):
    seen = set()
    for moment in count():
        folder = tmp_path / str(moment) / "out"
        save_output(folder, "old")
        (folder / "_notes").write_text("mine")
        if (code := save_apart(folder, "new", kill_at=moment, exchange=exchange)) != KILLED:
            break
        if not folder.exists():
            assert {mark_of(each) for each in folder.parent.iterdir()} == {"old", "new"}
            with Output(str(folder)):
                seen.add("restored")
        seen.add(mark_of(folder))
        save_output(folder, "rerun")
        assert (mark_of(folder), beside(folder)) == ("rerun", ["out"])
        kept = {each.name for each in folder.iterdir()} - {"_run.json", "_files.json", "_rejected"}
        assert kept == {"part-0", "part-1", "_notes"}
    assert (code, mark_of(folder)) == (0, "new")
    assert {"old", "new"} <= seen and (exchange or "restored" in seen)


@pytest.mark.parametrize("disk", [0, 500])
def test_a_full_disk_leaves_the_last_result_and_no_litter(tmp_path, save_apart, disk):
    folder = tmp_path / "out"
    save_output(folder, "old")
    assert save_apart(folder, "new", disk=disk) == errno.EFBIG
    assert (mark_of(folder), beside(folder)) == ("old", ["out"])


def test_an_attempt_outlives_a_retry_that_overlaps_it(tmp_path):
    folder = tmp_path / "out"
    with Output(str(folder)) as first:
        fill(first, "first")
        save_output(folder, "retry")
        assert mark_of(folder) == "retry"
        first.commit({"mark": "first"})
    assert (mark_of(folder), beside(folder)) == ("first", ["out"])


def test_without_locks_a_superseded_attempt_cannot_commit_a_part(viewfs):
    folder = f"{viewfs}/out"
    with Output(folder) as first:
        fill(first, "first")
        save_output(folder, "retry")
        assert beside(folder) == ["out"]
        (first.location / "part-2").write_bytes(b"late")
        with pytest.raises(OSError, match="A later run"):
            first.commit({"mark": "first"})
    assert (mark_of(folder), beside(folder)) == ("retry", ["out"])


def take_locks_away(monkeypatch):
    monkeypatch.setattr(swap, "system_lock", lambda *_, **__: nullcontext())
    monkeypatch.setattr(swap, "_exchange", lambda *_: False)


def test_a_commit_never_brings_back_the_result_that_it_replaced(tmp_path, monkeypatch):
    take_locks_away(monkeypatch)
    folder, lifted, rename = tmp_path / "out", tmp_path / "lifted", LocalStore.rename
    save_output(folder, "old")

    def rename_as_a_rival_starts_its_swap(store, path, target):
        rename(store, path, target)
        if target == str(folder) and not lifted.exists():
            folder.rename(lifted)

    monkeypatch.setattr(LocalStore, "rename", rename_as_a_rival_starts_its_swap)
    save_output(folder, "new")
    assert (mark_of(lifted), folder.exists()) == ("new", False)


def test_without_locks_a_swap_that_stands_still_is_taken_for_killed(
    tmp_path, monkeypatch, save_apart
):
    take_locks_away(monkeypatch)
    monkeypatch.setattr(swap, "_PATIENCE_SECONDS", 0.05)
    for moment in count():
        folder = tmp_path / str(moment) / "out"
        save_output(folder, "old")
        assert save_apart(folder, "new", kill_at=moment, exchange=False) == KILLED
        if not folder.exists():
            break
    with Output(str(folder)):
        assert mark_of(folder) in ("old", "new")
    save_output(folder, "rerun")
    assert (mark_of(folder), beside(folder)) == ("rerun", ["out"])


@pytest.mark.parametrize("locks", [True, False])
def test_racing_attempts_leave_one_whole_result(tmp_path, monkeypatch, locks):
    if not locks:
        take_locks_away(monkeypatch)
    pauses, rename = Random(0), LocalStore.rename

    def slow_rename(*arguments):
        sleep(pauses.choice([0, 0, 0.002, 0.01]))
        rename(*arguments)
        sleep(pauses.choice([0, 0, 0.002, 0.01]))

    monkeypatch.setattr(LocalStore, "rename", slow_rename)

    def attempt(folder, mark):
        with nullcontext() if locks else suppress(OSError, InputError):
            save_output(folder, mark)
            return mark
        return None

    for race in range(20):
        folder = tmp_path / str(race) / "out"
        save_output(folder, "old")
        with ThreadPoolExecutor() as pool:
            succeeded = list(pool.map(attempt, [folder] * 3, "abc"))
        assert mark_of(folder) in succeeded
        save_output(folder, "last")
        assert beside(folder) == ["out"] and swap.foreign_files(Location.of(folder)) == []


def test_files_that_a_user_adds_during_a_run_are_kept(tmp_path):
    folder = tmp_path / "out"
    save_output(folder, "old")
    with Output(str(folder)) as output:
        fill(output, "new")
        (folder / "_rejected/notes.txt").write_text("mine")
        (folder / "part-0").write_text("edited")
        output.commit({"mark": "new"})
    assert mark_of(folder) == "new"
    assert (folder / "_rejected/notes.txt").read_text() == "mine"
    assert [each.read_text() for each in folder.glob("_kept-*-part-0")] == ["edited"]


def test_a_link_to_the_folder_stays_a_link(tmp_path):
    save_output(tmp_path / "real", "old")
    (tmp_path / "link").symlink_to("real")
    save_output(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink() and mark_of(tmp_path / "real") == "new"
