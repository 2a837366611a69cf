"""A class-data-sharing archive, which spares the JVM from loading Spark's classes at each start.

Every run lists the classes that it loads. When many of them are not in the archive, a process of
the lowest priority builds a new one after the run, so no run waits for it.
"""

import hashlib
import os
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from wenlei.spark.java import Java
from wenlei.storage import Location

_WORTH_A_BUILD = 1500  # classes; a run loads ten times as many
_SECONDS_BETWEEN_BUILDS = 900
_UNUSED_SECONDS = 14 * 24 * 3600
# The archive appears by a rename, so a JVM never maps one that is half written.
_BUILD = 'new=$1 archive=$2; shift 2; nice -n 19 "$@" && mv -f "$new" "$archive"; rm -f "$new"'


class ClassArchive:
    """The archive in `folder` for one Java and one installation of Spark."""

    def __init__(self, folder: Path, java: Java, spark_home: Path, scratch: Path) -> None:
        self._java = java
        self._loaded = scratch / "classes.txt"
        self.file = folder / f"{_fingerprint(java, spark_home)}.jsa"
        self._listed = self.file.with_suffix(".txt")
        self._tried = self.file.with_suffix(".tried")

    def options(self) -> list[str]:
        """The JVM options that use the archive, if there is one, and list this run's classes."""
        options = [f"-XX:DumpLoadedClassList={self._loaded}"]
        if self.file.exists():
            # The JVM passes over a stale archive by itself, and a damaged one if told to check.
            options += [f"-XX:SharedArchiveFile={self.file}", "-XX:+VerifySharedSpaces"]
        return options

    def refresh(self, class_path: str, options: list[str]) -> subprocess.Popen[bytes] | None:
        """Start a build, if this run has shown that one is worth it."""
        with suppress(OSError):
            listed = _classes_in(self._listed)
            wanted = listed | _classes_in(self._loaded)
            archived = listed if self.file.exists() else {}
            if not listed:
                # A cache that sees one run only, as a container's does, would gain nothing.
                self._list(wanted)
            elif len(wanted) - len(archived) >= _WORTH_A_BUILD and not self._tried_lately():
                self._tried.touch()
                self._list(wanted)
                return self._build(class_path, options)
            self._listed.touch()
        return None

    def _tried_lately(self) -> bool:
        return self._tried.exists() and _age(self._tried) < _SECONDS_BETWEEN_BUILDS

    def _list(self, classes: Iterable[str]) -> None:
        Location.of(self._listed).write_bytes("".join(f"{c}\n" for c in classes).encode())

    def _build(self, class_path: str, options: list[str]) -> subprocess.Popen[bytes]:
        folder = self.file.parent
        _delete_unused(folder)
        new = folder / f"{os.urandom(6).hex()}.tmp"
        dump = [self._java.program, "-Xshare:dump", *options, "-cp", class_path]
        dump += [f"-XX:SharedClassListFile={self._listed}", f"-XX:SharedArchiveFile={new}"]
        return subprocess.Popen(
            ["/bin/sh", "-c", _BUILD, "wenlei-class-archive", new, self.file, *dump],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,  # A session of its own would get a full share of the CPU on Linux.
        )


def _fingerprint(java: Java, spark_home: Path) -> str:
    """Changes with all that the JVM checks before it trusts an archive."""
    jars = sorted(spark_home.glob("jars/*.jar"))
    facts = [java.build, *((str(jar), jar.stat().st_size, jar.stat().st_mtime) for jar in jars)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _classes_in(listing: Path) -> dict[str, None]:
    """The entries in order, without the numbers that would clash when two lists are joined."""
    if not listing.exists():
        return {}
    # The JVM may be in the middle of the last line.
    lines = listing.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
    # Classes with a source came through a loader of Spark's own, and are made anew in each run.
    kept = (line for line in lines if not line.startswith("#") and " source: " not in line)
    return dict.fromkeys(line.partition(" id: ")[0] for line in kept)


def _age(file: Path) -> float:
    return time.time() - file.stat().st_mtime


def _delete_unused(folder: Path) -> None:
    """An archive is large, and each upgrade of Java or Spark leaves one behind."""
    for file in [*folder.glob("*.txt"), *folder.glob("*.tmp")]:
        if _age(file) > (_UNUSED_SECONDS if file.suffix == ".txt" else _SECONDS_BETWEEN_BUILDS * 4):
            for each in folder.glob(f"{file.stem}.*"):
                each.unlink(missing_ok=True)
