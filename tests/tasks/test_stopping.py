"""Commands that are interrupted, terminated or killed."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from crashes import save_output
from deployment.machines import clean_environment, recombined
from deployment.standalone import wait_for
from wenlei import cli
from wenlei.storage.stores import LocalStore

INSPECT = ["inspect", "--model", "m"]
ON_SPARK = ["--engine", "spark"]
LAST_LINES = {signal.SIGINT: "wenlei: interrupted", signal.SIGTERM: "wenlei: terminated"}
PROGRESS = ("Checking the input", "Starting Spark", "Engine", "Columns", "Segmenting")


def handlers():
    return [signal.getsignal(number) for number in LAST_LINES]


def interrupt():
    signal.raise_signal(signal.SIGINT)


def test_an_interrupt_that_python_drops_still_stops_the_command(monkeypatch, capsys):
    class Interrupted:
        def __del__(self):
            interrupt()

    def perform(_):
        Interrupted()
        time.sleep(5)
        print("went on")

    monkeypatch.setattr(cli, "_perform", perform)
    before = handlers()
    assert cli.main(INSPECT) == 130
    assert (capsys.readouterr(), handlers()) == (("", "wenlei: interrupted\n"), before)


def test_a_second_interrupt_spares_the_cleaning_up_and_errors_in_it_go_unsaid(monkeypatch, capsys):
    def perform(_):
        try:
            interrupt()
        finally:
            interrupt()
            print("cleaned up")
            raise ConnectionError("The JVM has gone.")

    monkeypatch.setattr(cli, "_perform", perform)
    assert cli.main(INSPECT) == 130
    assert capsys.readouterr() == ("cleaned up\n", "wenlei: interrupted\n")


def test_an_interrupt_lets_a_swap_finish(monkeypatch, tmp_path):
    save_output(tmp_path / "out", "old")
    rename = LocalStore.rename
    monkeypatch.setattr(LocalStore, "rename", lambda *arguments: (rename(*arguments), interrupt()))
    monkeypatch.setattr(cli, "_perform", lambda _: save_output(tmp_path / "out", "new"))
    assert cli.main(INSPECT) == 130
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert (tmp_path / "out/part-0").read_text() == "new"


def test_run_and_other_threads_leave_the_handlers_alone(monkeypatch):
    seen = []
    monkeypatch.setattr(cli, "_perform", lambda _: seen.append(handlers()) or {})
    cli.run(INSPECT)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(cli.main, [*INSPECT, "--json"]).result() == 0
    assert seen == [handlers()] * 2


def test_a_command_that_will_not_stop_is_ended_without_its_files(tmp_path):
    program = """
import signal, time
from wenlei import cli, signals
from wenlei.storage.scratch import scratch_folder

def perform(_):
    (scratch_folder() / "corpus").touch()
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        time.sleep(60)

cli._perform, signals._GIVE_UP_SECONDS = perform, 0.5
cli.main(["inspect", "--model", "m"])
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (143, b"wenlei: terminated\n")
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("stopping") / "news.csv"
    path.write_text("label,text\n" + "".join(f"{a},{b}\n" for a, b in recombined(30000, seed=0)))
    return path


@contextmanager
def command(folder, *argv):
    """`wenlei ARGV` as a shell starts it, in a process group of its own."""
    (folder / "temp").mkdir(exist_ok=True)
    environment = clean_environment(TMPDIR=folder / "temp", PYTHONPATH=os.pathsep.join(sys.path))
    argv = [sys.executable, "-m", "wenlei", *argv]
    options = {"stderr": subprocess.PIPE, "text": True, "process_group": 0}
    with subprocess.Popen(argv, cwd=folder, env=environment, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def jvm_is_starting(process, _):
    with suppress(psutil.Error):
        children = psutil.Process(process.pid).children()
        return any("org.apache.spark.deploy.SparkSubmit" in each.cmdline() for each in children)


def tasks_are_writing(process, folder):
    assert process.poll() is None, process.stderr.read()
    return any(folder.glob(".out.wenlei-*/_temporary/0/_temporary/*"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("moment", "send", "number"),
    [
        (jvm_is_starting, os.kill, signal.SIGTERM),
        (tasks_are_writing, os.killpg, signal.SIGINT),
        (tasks_are_writing, os.killpg, signal.SIGTERM),
    ],
)
def test_a_signal_gives_one_line_and_leaves_no_file_or_jvm(corpus, tmp_path, moment, send, number):
    with command(tmp_path, "segment", corpus, "--output", "out", *ON_SPARK) as process:
        wait_for(lambda: moment(process, tmp_path), moment.__name__)
        children = psutil.Process(process.pid).children()
        send(process.pid, number)
        lines = process.communicate(timeout=60)[1].splitlines()
        assert not any(child.is_running() for child in children)
    assert [line for line in lines if not line.startswith(PROGRESS)] == [LAST_LINES[number]]
    assert process.returncode == 128 + number
    assert list(tmp_path.rglob("*")) == [tmp_path / "temp"]


@pytest.mark.slow
@pytest.mark.parametrize("number", LAST_LINES)
def test_a_signal_stops_the_embedded_engine_too(corpus, tmp_path, number):
    with command(tmp_path, "train", corpus, "--model", "m") as process:
        while not process.stderr.readline().startswith("Segmenting"):
            assert process.poll() is None
        process.send_signal(number)
        assert process.communicate(timeout=60)[1].splitlines()[-1] == LAST_LINES[number]
    assert process.returncode == 128 + number
    assert list(tmp_path.rglob("*")) == [tmp_path / "temp"]


@pytest.mark.slow
def test_any_later_command_removes_what_a_killed_one_left(corpus, tmp_path):
    with command(tmp_path, "segment", corpus, "--output", "out", *ON_SPARK) as process:
        wait_for(lambda: tasks_are_writing(process, tmp_path), "the tasks")
        family = psutil.Process(process.pid).children(recursive=True)
    psutil.wait_procs(family, timeout=5)
    assert any(tmp_path.glob("temp/**/*.parquet")) and any(tmp_path.glob("temp/*/blockmgr-*"))
    with command(tmp_path, *INSPECT) as process:
        assert process.wait() == 2
    assert list(tmp_path.rglob("*")) == [tmp_path / "temp"]
