"""The `wenlei` command, and what the files in `jobs/` call."""

import atexit
import gc
import json
import os
import re
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from wenlei.errors import input_error_in
from wenlei.signals import StopSignals

DONE, FAILED, BAD_INPUT, GATE_HELD = range(4)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command as the shell would: show its progress and its result, and handle signals.

    Parameters
    ----------
    argv : sequence of str, optional
        The words after `wenlei`. By default, those of this process.

    Returns
    -------
    int
        The exit code.

    Examples
    --------
    >>> main(["inspect", "--model", "missing"])
    2
    """
    # After each call OpenBLAS's threads spin for a while, on the cores that the next tasks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if argv is None:
        # The process is ours. The libraries' imports make many objects that last to its end,
        # and searching them for garbage, on the way and at exit, would take half a second.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    code = FAILED
    try:
        with StopSignals(_cancel_jobs, _give_up) as stop:
            code = _main(sys.argv[1:] if argv is None else argv, stop)
        number = stop.received
    except KeyboardInterrupt:
        number = signal.SIGINT
    if number is not None:
        code = _report_stop(number)
        atexit.register(_end_jvm)
    if argv is None:
        # Exit handlers run last first. A late signal must not cut short those that remove files.
        for each in (signal.SIGINT, signal.SIGTERM):
            atexit.register(signal.signal, each, signal.SIG_IGN)
    return code


def _main(argv: Sequence[str], stop: StopSignals) -> int:
    # Little is imported before this point, where Ctrl-C would still end in a traceback.
    from wenlei import arguments
    from wenlei.output.terminal import showing_progress
    from wenlei.storage.scratch import sweep

    try:
        parsed = arguments.parse(argv)
        sweep()
        with showing_progress():
            record = _perform(parsed)
        _show(record, parsed.json)
    except BrokenPipeError:
        # As in `wenlei inspect | head`. Python would complain again as it flushed on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        # After a signal, an error is only its echo: a cancelled job, or a JVM that has gone.
        if stop.received or os.environ.get("WENLEI_TRACEBACK"):
            raise
        mistake = input_error_in(error)
        print(f"wenlei: {mistake or _failure(error)}", file=sys.stderr)
        return BAD_INPUT if mistake else FAILED
    return DONE if record.get("gate", {}).get("passed", True) else GATE_HELD


def run(argv: Sequence[str]) -> dict[str, Any]:
    """Run a command. Progress goes to the `wenlei` logger, and a mistake raises `InputError`.

    Parameters
    ----------
    argv : sequence of str
        The words after `wenlei`.

    Returns
    -------
    dict
        The run record.

    Examples
    --------
    >>> run(["inspect", "--model", "models/news"])["model"]["classes"]
    6
    """
    from wenlei import arguments

    return _perform(arguments.parse(argv))


def _perform(parsed: Any) -> dict[str, Any]:
    from wenlei import arguments
    from wenlei.output import records
    from wenlei.runner.request import Request
    from wenlei.runner.run import Run

    with Run(Request(parsed.command)) as run:
        # First of all, so that not even a bad flag leaves an earlier attempt's record standing.
        copy = records.clear(run.engines.resolve_path(parsed.record)) if parsed.record else None
        request = arguments.request_of(parsed)
        if parsed.config:
            values = arguments.read_settings(run.engines.resolve_path(parsed.config), request)
            request = replace(request, values=values | request.values)
        run.request = request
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
        from wenlei.output.summary import show

        show(record)
    sys.stdout.flush()


def _report_stop(number: int) -> int:
    # On a terminal, the line would otherwise begin with the echo of Ctrl-C.
    start = "\r" if sys.stderr.isatty() else ""
    word = "interrupted" if number == signal.SIGINT else "terminated"
    print(f"{start}wenlei: {word}", file=sys.stderr, flush=True)
    return 128 + number


def _give_up(number: int) -> int:
    """Remove what can be removed without the main thread, which does not answer."""
    from wenlei.storage.scratch import remove_scratch

    _end_jvm()
    remove_scratch()
    return _report_stop(number)


def _cancel_jobs() -> None:
    if cancel_jobs := _from_session("cancel_jobs"):
        cancel_jobs()


def _end_jvm() -> None:
    if end_jvm := _from_session("end_jvm"):
        end_jvm()


def _from_session(name: str) -> Any:
    """A function of `wenlei.spark.session`, or None if the command has not yet imported that."""
    return getattr(sys.modules.get("wenlei.spark.session"), name, None)


def _failure(error: Exception) -> str:
    """The cause, out of what may be hundreds of lines from the JVM and a worker."""
    lines = [line.strip() for line in str(error).splitlines() if line and not line[0].isspace()]
    causes = [
        line for line in lines if re.match(r"(Caused by)?:? ?[\w.]+(Error|Exception)\b", line)
    ]
    cause = (causes or lines or [""])[-1 if causes else 0][:500]
    log_file = _from_session("log_file")
    log = f" Spark's log is {log_file()}." if log_file and log_file() else ""
    return f"{type(error).__name__}: {cause}\nSet WENLEI_TRACEBACK=1 for the traceback.{log}"
