import subprocess

import pytest

from wenlei.spark import class_archive
from wenlei.spark.class_archive import ClassArchive
from wenlei.spark.java import Java, find_java


def archive_for(java, folder):
    return ClassArchive(folder / "cache", java, folder / "spark", folder)


def list_classes(folder, count):
    (folder / "classes.txt").write_text("".join(f"a/C{n} id: {n}\n" for n in range(count)))


def test_a_build_waits_for_a_second_run_and_is_not_soon_repeated(tmp_path):
    archive = archive_for(Java("false", "17"), tmp_path)
    list_classes(tmp_path, 2000)
    assert archive.refresh("", []) is None
    archive.refresh("", []).wait()
    assert not archive.file.exists()
    assert archive.refresh("", []) is None


def test_only_many_new_classes_are_worth_another_build(tmp_path):
    archive = archive_for(Java("false", "17"), tmp_path)
    list_classes(tmp_path, 2000)
    archive.refresh("", [])
    archive.file.touch()
    list_classes(tmp_path, 2100)
    assert archive.refresh("", []) is None
    list_classes(tmp_path, 4000)
    assert archive.refresh("", []).wait() == 0


def test_another_java_or_spark_gets_another_archive(tmp_path):
    files = {archive_for(Java("java", build), tmp_path).file for build in ("17", "21")}
    (tmp_path / "spark/jars").mkdir(parents=True)
    (tmp_path / "spark/jars/new.jar").touch()
    assert len({*files, archive_for(Java("java", "17"), tmp_path).file}) == 3


@pytest.mark.slow
def test_java_uses_a_built_archive_and_survives_a_damaged_one(tmp_path, monkeypatch):
    monkeypatch.setattr(class_archive, "_WORTH_A_BUILD", 1)
    java = find_java()
    archive = archive_for(java, tmp_path)

    def run():
        command = [java.program, *archive.options(), "-version"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    run()
    archive.refresh("", [])
    archive.refresh("", []).wait()
    assert "sharing" in run()
    whole = archive.file.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + b"\xff" * 999 + whole[middle + 999 :]):
        archive.file.unlink()
        archive.file.write_bytes(damaged)
        assert "sharing" not in run()
