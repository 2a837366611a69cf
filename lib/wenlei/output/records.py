"""The run record. `--record` is a copy of it for a scheduler that cannot trust exit codes."""

import json
import platform
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from wenlei import __version__
from wenlei.config import Group
from wenlei.errors import InputError
from wenlei.progress import Progress
from wenlei.storage import Location, refuse_unwritable

_LARGEST_RECORD = 256 << 20


class RunRecord:
    """What is known of a run so far. Its clock starts when it is made."""

    def __init__(self) -> None:
        self._started, self._clock = datetime.now(UTC), time.perf_counter()
        self.rows: dict[str, Any] = {"read": 0, "used": 0, "rejected": 0}
        self.columns: dict[str, str | None] = {}

    def finish(
        self, job: dict[str, Any], settings: Sequence[Group], progress: Progress, spark: str | None
    ) -> dict[str, Any]:
        """The record of a `job`'s names and results. `spark` is its version, if it ran."""
        return {
            "command": job["command"],
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round(time.perf_counter() - self._clock, 2),
            "rows": self.rows,
            "columns": self.columns,
            **job,
            "settings": {k: v for group in settings for k, v in group.as_dict().items()},
            "stages": progress.stages,
            "warnings": progress.warnings,
            "versions": {
                "wenlei": __version__,
                "spark": spark,
                "python": platform.python_version(),
            },
        }


def as_json(value: Any) -> bytes:
    return (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode(errors="replace")


def clear(file: Location) -> Location:
    """Delete an earlier attempt's record, so that a record there means that this run finished."""
    if file.exists():
        if not _is_record(file):
            raise InputError(f"--record {file} exists and is not a run record. Name a new file.")
        file.delete()
    refuse_unwritable("--record", file)
    return file


def _is_record(file: Location) -> bool:
    if file.is_dir() or file.size() > _LARGEST_RECORD:
        return False
    try:
        return "wenlei" in json.loads(file.read_bytes())["versions"]
    except (ValueError, KeyError, TypeError):
        return False
