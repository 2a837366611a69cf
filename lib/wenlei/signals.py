"""Stopping a command on Ctrl-C or SIGTERM: promptly, quietly, and with its files removed.

A signal becomes an exception in the main thread, so that `with` blocks clean up as they do after
any failure. Python drops an exception that is raised in a destructor or in a callback from C,
as happens while Numba compiles, so the signal is repeated until the command has ended.
"""

import io
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from contextvars import ContextVar
from types import FrameType
from typing import Self

_REPEAT_SECONDS = 0.2
_CANCEL_SECONDS = 3
_GIVE_UP_SECONDS = 15

_deferring = ContextVar("deferring", default=False)


class Stopped(KeyboardInterrupt):
    """This is a `KeyboardInterrupt` so that py4j drops the connection of the interrupted call."""


class StopSignals:
    """Handles SIGINT and SIGTERM within a `with` block. Off the main thread it does nothing.

    After a signal, `received` is its number, and the block swallows whatever exception ends it.
    `cancel` is called first, to end work outside this process. If the block still does not end,
    `give_up` is called with the signal's number and the process exits with the code it returns.
    """

    def __init__(self, cancel: Callable[[], None], give_up: Callable[[int], int]) -> None:
        self.received: int | None = None
        self._cancel, self._give_up = cancel, give_up
        self._undo = ExitStack()
        self._ended = threading.Event()
        self._callers_error = sys.exception()
        self._stderr = sys.stderr
        self._ready = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                # None means a handler that was set outside Python and could not be restored.
                if (before := signal.getsignal(number)) is not None:
                    self._undo.callback(signal.signal, number, before)
                    signal.signal(number, self._handle)
        return self

    def __exit__(self, *error: object) -> bool:
        self._ended.set()
        self._undo.close()
        return self.received is not None

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self.received is None:
            self.received = number
            if not self._ended.is_set():
                self._begin_to_stop(number)
            self._ready = True
        if self._ready and self._may_raise(frame):
            raise Stopped

    def _may_raise(self, frame: FrameType | None) -> bool:
        # While an exception is being handled, a second one would interrupt the cleanup.
        if sys.exception() is not self._callers_error or _deferring.get():
            return False
        outside_the_block = (StopSignals.__enter__.__code__, StopSignals.__exit__.__code__)
        return not any(each.f_code in outside_the_block for each, _ in traceback.walk_stack(frame))

    def _begin_to_stop(self, number: int) -> None:
        self._silence()
        repeating = _start_thread(lambda: self._repeat(number))
        self._undo.callback(repeating.join)
        # It needs a thread of its own, since this one may be in the middle of a call to the JVM.
        _start_thread(self._cancel).join(_CANCEL_SECONDS)

    def _silence(self) -> None:
        """Hide the tracebacks that py4j logs and that Python prints for dropped exceptions."""
        self._undo.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        self._undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = lambda _: None
        self._undo.enter_context(redirect_stderr(io.StringIO()))

    def _repeat(self, number: int) -> None:
        deadline = time.monotonic() + _GIVE_UP_SECONDS
        while not self._ended.wait(_REPEAT_SECONDS):
            if time.monotonic() > deadline:
                sys.stderr = self._stderr
                os._exit(self._give_up(number))
            if sys.platform != "win32":
                signal.pthread_kill(threading.main_thread().ident or 0, number)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a short step finish before `StopSignals` stops the command."""
    before = _deferring.set(True)
    try:
        yield
    finally:
        _deferring.reset(before)


def _start_thread(work: Callable[[], None]) -> threading.Thread:
    def quietly() -> None:
        with suppress(Exception):
            work()

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    return thread
