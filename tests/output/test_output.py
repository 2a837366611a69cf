import csv

import pyarrow.parquet as pq
import pytest

from crashes import save_output
from wenlei.errors import InputError
from wenlei.output.folder import Output, check_output
from wenlei.storage import Location


def write(folder, frame):
    with Output(str(folder)) as output:
        (output.location / "_rejected/part-0.parquet").write_bytes(b"no part of the table")
        output.write_table(frame, frame.count())
        output.commit({})


@pytest.mark.parametrize("name", ["out", "财经 快讯,100%25 a=b x[1]"])
def test_the_folder_reads_as_one_table(spark, tmp_path, name):
    folder = tmp_path / name
    write(folder, spark.range(9))
    write(folder, spark.range(3))
    assert pq.read_table(folder).to_pydict() == {"id": [0, 1, 2]}
    assert spark.read.parquet(Location.of(folder).pattern).count() == 3
    assert (folder / "_rejected/part-0.parquet").exists()


def test_a_table_of_no_rows_keeps_its_columns(spark, tmp_path):
    write(tmp_path / "out", spark.range(3).where("false"))
    assert pq.read_table(tmp_path / "out").to_pydict() == {"id": []}


def test_a_table_is_replaced_on_a_hadoop_filesystem(spark, viewfs):
    write(f"{viewfs}/out", spark.range(9))
    write(f"{viewfs}/out", spark.range(3))
    assert spark.read.parquet(f"{viewfs}/out").count() == 3


def test_a_store_that_spark_cannot_write_is_refused(spark, s3):
    with pytest.raises(InputError, match="Spark has no filesystem"):
        write(f"{s3}/out", spark.range(1))
    assert Location.of(s3).children() == []


def test_csv_is_one_file_with_the_rows_in_order(spark, tmp_path):
    frame = spark.range(0, 3000, 1, 3).selectExpr("id", "concat('第', id, '行') as `文 本`")
    with Output(str(tmp_path / "out")) as output:
        output.write_csv(frame, 3000, "a.csv")
        output.commit({})
    with (tmp_path / "out/a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["id", "文 本"], *([str(n), f"第{n}行"] for n in range(3000))]
    assert {f.name for f in (tmp_path / "out").iterdir()} == {"a.csv", "_run.json", "_files.json"}


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("in", "overlaps"),
        (".", "overlaps"),
        ("mine", "holds notes.txt"),
        ("mine/notes.txt", "is a file"),
        ("earlier", "holds notes.txt"),
    ],
)
def test_other_files_are_refused_and_stay(tmp_path, target, message):
    save_output(tmp_path / "earlier", "old")
    for name in ("in", "mine", "earlier"):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "notes.txt").write_text("keep")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=message):
        check_output(str(tmp_path / target), [str(tmp_path / "in")])
    with pytest.raises(InputError):
        save_output(tmp_path / target, "new")
    assert sorted(tmp_path.rglob("*")) == before


def test_the_working_directory_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Name a folder inside it"):
        check_output(".", [])


def test_a_folder_below_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        save_output(tmp_path / "file/out", "new")
