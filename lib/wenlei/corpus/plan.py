"""From the inputs that a user names to the documents DataFrame."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

from wenlei.column_names import ROLES, Named
from wenlei.corpus import files, parquet, staging
from wenlei.corpus.archives import Unpacker
from wenlei.corpus.columnar import read_columnar
from wenlei.corpus.columns import Columns, Request, warn_of_guesses
from wenlei.corpus.delimited import read_delimited
from wenlei.corpus.documents import read_documents
from wenlei.corpus.files import File
from wenlei.corpus.layout import Layout, arrange
from wenlei.corpus.records import read_json
from wenlei.corpus.rows import Table
from wenlei.corpus.settings import InputSettings
from wenlei.corpus.workbooks import read_workbook
from wenlei.errors import InputError
from wenlei.storage import Location
from wenlei.storage.scratch import remove_with_scratch, scratch_folder

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# A row costs the JVM about as much as this much text.
_ROW_AS_BYTES = 400
_CATALOG = "table:"
_READERS = {
    "json": read_json,
    "excel": read_workbook,
    "parquet": read_columnar,
    "orc": read_columnar,
}
_MOST_DOUBTS = 10
_SAMPLED_PARTS = 20


def plan(
    inputs: Sequence[str],
    settings: InputSettings,
    *,
    labels: Literal["required", "optional"],
    keep: Sequence[str] = (),
    keep_blank: bool = False,
    trained_on: Named | None = None,
) -> "Plan":
    """Check the inputs and, where all are local, convert what is not Parquet. Starts no Spark.

    With `keep_blank`, a row with no text is a usable row. `trained_on` has the names of the
    columns that a model was trained on.
    """
    if not inputs:
        raise InputError("No input was given.")
    request = Request(settings, labels == "required", tuple(keep), trained_on)
    made = Plan(inputs, request, keep_blank)
    try:
        made.check()
    except BaseException:
        made.close()
        raise
    return made


class Plan:
    """The inputs of one command. Close it once the documents are no longer needed.

    `columns` has the source column of each role, `names` all columns of the first table,
    `local_paths` what workers must be able to see, `skipped` the files and sheets that were not
    read, `doubts` what else the user should know, and `parts` the converted rows.
    """

    def __init__(self, inputs: Sequence[str], request: Request, keep_blank: bool) -> None:
        self.columns: dict[str, str | None] = dict.fromkeys(ROLES)
        self.names: Sequence[str] = ()
        self.local_paths: list[str] = []
        self.skipped: list[str] = []
        self.parts: list[Location] = []
        self.doubts: list[str] = []
        self._request, self._keep_blank = replace(request, warn=self._doubt), keep_blank
        self._tables = [each[len(_CATALOG) :] for each in inputs if each.startswith(_CATALOG)]
        self._paths = [each for each in inputs if not each.startswith(_CATALOG)]
        self._datasets: list[parquet.Dataset] = []
        self._row_groups: list[tuple[int, int]] = []
        self._base: str | None = None
        self._local = Location.of(tempfile.mkdtemp(prefix="wenlei-input-", dir=scratch_folder()))
        shared = request.settings.scratch
        self._staged = (Location.of(shared) if shared else self._local) / self._local.name
        if shared and self._staged.is_local:
            remove_with_scratch(self._staged.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        shutil.rmtree(self._local.path, ignore_errors=True)
        # Spark may have stopped, and its filesystems with it.
        if self._base is not None and self._staged.spark_reaches:
            self._staged.delete()

    @property
    def size(self) -> int | None:
        """The JVM's work in unpacked bytes, where it is known before Spark starts."""
        known = self._base is not None and not self._tables
        return (
            sum(size + rows * _ROW_AS_BYTES for rows, size in self._row_groups) if known else None
        )

    @property
    def rows(self) -> int | None:
        """How many rows the files hold, once they are prepared. A catalog's table does not say."""
        return None if self._tables else sum(rows for rows, _ in self._row_groups)

    def check(self) -> None:
        """Do all that needs no Spark."""
        local = [each for each in self._paths if Location.of(each).is_local]
        if local == self._paths and self._staged.is_local:
            self._prepare()
            return
        for each in local:
            files.list_input(each, "/")

    def documents(self, spark: "SparkSession") -> "DataFrame":
        """Every row: id, label, title, text, source, reason, damaged, and the kept columns."""
        from wenlei.spark import reading as frames
        from wenlei.spark.conf import is_local

        base = self._base or self._prepare()
        request = self._request
        sources = [frames.from_dataset(spark, dataset, base) for dataset in self._datasets]
        for name in self._tables:
            rows, chosen = frames.from_catalog(spark, name, request)
            self._note(chosen)
            sources.append(rows)
        master = str(spark.sparkContext.master)
        is_shared = bool(request.settings.scratch) or is_local(master)
        if self.parts or not sources:
            sources.append(frames.from_staged(spark, self.parts, request.keep, ship=not is_shared))
        read = [dataset.files[0].location for dataset in self._datasets]
        read += self.parts[:1] if is_shared else []
        self.local_paths = [each.path for each in read if each.is_local]
        frames.limit_batches(spark, self._row_groups)
        frames.size_tasks(spark, self._row_groups)
        return frames.as_documents(sources, request, self._keep_blank)

    def _prepare(self) -> str:
        self._base = base = files.base_of(self._paths)
        if scratch := self._request.settings.scratch:
            try:
                self._staged.make_dir()
            except OSError as error:
                cause = error.strerror or str(error).partition("\n")[0].rstrip(".")
                raise InputError(f"--scratch {scratch} cannot be written to: {cause}.") from None
        listings = [each for given in self._paths for each in files.list_input(given, base)]
        unpacked = self._local / "unpacked"
        unpacked.make_dir()
        unpacker = Unpacker(unpacked, self._request.settings.max_unpacked_gb)
        layout = arrange(listings, self._request, unpacker)
        self.skipped = layout.skipped
        for group in layout.parquet:
            datasets, others = parquet.divide(group, self._request)
            self._datasets += datasets
            layout.tables += others
        for dataset in self._datasets:
            self._note(dataset.columns)
            self._row_groups += dataset.row_groups
        self.parts, sizes = staging.stage(self._read(layout), self._staged, self._request.keep)
        self._row_groups += sizes
        unpacked.delete()
        if not self._tables and not any(rows for rows, _ in self._row_groups):
            raise InputError(f"{', '.join(self._paths)}: there are no rows to read.")
        return base

    def _read(self, layout: Layout) -> Iterator[Table]:
        parts_of: dict[tuple[str, ...], list[File]] = {}
        for file in (file for file in layout.tables if file.is_part):
            parts_of.setdefault(_table_of(file), []).append(file)
        for file in layout.tables:
            parts = parts_of[_table_of(file)][:_SAMPLED_PARTS] if file.is_part else []
            if table := self._read_table(file, [each for each in parts if each is not file]):
                yield table
        if layout.documents:
            table = read_documents(layout.documents, self._request)
            self._note(table.columns)
            yield table

    def _read_table(self, file: File, other_parts: list[File]) -> Table | None:
        reader = _READERS.get(file.format) or partial(read_delimited, other_parts=other_parts)
        table = reader(file, self._request)
        if table:
            self._note(table.columns)
            self.skipped += table.skipped
        return table

    def _note(self, chosen: Columns) -> None:
        self.columns = {role: self.columns[role] or chosen.name(role) for role in ROLES}
        self.names = self.names or chosen.names
        warn_of_guesses(chosen, self._request)

    def _doubt(self, message: str) -> None:
        if message not in self.doubts and len(self.doubts) < _MOST_DOUBTS:
            self.doubts.append(message)


def _table_of(file: File) -> tuple[str, ...]:
    """A table's folder, above its partitions, and its format."""
    return (*(step for step in file.folder.split("/") if "=" not in step), file.format)
