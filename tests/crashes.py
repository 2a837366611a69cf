"""Saves that die or run out of disk, each in a process of its own.

`python crashes.py KIND` is a server that has done its imports once: for each line of JSON
on stdin, it forks a child that saves, and answers with how the child ended.
"""

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pyarrow as pa

from wenlei.model import versions
from wenlei.output import swap
from wenlei.output.folder import Output
from wenlei.storage.scratch import scratch_folder

KILLED = -signal.SIGKILL
PARTS = ("part-0", "part-1", "_rejected/part-0")
_CHANGES = {"open", "os.rename", "os.mkdir", "os.remove", "os.rmdir", "ctypes.dlsym"}


def save_output(folder, mark, size=1):
    with Output(str(folder)) as output:
        fill(output, mark, size)
        output.commit({"mark": mark})


def fill(output, mark, size=1):
    for name in PARTS:
        (output.location / name).write_bytes(mark.encode() * size)


def save_model(folder, mark, size=1):
    table = pa.table({"mark": [mark], "weights": [os.urandom(size)]})
    with versions.writing(str(folder)) as writer:
        return writer.add({"terms": table, "classes": table}, {"mark": mark})


@contextmanager
def saver(kind):
    """Yields `save(folder, mark, kill_at=, disk=, exchange=)`, which gives an exit code."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__, kind], **pipes) as server:

        def save(folder, mark, **faults):
            print(json.dumps({"folder": str(folder), "mark": mark, **faults}), file=server.stdin)
            server.stdin.flush()
            return int(server.stdout.readline())

        yield save


def _kill_at(moment):
    """SIGKILL this process just before its nth call on the filesystem."""
    calls = iter(range(sys.maxsize))

    def count(event, _):
        if event in _CHANGES and next(calls) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)


def _child(save, folder, mark, kill_at=None, disk=None, exchange=True):
    if not exchange:
        swap._exchange = lambda *_: False
    if disk is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (disk, disk))
    if kill_at is not None:
        _kill_at(kill_at)
    try:
        save(folder, mark, size=1 if disk is None else 1000)
    except OSError as error:
        return error.errno or 255
    return 0


def _serve(save):
    pa.table({"loads": ["pandas"]})
    scratch_folder()  # The children share it, so that each makes the same calls.
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            code = 254
            try:
                code = _child(save, **json.loads(line))
            finally:
                os._exit(code)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve({"output": save_output, "model": save_model}[sys.argv[1]])
