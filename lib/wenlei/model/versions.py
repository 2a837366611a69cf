"""A model folder: immutable versions, each of Parquet tables and a JSON manifest.

A version counts once its `_COMMITTED` file is there. That file holds the manifest's checksum and
the manifest holds the tables', so no folder is ever renamed and every part is checked. Writers
hold a lock, so versions are named in the order in which they are committed.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wenlei.errors import InputError
from wenlei.storage import Location, refuse_overlap, refuse_unwritable, sortable_name
from wenlei.storage.locks import exclusive

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
COMMITTED = "_COMMITTED"
NOTICE = "NOTICE.txt"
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
    # A remote store's credentials may be only in Spark's settings. `writing` checks again.
    if folder.spark_reaches:
        _refuse_other_files(folder)
    refuse_unwritable("--model", folder)


@contextmanager
def writing(model_dir: str) -> Iterator["Writer"]:
    """Lock a model folder for the `with` block, and yield its writer."""
    folder = Location.of(model_dir)
    _refuse_other_files(folder)
    with exclusive(folder) as is_held:
        yield Writer(folder, is_held)


class Writer:
    """Adds and deletes versions. `next_name` is the name that the next version will have."""

    def __init__(self, folder: Location, holds_lock: Callable[[], bool]) -> None:
        self._folder, self._holds_lock = folder, holds_lock
        self.next_name = _next_name(folder)

    def add(
        self,
        tables: dict[str, pa.Table],
        manifest: dict[str, Any],
        side_files: Mapping[str, bytes] | None = None,
    ) -> str:
        """Write a version and make it visible. Returns its name."""
        version = self._folder / self.next_name
        parts = {f"{name}.parquet": to_parquet(table) for name, table in tables.items()}
        checksums = {name: _checksum(content) for name, content in parts.items()}
        # A copy of an older model stays in the format that it has.
        whole = {"format_version": FORMAT_VERSION, **manifest, "checksums": checksums}
        parts[MANIFEST] = (json.dumps(whole, ensure_ascii=False, indent=2) + "\n").encode()
        if "folding" in tables:
            # The licences of OpenCC's mapping and of the stop list must accompany their data.
            parts[NOTICE] = files("wenlei.model").joinpath(NOTICE).read_bytes()
        try:
            for name, content in {**(side_files or {}), **parts}.items():
                (version / name).write_bytes(content)
            if not self._holds_lock():
                raise OSError(f"Saving took so long that another run now writes {self._folder}.")
            (version / COMMITTED).write_bytes(_checksum(parts[MANIFEST]).encode())
        finally:
            if not _is_committed(version):
                version.delete()
        self.next_name = _next_name(self._folder)
        return version.name

    def add_copy(self, stored: Stored) -> str:
        """Add `stored` with its side files, but not its subfolders, which list rejected rows."""
        parts = {MANIFEST, COMMITTED, *stored.manifest["checksums"]}
        side_files = {
            each.name: each.read_bytes()
            for each in stored.location.children()
            if each.name not in parts and not _is_hidden(each) and not each.is_dir()
        }
        return self.add(stored.tables, {"origin": stored.name, **stored.manifest}, side_files)

    def prune(self, keep: int) -> list[str]:
        if keep < 1:
            raise InputError(f"At least one version must be kept, not {keep}.")
        complete = names(str(self._folder))
        for each in _versions(self._folder):
            if complete and each.name < complete[-keep:][0]:
                # The marker goes first, so that a half-deleted version is ignored.
                (each / COMMITTED).delete()
                each.delete()
        return complete[:-keep]


def names(model_dir: str) -> list[str]:
    """List the committed versions of a model.

    Parameters
    ----------
    model_dir : str
        The path or URI of a model folder.

    Returns
    -------
    list of str
        The versions' names, oldest first.

    Examples
    --------
    >>> from wenlei.model import versions
    >>> versions.names("models/news")
    ['20...Z-...']
    """
    return [each.name for each in _versions(Location.of(model_dir)) if _is_committed(each)]


def read(model_dir: str, version: str | None = None) -> Stored:
    """Read one version of a model, and verify its checksums.

    Parameters
    ----------
    model_dir : str
        The path or URI of a model folder, or of one version in it.
    version : str, optional
        The name of a version. The default is the newest.

    Returns
    -------
    Stored
        The version's `name`, `location`, `manifest` and `tables`.

    Examples
    --------
    >>> from wenlei.model import versions
    >>> versions.read("models/news").name == versions.names("models/news")[-1]
    True
    """
    location = _find(Location.of(model_dir), version)
    manifest = _read_manifest(location)
    tables = {
        part.removesuffix(".parquet"): _read_table(location / part, checksum)
        for part, checksum in manifest["checksums"].items()
    }
    return Stored(location.name, location, manifest, tables)


def prune(model_dir: str, keep: int) -> list[str]:
    """Delete old versions, and what killed runs left before the oldest one that is kept.

    Parameters
    ----------
    model_dir : str
        The path or URI of a model folder.
    keep : int
        How many of the newest versions to keep, at least 1.

    Returns
    -------
    list of str
        The names of the deleted versions.

    Examples
    --------
    >>> from wenlei.model import versions
    >>> versions.prune("models/news", keep=3)
    []
    """
    with writing(model_dir) as writer:
        return writer.prune(keep)


def copy(stored: Stored, to_dir: str) -> str:
    """Add a version to a model folder as its newest. Copying to its own folder rolls back.

    Parameters
    ----------
    stored : Stored
        The version, as `read` returns it.
    to_dir : str
        The path or URI of a model folder, which is created if need be.

    Returns
    -------
    str
        The copy's name. Its manifest's `origin` keeps the name that it was trained under.

    Examples
    --------
    >>> from wenlei.model import versions
    >>> name = versions.copy(versions.read("models/news"), "models/live")
    >>> versions.names("models/live")[-1] == name
    True
    """
    with writing(to_dir) as writer:
        return writer.add_copy(stored)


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
    # The format is checked first, because a newer one may store its checksum differently.
    if newer:
        raise InputError(
            f"{part} is in model format {manifest['format_version']}, and this wenlei reads "
            f"formats up to {FORMAT_VERSION}. Upgrade wenlei, or train again."
        )
    if _checksum(content).encode() != (location / COMMITTED).read_bytes().strip():
        raise _damaged(part, f"has changed, or {COMMITTED} beside it has")
    return manifest


def _read_part(part: Location) -> bytes:
    if not part.exists():
        raise _damaged(part, "is missing")
    return part.read_bytes()


def _read_table(part: Location, checksum: str) -> pa.Table:
    content = _read_part(part)
    if _checksum(content) != checksum:
        raise _damaged(part, "has changed")
    # `pq.read_table` would import pyarrow.dataset, and pandas with it.
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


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


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue().to_pybytes()
