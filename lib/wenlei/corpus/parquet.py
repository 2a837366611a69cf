"""Parquet files: which of them Spark's reader can take, and a reader for the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from wenlei.corpus import columns
from wenlei.corpus.columns import Columns, Request
from wenlei.corpus.files import File, unreadable
from wenlei.corpus.records import read_records
from wenlei.corpus.rows import Table
from wenlei.errors import InputError

# Spark holds a whole row group in its heap, once for each core.
_MAX_ROW_GROUP_BYTES = 512 << 20
# Each footer of a remote file is a round trip. Beyond these, files count as like the one before.
_MAX_REMOTE_FOOTERS = 100
_BATCH_BYTES = 8 << 20
# Spark's names for the types that it can read without inferring the file's whole schema.
PLAIN_TYPES = {
    "string": "string",
    "large_string": "string",
    "bool": "boolean",
    "int8": "byte",
    "int16": "short",
    "int32": "integer",
    "int64": "long",
    "float": "float",
    "double": "double",
}


@dataclass
class Dataset:
    """Files of one schema for Spark's reader. `partitions` are the keys of `key=value` folders."""

    schema: pa.Schema
    partitions: tuple[str, ...]
    columns: Columns
    files: list[File] = field(default_factory=list)
    # The rows and the uncompressed bytes of each row group.
    row_groups: list[tuple[int, int]] = field(default_factory=list)


def divide(files: Sequence[File], request: Request) -> tuple[list[Dataset], list[File]]:
    """The datasets among `files`, and the files that Spark would lose or fail on."""
    datasets: dict[tuple[Any, ...], Dataset] = {}
    others = []
    for number, file in enumerate(files):
        if number < _MAX_REMOTE_FOOTERS or file.location.is_local:
            footer = _footer(file)
        schema, partitions = footer.schema.to_arrow_schema(), tuple(_partition_values(file))
        key = (*schema.names, *map(str, schema.types), partitions, len(file.folders))
        if key not in datasets:
            names = [*schema.names, *(name for name in partitions if name not in schema.names)]
            datasets[key] = Dataset(schema, partitions, columns.choose(names, request, file.shown))
            _check_types(datasets[key], file, request)
        groups = map(footer.row_group, range(footer.num_row_groups))
        sizes = [(group.num_rows, group.total_byte_size) for group in groups]
        if _suits_spark(file, datasets[key], sizes) and _has_spark_types(footer, datasets[key]):
            datasets[key].files.append(file)
            datasets[key].row_groups += sizes
        else:
            others.append(file)
    return [dataset for dataset in datasets.values() if dataset.files], others


def read_parquet(file: File, request: Request) -> Table | None:
    """A Parquet file through pyarrow."""
    return read_records(enumerate(_records(file), 1), request, file)


def value_type(kind: pa.DataType) -> pa.DataType:
    """pandas' categories are stored as plain values."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _records(file: File) -> Iterator[dict[str, Any]]:
    partitions = _partition_values(file)
    with file.open() as stream:
        opened = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        for number in range(opened.num_row_groups):
            group = opened.metadata.row_group(number)
            rows = _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
            for batch in opened.iter_batches(min(max(rows, 1), 10_000), row_groups=[number]):
                yield from (record | partitions for record in batch.to_pylist())


def _footer(file: File) -> pq.FileMetaData:
    try:
        with file.open() as stream:
            return pq.read_metadata(stream)
    except (OSError, pa.ArrowException) as error:
        raise unreadable(file.shown, error) from None


def _partition_values(file: File) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in file.folders if "=" in folder)
    return {k: None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


def _types(dataset: Dataset) -> dict[str, pa.DataType]:
    stored = dataset.schema.types
    roles = dataset.columns.roles
    return {role: value_type(stored[at]) for role, at in roles.items() if at < len(stored)}


def _check_types(dataset: Dataset, file: File, request: Request) -> None:
    for role, kind in _types(dataset).items():
        if role == "label" and pa.types.is_nested(kind) and not request.insists_on_labels:
            dataset.columns = dataset.columns.without(role)
            continue
        is_words = role == "text" and (pa.types.is_list(kind) or pa.types.is_large_list(kind))
        if pa.types.is_nested(kind) and not (is_words and "string" in str(kind.value_type)):
            raise InputError(
                f"{file.shown}: the {role} column {dataset.columns.name(role)!r} holds {kind}, "
                f"not single values. Name another with --{role}-column."
            )


def _has_spark_types(footer: pq.FileMetaData, dataset: Dataset) -> bool:
    """Spark infers no schema for a file with nanoseconds or times of day in any column."""
    stored, chosen = dataset.schema.types, dataset.columns
    used = [stored[at] for at in (*chosen.roles.values(), *chosen.kept) if at < len(stored)]
    if all(str(value_type(kind)) in PLAIN_TYPES for kind in used):
        return True
    kinds = (str(footer.schema.column(at).logical_type) for at in range(footer.num_columns))
    return not any("nanoseconds" in kind or kind.startswith("Time(") for kind in kinds)


def _suits_spark(file: File, dataset: Dataset, sizes: list[tuple[int, int]]) -> bool:
    location = file.location
    # The name differs for a file that was unpacked, or whose path is not in UTF-8.
    is_in_place = location.path.endswith("/" + file.name) and location.spark_reaches
    is_seen = not location.name.startswith(("_", ".")) and ":" not in location.path
    is_partitioned_throughout = len(dataset.partitions) in (0, len(file.folders))
    kinds = _types(dataset).values()
    needs_decoding = any("binary" in str(kind) or pa.types.is_null(kind) for kind in kinds)
    fits = all(size <= _MAX_ROW_GROUP_BYTES for _, size in sizes)
    return is_in_place and is_seen and is_partitioned_throughout and fits and not needs_decoding
