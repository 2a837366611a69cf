"""The `wenlei` command, and what the files in `jobs/` call."""

import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from wenlei import arguments
from wenlei.errors import input_error_in

DONE, FAILED, BAD_INPUT, GATE_HELD = range(4)
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, print its result, and return the exit code."""
    # After each call OpenBLAS's threads spin for a while, on the cores that the next tasks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        parsed = arguments.parse(sys.argv[1:] if argv is None else argv)
        record = _perform(parsed)
        _show(record, parsed.json)
    except KeyboardInterrupt:
        print("wenlei: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # As in `wenlei inspect | head`. Python would complain again as it flushed on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        if os.environ.get("WENLEI_TRACEBACK"):
            raise
        mistake = input_error_in(error)
        print(f"wenlei: {mistake or _failure(error)}", file=sys.stderr)
        return BAD_INPUT if mistake else FAILED
    return DONE if record.get("gate", {}).get("passed", True) else GATE_HELD


def run(argv: Sequence[str]) -> dict[str, Any]:
    """Run a command and return its run record. A mistake raises `InputError`."""
    return _perform(arguments.parse(argv))


def _perform(parsed: Any) -> dict[str, Any]:
    from wenlei.tasks import records
    from wenlei.tasks.request import Request
    from wenlei.tasks.run import Run

    with Run(Request(parsed.command)) as run:
        # First of all, so that not even a bad flag leaves an earlier attempt's record standing.
        copy = records.clear(run.reach(parsed.record)) if parsed.record else None
        request = arguments.request_of(parsed)
        values = arguments.read_settings(run.reach(parsed.config)) if parsed.config else {}
        run.request = replace(request, values=values | request.values)
        record = import_module(f"wenlei.tasks.{parsed.command}").perform(run)
        if copy:
            copy.write_bytes(records.as_json(record))
    return record


def _show(record: dict[str, Any], as_json: bool) -> None:
    # A terminal or a pipe in another encoding must not cost the user a finished run's result.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    if as_json:
        in_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
        print(json.dumps(record, ensure_ascii=not in_utf8, indent=2))
    else:
        from wenlei.tasks.summary import show

        show(record)
    sys.stdout.flush()


def _failure(error: Exception) -> str:
    """The cause, out of what may be hundreds of lines from the JVM and a worker."""
    lines = [line.strip() for line in str(error).splitlines() if line and not line[0].isspace()]
    causes = [
        line for line in lines if re.match(r"(Caused by)?:? ?[\w.]+(Error|Exception)\b", line)
    ]
    cause = (causes or lines or [""])[-1 if causes else 0][:500]
    session = sys.modules.get("wenlei.spark.session")
    log = f" Spark's log is {session.log_file()}." if session and session.log_file() else ""
    return f"{type(error).__name__}: {cause}\nSet WENLEI_TRACEBACK=1 for the traceback.{log}"
