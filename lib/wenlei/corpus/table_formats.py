"""Refusing folders whose files include deleted rows: only their log says which rows are live."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

from wenlei.errors import InputError
from wenlei.storage import Location

_BY_CONNECTOR = (
    "Name it as table:NAME in a Spark session that has its connector, or export its live rows: "
    'spark.read.format("{}").load(FOLDER).write.parquet(OTHER).'
)
_ADVICE = {
    "a Delta Lake table": _BY_CONNECTOR.format("delta"),
    "an Iceberg table": _BY_CONNECTOR.format("iceberg"),
    "a Hudi table": _BY_CONNECTOR.format("hudi"),
    "a Paimon table": _BY_CONNECTOR.format("paimon"),
    "a transactional Hive table": "Export its live rows with Hive's INSERT OVERWRITE DIRECTORY.",
    "the output of a Spark stream, with a _spark_metadata log": (
        "Export its committed rows: spark.read.load(FOLDER, FORMAT).write.parquet(OTHER)."
    ),
}
# A path that only a table of each format holds, from the table's folder down.
_MARKS = dict(
    zip(
        _ADVICE,
        (
            r"_delta_log/",
            r"metadata/[^/]*\.metadata\.json",
            r"\.hoodie/",
            r"snapshot/snapshot-\d+$",
            r"(base_\d+|(delete_)?delta_\d+_\d+)(_v?\d+)?/(bucket_\d+|\d+_\d+)",
            r"_spark_metadata/",
        ),
        strict=True,
    )
)
_ANY_MARK = re.compile(f"/(?:{'|'.join(_MARKS.values())})")
_LOG_FOLDERS = ("_delta_log", ".hoodie", "_spark_metadata")


def refuse_within(paths: Iterable[str]) -> None:
    """Refuse a listing of files in which there is such a table."""
    for path in paths:
        if found := _ANY_MARK.search(path):
            _refuse(path[: found.start()], path[found.start() + 1 :])


def refuse_around(places: Iterable[Location]) -> None:
    """Refuse files and folders that lie inside such a table, as a partition or `data/` does."""
    seen: set[Location] = set()
    for place in places:
        while place.parent != place and place.parent not in seen:
            seen.add(folder := place.parent)
            for mark in _marks_beside(place):
                if _ANY_MARK.match(f"/{mark}"):
                    _refuse(str(folder), mark)
            place = folder


def _marks_beside(place: Location) -> list[str]:
    marks = []
    # A user may be allowed to read a folder and nothing above it.
    with suppress(OSError, InputError):
        marks += [f"{name}/" for name in _LOG_FOLDERS if (place.parent / name).is_dir()]
        if place.name == "data":
            marks += [f"metadata/{each.name}" for each in (place.parent / "metadata").children()]
        if place.name.startswith("bucket-") or "=" in place.name:
            marks += [f"snapshot/{each.name}" for each in (place.parent / "snapshot").children()]
    return marks


def _refuse(folder: str, mark: str) -> NoReturn:
    kind = next(kind for kind, pattern in _MARKS.items() if re.match(pattern, mark))
    raise InputError(
        f"{folder} is {kind}. Its files also hold rows that were deleted, replaced or never "
        f"committed, so wenlei does not read them directly. {_ADVICE[kind]}"
    )
