"""A standalone Spark cluster on loopback, and jobs on it that can be watched and wounded."""

import json
import re
import socket
import subprocess
import time
from contextlib import suppress

import psutil

from deployment.machines import SPARK_HOME, bare_python, clean_environment

_WORKERS = 2
# Long enough for the driver to hand a task to an executor that no longer answers.
_FROZEN_SECONDS = 2


def wait_for(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.01)
    return found


class Cluster:
    """A master, and workers of one core each whose Python has no packages."""

    def __init__(self, folder):
        self.folder, self.python = folder, bare_python(folder / "python")
        self._processes = []
        self._environment = clean_environment(
            SPARK_HOME=SPARK_HOME,
            SPARK_LOCAL_DIRS=folder / "scratch",
            SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
            # These JVMs live for seconds, and share two cores.
            JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            WENLEI_PYTHON=self.python,
        )
        self._environment.pop("WENLEI_CACHE", None)
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self._port = free.getsockname()[1]
        self.url = f"spark://127.0.0.1:{self._port}"

    def start(self):
        log = self._daemon("master", "master.Master", "--port", self._port)
        wait_for(lambda: "ALIVE" in log.read_text(), "the master")
        for number in range(_WORKERS):
            size = "--cores", 1, "--memory", "2g", "--work-dir", self.folder / f"work-{number}"
            self._daemon(f"worker-{number}", "worker.Worker", *size, self.url)
        wait_for(lambda: log.read_text().count("Registering worker") >= _WORKERS, "the workers")

    def stop(self):
        running = [psutil.Process(each.pid) for each in self._processes if each.poll() is None]
        family = [child for each in running for child in each.children(recursive=True)]
        for process in running + family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for each in self._processes:
            each.wait()

    def submit(self, folder, *arguments):
        events = folder / "events"
        events.mkdir()
        properties = {
            "spark.cores.max": _WORKERS,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.executor.cores": 1,
            "spark.executor.memory": "1g",
            "spark.ui.enabled": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": events,
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
        }
        options = [
            part for key, value in properties.items() for part in ("--conf", f"{key}={value}")
        ]
        log = folder / "driver.log"
        driver = self._spawn(log, "spark-submit", "--master", self.url, *options, *arguments)
        return Job(driver, log, events)

    def kill_oldest_executor(self):
        """Frozen first, so that it cannot finish the task that it has, or is about to get."""
        workers = (psutil.Process(each.pid) for each in self._processes[1 : 1 + _WORKERS])
        # A worker's start-up script leaves it another child, which is no executor.
        executors = (each for w in workers for each in w.children() if each.name() == "java")
        victim = min(executors, key=psutil.Process.create_time)
        victim.suspend()
        time.sleep(_FROZEN_SECONDS)
        for process in [victim, *victim.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _daemon(self, name, kind, *arguments):
        log, addresses = self.folder / f"{name}.log", ("--host", "127.0.0.1", "--webui-port", 0)
        self._spawn(log, "spark-class", f"org.apache.spark.deploy.{kind}", *addresses, *arguments)
        return log

    def _spawn(self, log, program, *arguments):
        command = [SPARK_HOME / "bin" / program, *map(str, arguments)]
        with log.open("wb") as file:
            process = subprocess.Popen(
                command, cwd=log.parent, env=self._environment, stdout=file, stderr=file
            )
        self._processes.append(process)
        return process


class Job:
    """A running spark-submit, seen through Spark's event log."""

    def __init__(self, driver, log, events):
        self._driver, self._log, self._folder = driver, log, events
        self._events, self._read = [], 0

    @property
    def output(self):
        return self._log.read_text("utf-8", "replace")

    def wait(self):
        return self._driver.wait(600)

    def events(self, kind):
        for path in self._folder.glob("app-*"):
            # The file is renamed when the job ends.
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(self._read)
                whole = [line for line in file.readlines() if line.endswith(b"\n")]
                self._read += sum(map(len, whole))
                self._events += map(json.loads, whole)
        return [event for event in self._events if event["Event"] == f"SparkListener{kind}"]

    def stages_of(self, source):
        """The stages of each Spark job so far whose call site matches this pattern."""
        return [
            set(event["Stage IDs"])
            for event in self.events("JobStart")
            if re.search(f"{source}:", event["Properties"].get("callSite.short", ""))
        ]

    def wait_until_started(self, source, jobs):
        def started():
            assert self._driver.poll() is None, self.output
            return len(self.stages_of(source)) >= jobs

        wait_for(started, f"job {jobs} of {source}")

    def lost_tasks(self):
        """The stage of each task that died with its executor."""
        return {
            event["Stage ID"]
            for event in self.events("TaskEnd")
            if event["Task End Reason"]["Reason"] == "ExecutorLostFailure"
        }
