"""The `wenlei` logger on stderr: a live line on a terminal, and plain lines in a log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wenlei.progress import logger

_CLEAR_LINE = "\r\x1b[K"


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        is_live = hasattr(record, "running") and sys.stderr.isatty()
        _write(prefix + record.getMessage() + ("" if is_live else "\n"))


@contextmanager
def showing_progress() -> Iterator[None]:
    """Within the block, wenlei's log records go to stderr and to no other handler."""
    handler, level, propagate = _Terminal(), logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG if sys.stderr.isatty() else logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        _write("")
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def _write(text: str) -> None:
    """Write over the live line, if there is one."""
    print(_CLEAR_LINE * sys.stderr.isatty() + text, end="", file=sys.stderr, flush=True)
