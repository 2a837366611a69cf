import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wenlei.errors import InputError
from wenlei.storage import Location, needs_spark, refuse_overlap

AWKWARD = "财经 快讯,100%25 a=b x[1]{2}#?+"


def test_files_are_written_listed_renamed_and_deleted(anywhere):
    folder = Location.of(anywhere) / AWKWARD
    assert not folder.exists() and folder.children() == []
    (folder / "深/a.gz").write_bytes(b"old")
    (folder / "深/a.gz").write_bytes("新".encode())
    (folder / "_empty").write_bytes(b"")
    assert [(c.name, c.is_dir()) for c in folder.children()] == [("_empty", False), ("深", True)]

    moved = folder.parent / "moved"
    folder.rename(moved)
    assert not folder.exists()
    assert {f.name: f.read_bytes() for f in moved.files()} == {"_empty": b"", "a.gz": "新".encode()}
    moved.delete()
    moved.delete()
    assert moved.parent.children() == []


def test_a_rename_never_replaces_or_nests(anywhere):
    root = Location.of(anywhere)
    (root / "a/file").write_bytes(b"a")
    (root / "b/file").write_bytes(b"b")
    with pytest.raises(FileExistsError):
        (root / "a").rename(root / "b")
    assert [each.read_bytes() for each in root.files()] == [b"a", b"b"]


def test_streams_serve_a_parquet_reader(anywhere):
    file = Location.of(anywhere) / "table.parquet"
    table = pa.table({"n": range(700_000)})
    with file.open("wb") as stream:
        pq.write_table(table, stream, compression="none", use_dictionary=False)
    assert file.size() == len(file.read_bytes()) > 5_000_000
    with file.open() as stream:
        assert pq.ParquetFile(stream).read() == table


def test_a_missing_file_is_named(anywhere):
    with pytest.raises(InputError, match=r"^\S+/absent.txt does not exist.$"):
        (Location.of(anywhere) / "absent.txt").read_bytes()


def test_an_unknown_scheme_is_refused_in_one_line():
    with pytest.raises(InputError, match=r"^nosuch://x cannot be reached[^\n]*$"):
        Location.of("nosuch://x/y").exists()


def test_a_path_outside_the_mount_table_is_refused_in_one_line(viewfs):
    with pytest.raises(InputError, match=r"^viewfs://unmounted cannot be reached[^\n]*$"):
        Location.of("viewfs://unmounted/in").exists()


def test_hadoops_name_for_s3_works_without_hadoop(s3):
    (Location.of(s3) / "a").write_bytes(b"1")
    assert Location.of(s3.replace("s3:", "s3a:") + "/a").read_bytes() == b"1"


def test_spark_takes_the_uri_and_the_pattern_of_an_awkward_name(spark, tmp_path):
    folder = Location.of(tmp_path / AWKWARD)
    spark.range(3).write.parquet(folder.uri)
    assert [each.name for each in tmp_path.iterdir()] == [AWKWARD]
    assert spark.read.parquet(folder.pattern).count() == 3


def test_every_spelling_of_a_local_path_is_one_location(tmp_path, monkeypatch):
    folder = tmp_path / "中 文%"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    wanted = Location.of(folder)
    spellings = ["中 文%/", "./x/../中 文%", folder.as_uri(), f"file:{folder}", wanted.uri]
    assert {Location.of(each) for each in spellings} == {wanted}
    assert Location.of((folder / "new").as_uri()) == wanted / "new"
    assert pickle.loads(pickle.dumps(wanted)) == wanted


def test_only_hadoop_schemes_need_spark():
    uris = ["a:b", "/a", "file:///a", "s3://b/a", "s3a://b/a", "viewfs://t/a", "hdfs:///a"]
    assert [uri for uri in uris if needs_spark(uri)] == ["viewfs://t/a", "hdfs:///a"]


@pytest.mark.parametrize(
    ("target", "source"),
    [("in", "in"), ("in/out", "in"), ("in", "in/a.csv"), ("in", "i*/*.csv"), ("link/out", "in")],
)
def test_a_target_may_not_overlap_an_input(tmp_path, target, source):
    (tmp_path / "in").mkdir()
    (tmp_path / "link").symlink_to("in")
    with pytest.raises(InputError, match="overlaps the input"):
        refuse_overlap("--output", Location.of(tmp_path / target), [str(tmp_path / source)])


@pytest.mark.parametrize(("target", "source"), [("in2", "in"), ("in/out", "in/*.csv")])
def test_a_neighbour_is_no_overlap(tmp_path, target, source):
    target = Location.of(tmp_path / target)
    assert refuse_overlap("--output", target, [str(tmp_path / source)]) is None
