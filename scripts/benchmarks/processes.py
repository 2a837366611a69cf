"""Running one command to its end or to a time limit, with its time, memory and use of the cores."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_POLL_SECONDS = 0.25
_STRAGGLER_SECONDS = 30

# The process groups that we started and that still run.
_groups: set[int] = set()


@dataclass
class Usage:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    driver_bytes: int = 0
    tree_bytes: int = 0
    stopped: bool = False
    exit_code: int = 0


def run(command: Sequence[str], stdout: Path, stderr: Path, limit: float | None = None) -> Usage:
    with stdout.open("wb") as out, stderr.open("wb") as err:
        started = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0
        )
    _groups.add(child.pid)
    watcher = _Watcher(child.pid, started, limit)
    watcher.start()
    try:
        exit_code = child.wait()
        seconds = time.perf_counter() - started
    finally:
        watcher.done.set()
        watcher.join()
    _groups.discard(child.pid)
    usage = watcher.usage
    if not usage.stopped:
        usage.seconds, usage.exit_code = seconds, exit_code
    # A JVM outlives its Python for a moment, and must not slow the next contestant.
    if not watcher.wait_for_stragglers() and usage.stopped:
        _signal(child.pid, signal.SIGKILL)
    return usage


def stop_all() -> None:
    for group in list(_groups):
        _signal(group, signal.SIGTERM)


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, number)


class _Watcher(threading.Thread):
    def __init__(self, pid: int, started: float, limit: float | None) -> None:
        super().__init__(daemon=True)
        self.root, self.started, self.limit = psutil.Process(pid), started, limit
        self.usage, self.done = Usage(), threading.Event()
        self._cpu_seconds: dict[psutil.Process, float] = {}

    def run(self) -> None:
        while not self.done.wait(_POLL_SECONDS):
            with suppress(psutil.Error):
                self._sample()
            seconds = time.perf_counter() - self.started
            if self.limit is not None and seconds >= self.limit:
                self.usage.seconds, self.usage.stopped = seconds, True
                _signal(self.root.pid, signal.SIGTERM)  # Lets Spark remove its scratch files.
                return

    def wait_for_stragglers(self) -> bool:
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while any(map(_is_alive, self._cpu_seconds)):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def _sample(self) -> None:
        driver = tree = 0
        # Whatever the JVM starts is a worker. Parents come before their children.
        above_workers: set[int] = set()
        for process in [self.root, *self.root.children(recursive=True)]:
            with suppress(psutil.Error), process.oneshot():
                memory, times = process.memory_info(), process.cpu_times()
                self._cpu_seconds[process] = times.user + times.system
                is_worker, is_jvm = process.ppid() in above_workers, process.name() == "java"
                if is_worker or is_jvm:
                    above_workers.add(process.pid)
                if is_worker and not process.name().startswith("python"):
                    continue  # Between fork and exec, a JVM's helper shows all the JVM's memory.
                anonymous = memory.rss - memory.shared
                tree += anonymous
                driver += 0 if is_worker else anonymous
        self.usage.driver_bytes = max(self.usage.driver_bytes, driver)
        self.usage.tree_bytes = max(self.usage.tree_bytes, tree)
        self.usage.cpu_seconds = sum(self._cpu_seconds.values())


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
