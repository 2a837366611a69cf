"""A model folder: immutable versions, each of Parquet tables and a JSON manifest.

A version counts once its `_COMMITTED` file is there. That file holds the manifest's checksum and
the manifest holds the tables', so no folder is ever renamed and every part is checked.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from wenlei.errors import InputError
from wenlei.storage import Location, refuse_overlap, refuse_unwritable, sortable_name

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
COMMITTED = "_COMMITTED"
_VERSION_NAME = re.compile(r"\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{6}")


@dataclass(frozen=True)
class Stored:
    """One version, read and checked."""

    name: str
    location: Location
    manifest: dict[str, Any]
    tables: dict[str, pa.Table]


def check_target(model_dir: str, inputs: Sequence[str]) -> None:
    """Refuse a folder that overlaps an input or holds something other than a model."""
    folder = Location.of(model_dir)
    refuse_overlap("--model", folder, inputs)
    # A remote store's credentials may be in Spark's settings alone; `Draft` looks again.
    if folder.spark_reaches:
        _refuse_other_files(folder)
    refuse_unwritable("--model", folder)


class Draft:
    """A version in the making, which readers ignore until `commit`.

    Used in a `with` block, it is discarded unless it was committed.
    """

    def __init__(self, model_dir: str) -> None:
        folder = Location.of(model_dir)
        _refuse_other_files(folder)
        self.name = _next_name(folder)
        self.location = folder / self.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.discard()

    def commit(self, tables: dict[str, pa.Table], manifest: dict[str, Any]) -> str:
        """Write the version and make it visible. Returns its name."""
        if _is_committed(self.location):
            raise ValueError(f"Version {self.name} is committed and cannot change.")
        with self:
            checksums = {
                f"{name}.parquet": self._write(f"{name}.parquet", _to_parquet(table))
                for name, table in tables.items()
            }
            whole = {**manifest, "format_version": FORMAT_VERSION, "checksums": checksums}
            text = json.dumps(whole, ensure_ascii=False, indent=2) + "\n"
            self._write(COMMITTED, self._write(MANIFEST, text.encode()).encode())
        return self.name

    def discard(self) -> None:
        """Delete what has been written, unless it was committed."""
        if not _is_committed(self.location):
            self.location.delete()

    def _write(self, name: str, content: bytes) -> str:
        (self.location / name).write_bytes(content)
        return _checksum(content)


def names(model_dir: str) -> list[str]:
    """The complete versions, oldest first."""
    return [each.name for each in _versions(Location.of(model_dir)) if _is_committed(each)]


def read(model_dir: str, version: str | None = None) -> Stored:
    """The newest complete version, or the named one. `model_dir` may be a version's own folder."""
    location = _find(Location.of(model_dir), version)
    manifest = _read_manifest(location)
    tables = {
        part.removesuffix(".parquet"): _from_parquet(_read_checked(location / part, checksum))
        for part, checksum in manifest["checksums"].items()
    }
    return Stored(location.name, location, manifest, tables)


def prune(model_dir: str, keep: int) -> list[str]:
    """Delete all but the newest `keep` versions, and name those deleted.

    What killed runs left before the oldest version kept goes too.
    """
    if keep < 1:
        raise InputError(f"At least one version must be kept, not {keep}.")
    complete = names(model_dir)
    for each in _versions(Location.of(model_dir)):
        if complete and each.name < complete[-keep:][0]:
            # First, so that a kill leaves an ignored draft and not a damaged version.
            (each / COMMITTED).delete()
            each.delete()
    return complete[:-keep]


def copy(stored: Stored, to_dir: str) -> str:
    """Make `stored` the newest version of `to_dir`, under a new name, which is returned.

    The manifest's `origin` is the name it was trained under. Side files come along, but not side
    folders: rejected rows hold raw text. Copying an old version into its own folder rolls back.
    """
    parts = {MANIFEST, COMMITTED, *stored.manifest["checksums"]}
    with Draft(to_dir) as draft:
        for each in stored.location.children():
            if each.name not in parts and not _is_hidden(each) and not each.is_dir():
                (draft.location / each.name).write_bytes(each.read_bytes())
        return draft.commit(stored.tables, {"origin": stored.name, **stored.manifest})


def _refuse_other_files(folder: Location) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A model needs a folder of its own.")
    others = [each for each in folder.children() if not _is_hidden(each)]
    if others and not _versions(folder):
        raise InputError(
            f"{folder} holds other files, such as {others[0].name}. "
            "Name a new or empty folder, or one that holds a wenlei model."
        )


def _next_name(folder: Location) -> str:
    """A name that sorts last, even if the last writer's clock ran ahead of ours."""
    moment = datetime.now(UTC)
    if earlier := _versions(folder):
        latest = datetime.fromisoformat(earlier[-1].name.partition("-")[0])
        moment = max(moment, latest + timedelta(microseconds=1))
    return sortable_name(moment)


def _find(folder: Location, version: str | None) -> Location:
    if not folder.exists():
        raise InputError(f"There is no model at {folder}: it does not exist.")
    if folder.is_dir() and _is_committed(folder) and version in (None, folder.name):
        return folder
    for each in reversed(_versions(folder)):
        if version in (None, each.name) and _is_committed(each):
            return each
    if version is not None:
        newest = ", ".join(names(str(folder))[-3:]) or "none"
        raise InputError(f"{folder} has no complete version {version}. Its newest: {newest}.")
    raise InputError(f"{folder} holds no complete wenlei model: no version has a {COMMITTED} file.")


def _read_manifest(location: Location) -> dict[str, Any]:
    part = location / MANIFEST
    content = _read_part(part)
    try:
        manifest = json.loads(content)
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise _damaged(part, "has changed") from None
    # Before the checksum, which a newer format may keep in another way.
    if newer:
        raise InputError(
            f"{part} is in model format {manifest['format_version']}, and this wenlei reads "
            f"format {FORMAT_VERSION}. Upgrade wenlei, or train again."
        )
    if _checksum(content).encode() != (location / COMMITTED).read_bytes().strip():
        raise _damaged(part, f"has changed, or {COMMITTED} beside it has")
    return manifest


def _read_part(part: Location) -> bytes:
    if not part.exists():
        raise _damaged(part, "is missing")
    return part.read_bytes()


def _read_checked(part: Location, checksum: str) -> bytes:
    content = _read_part(part)
    if _checksum(content) != checksum:
        raise _damaged(part, "has changed")
    return content


def _damaged(part: Location, fault: str) -> InputError:
    return InputError(
        f"The model is damaged: {part} {fault}. Restore it, name another version, or train again."
    )


def _versions(folder: Location) -> list[Location]:
    return [each for each in folder.children() if _VERSION_NAME.fullmatch(each.name)]


def _is_committed(version: Location) -> bool:
    return (version / COMMITTED).exists()


def _is_hidden(location: Location) -> bool:
    return location.name.startswith(".")


def _checksum(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def _to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def _from_parquet(content: bytes) -> pa.Table:
    # `pq.read_table` would import pyarrow.dataset, and pandas with it.
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
