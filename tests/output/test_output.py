import csv

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from crashes import save_output
from wenlei.corpus.cleaning import Cleaner
from wenlei.embedded import EmbeddedRows
from wenlei.errors import InputError
from wenlei.output.folder import Output, check_output
from wenlei.spark.rows import SparkRows
from wenlei.steps.engine import OutputTable
from wenlei.storage import Location


def numbers(output, session, count, name="id"):
    """Write a table of the numbers under `count`, from three partitions in order."""
    if session:
        rows = SparkRows(session.range(0, 3000, 1, 3), Cleaner(keep_blank=True))
    else:
        batches = pa.table({"id": range(3000)}).to_batches(1000)
        rows = EmbeddedRows([[each] for each in batches], Cleaner(keep_blank=True))

    def first_ids(batch):
        ids = batch["id"].cast(pa.int64())
        ids = ids.filter(pc.less(ids, count))
        return {name: ids}, len(ids)

    table = OutputTable(output.location, pa.schema([(name, pa.int64())]))
    assert rows.write(first_ids, table=table) == count
    output.check_rows(count)


def write(folder, session, count):
    with Output(str(folder)) as output:
        (output.location / "_rejected/part-0.parquet").write_bytes(b"no part of the table")
        numbers(output, session, count)
        output.commit({})


@pytest.mark.parametrize("name", ["out", "财经 快讯,100%25 a=b x[1]"])
def test_the_folder_reads_as_one_table(session, spark, tmp_path, name):
    folder = tmp_path / name
    write(folder, session, 9)
    write(folder, session, 3)
    assert pq.read_table(folder).to_pydict() == {"id": [0, 1, 2]}
    assert spark.read.parquet(Location.of(folder).pattern).count() == 3
    assert (folder / "_rejected/part-0.parquet").exists()


def test_a_table_of_no_rows_keeps_its_columns(session, tmp_path):
    write(tmp_path / "out", session, 0)
    assert pq.read_table(tmp_path / "out").to_pydict() == {"id": []}


def test_a_table_is_replaced_on_a_hadoop_filesystem(spark, viewfs):
    write(f"{viewfs}/out", spark, 9)
    write(f"{viewfs}/out", spark, 3)
    assert spark.read.parquet(f"{viewfs}/out").count() == 3


def test_a_store_that_spark_cannot_write_is_refused(spark, s3):
    with pytest.raises(InputError, match="Spark has no filesystem"):
        write(f"{s3}/out", spark, 1)
    assert Location.of(s3).children() == []


def test_csv_is_one_file_with_the_rows_in_order(session, tmp_path):
    with Output(str(tmp_path / "out")) as output:
        numbers(output, session, 3000, "编 号.1")
        output.convert_to_csv("a.csv")
        output.commit({})
    with (tmp_path / "out/a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["编 号.1"], *([str(n)] for n in range(3000))]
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
