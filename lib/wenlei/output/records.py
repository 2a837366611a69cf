"""Run records as files. `--record` is a copy for a scheduler that cannot trust exit codes."""

import json
from typing import Any

from wenlei.errors import InputError
from wenlei.storage import Location, refuse_unwritable

_LARGEST_RECORD = 256 << 20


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
