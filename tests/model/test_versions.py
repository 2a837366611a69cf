import errno
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from crashes import KILLED, save_model, saver
from wenlei.errors import InputError
from wenlei.model import versions
from wenlei.storage import Location, sortable_name


@pytest.fixture(scope="module")
def save_apart():
    with saver("model") as save:
        yield save


def mark_of(folder, version=None):
    stored = versions.read(str(folder), version)
    marks = {table["mark"][0].as_py() for table in stored.tables.values()}
    assert marks == {stored.manifest["mark"]} and len(stored.tables) == 2
    return stored.manifest["mark"]


def leave_unfinished(folder):
    name = sortable_name()
    (Location.of(folder) / name / "report.html").write_bytes(b"unfinished")
    return name


def test_the_newest_complete_version_or_a_named_one_is_read(anywhere):
    folder = f"{anywhere}/模型 1"
    first, second = save_model(folder, "first"), save_model(folder, "second")
    leave_unfinished(folder)
    assert versions.names(folder) == [first, second]
    assert mark_of(folder) == "second"
    assert mark_of(folder, first) == mark_of(f"{folder}/{first}") == "first"
    with pytest.raises(InputError, match=f"no complete version v9.*{second}"):
        versions.read(folder, "v9")


def test_a_version_is_newest_even_after_one_from_a_fast_clock(tmp_path):
    name = save_model(tmp_path, "ahead")
    (tmp_path / name).rename(tmp_path / f"2999{name[4:]}")
    save_model(tmp_path, "now")
    assert mark_of(tmp_path) == "now"


def test_a_second_version_leaves_the_first_as_it_was(tmp_path):
    with versions.writing(str(tmp_path)) as writer:
        made = [writer.add({}, {"mark": mark}) for mark in (1, 2)]
    assert [versions.read(str(tmp_path), name).manifest["mark"] for name in made] == [1, 2]


def test_writers_take_turns(anywhere):
    def add_one(_):
        with versions.writing(f"{anywhere}/m") as writer:
            before = len(versions.names(f"{anywhere}/m"))
            time.sleep(0.05)
            writer.add({}, {"mark": before})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add_one, range(3)))
    stored = [versions.read(f"{anywhere}/m", name) for name in versions.names(f"{anywhere}/m")]
    assert [each.manifest["mark"] for each in stored] == [0, 1, 2]
    assert len(Location.of(f"{anywhere}/m").children()) == 3


def test_the_lock_file_of_a_killed_writer_expires(s3):
    lock = Location.of(s3) / f".lock-{sortable_name(datetime.now(UTC) - timedelta(hours=1))}"
    lock.write_bytes(b"")
    name = save_model(s3, "new")
    assert [each.name for each in Location.of(s3).children()] == [name]


def test_a_writer_that_lost_its_lock_commits_nothing(s3):
    with versions.writing(s3) as writer:
        [lock] = Location.of(s3).children()
        lock.delete()
        with pytest.raises(OSError, match="another run"):
            writer.add({}, {})
    assert versions.names(s3) == []


@pytest.mark.parametrize("part", ["terms.parquet", "manifest.json"])
@pytest.mark.parametrize("fault", ["is missing", "has changed"])
def test_a_damaged_part_is_refused_by_name(tmp_path, part, fault):
    save_model(tmp_path, "older")
    file = tmp_path / save_model(tmp_path, "newer") / part
    if fault == "is missing":
        file.unlink()
    else:
        file.write_bytes(file.read_bytes().replace(b"newer", b"other"))
    with pytest.raises(InputError, match=f"{file} {fault}"):
        versions.read(str(tmp_path))


def test_a_newer_format_is_refused(tmp_path):
    save_model(tmp_path, "older")
    manifest = tmp_path / save_model(tmp_path, "newer") / "manifest.json"
    manifest.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match=r"manifest.json is in model format 99.*Upgrade"):
        versions.read(str(tmp_path))


def test_a_folder_with_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no complete wenlei model"):
        versions.read(str(tmp_path))
    with pytest.raises(InputError, match="does not exist"):
        versions.read(str(tmp_path / "absent"))


@pytest.mark.parametrize(
    ("target", "message"),
    [("in", "overlaps"), ("in/m", "overlaps"), ("mine", "notes.txt"), ("mine/notes.txt", "a file")],
)
def test_other_folders_are_refused(tmp_path, target, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")
    with pytest.raises(InputError, match=message):
        versions.check_target(str(tmp_path / target), [str(tmp_path / "in")])
    assert (tmp_path / "mine/notes.txt").read_text() == "keep"


def test_pruning_spares_the_newest_a_running_draft_and_other_files(tmp_path):
    leave_unfinished(tmp_path)
    saved = [save_model(tmp_path, mark) for mark in "abc"]
    running = leave_unfinished(tmp_path)
    (tmp_path / "0-notes.txt").write_text("keep")
    assert versions.prune(str(tmp_path), keep=2) == saved[:1]
    assert {each.name for each in tmp_path.iterdir()} == {*saved[1:], running, "0-notes.txt"}
    assert versions.prune(str(tmp_path), keep=5) == []
    with pytest.raises(InputError, match="At least one"):
        versions.prune(str(tmp_path), keep=0)


def test_a_copy_becomes_the_newest_and_remembers_its_origin(tmp_path, s3):
    old = save_model(tmp_path, "old")
    (tmp_path / old / "_run.json").write_text("{}")
    save_model(s3, "current")
    promoted = versions.copy(versions.read(str(tmp_path)), s3)
    versions.copy(versions.read(s3, promoted), s3)
    stored = versions.read(s3)
    assert (mark_of(s3), stored.manifest["origin"]) == ("old", old)
    assert (stored.location / "_run.json").read_bytes() == b"{}"


def test_a_kill_at_any_moment_leaves_a_whole_model(tmp_path, save_apart):
    for moment in count():
        folder = tmp_path / str(moment)
        save_model(folder, "old")
        if (code := save_apart(folder, "new", kill_at=moment)) != KILLED:
            break
        assert mark_of(folder) in ("old", "new")
        save_model(folder, "rerun")
        assert mark_of(folder) == "rerun"
    assert (code, mark_of(folder)) == (0, "new") and moment > 8


@pytest.mark.parametrize("disk", [0, 500])
def test_a_full_disk_leaves_the_last_model_and_no_litter(tmp_path, save_apart, disk):
    name = save_model(tmp_path, "old")
    assert save_apart(tmp_path, "new", disk=disk) == errno.EFBIG
    assert mark_of(tmp_path) == "old"
    assert [each.name for each in tmp_path.iterdir()] == [name]


def test_reading_imports_nothing_heavy(tmp_path):
    save_model(tmp_path, "a")
    script = (
        "import sys; from wenlei.model.versions import read; read(sys.argv[1]);"
        "print({'pandas', 'pyarrow.dataset', 'pyspark', 'py4j'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]) == b"set()\n"
