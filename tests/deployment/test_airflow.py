"""Three nights of the DAG in real Airflow, which submits to Spark in local mode."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest

from corpora import write_rows
from deployment.machines import ROOT, SPARK_HOME, clean_environment, recombined, run
from wenlei.model import versions

pytestmark = pytest.mark.slow

AIRFLOW = ROOT / ".venv-airflow/bin"
SETTINGS = """
schedule = "0 2 * * *"
timezone = "Asia/Shanghai"
start = 2026-01-01
retries = 0
labelled = "{data}/labelled/dt={{{{ ds }}}}"
documents = "{data}/incoming/{{{{ ds_nodash }}}}"
home = "{data}/wenlei"
training_days = 2
evaluation_days = 1
jobs = "{root}/jobs"
options.train = ["--classifier", "bayes", "--validation", 0]
options.promote = ["--floor", 0.1, "--max-drop", 0.01]
spark.conf."spark.pyspark.python" = "{python}"
"""
# A standalone cluster has no cluster deploy mode for Python. This has the trait that matters.
ALWAYS_EXITS_0 = f'#!/bin/sh\n"{SPARK_HOME}/bin/spark-submit" "$@"\nexit 0\n'


class Night(NamedTuple):
    state: str
    tasks: dict[str, str]
    records: dict[str, dict]
    log: str


class Airflow:
    def __init__(self, folder):
        self.folder, self.data = folder, folder / "新闻 data, by day"
        self.published = str(self.data / "wenlei/published")
        settings = SETTINGS.format(data=self.data, root=ROOT, python=sys.executable)
        (folder / "nightly.toml").write_text(settings, "utf-8")
        (folder / "bin").mkdir()
        self.environment = clean_environment(
            AIRFLOW_HOME=folder,
            AIRFLOW__CORE__DAGS_FOLDER=ROOT / "jobs/dags",
            AIRFLOW__CORE__LOAD_EXAMPLES="false",
            AIRFLOW_CONN_SPARK_DEFAULT=json.dumps({"conn_type": "spark", "host": "local[1]"}),
            WENLEI_NIGHTLY=folder / "nightly.toml",
            SPARK_HOME=SPARK_HOME,
            # These JVMs live for seconds.
            JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            PATH=f"{folder}/bin:{SPARK_HOME}/bin:{os.environ['PATH']}",
        )
        self.command("db", "migrate")

    def command(self, *arguments, **options):
        return run(
            AIRFLOW / "airflow", *arguments, env=self.environment, cwd=self.folder, **options
        )

    def add(self, name, rows):
        (self.data / name).mkdir(parents=True, exist_ok=True)
        write_rows(self.data / name / "part.parquet", rows)

    def night(self, day):
        self.add(f"incoming/{day.replace('-', '')}", recombined(60, seed=day, foreign=0))
        log = self.command("dags", "test", "wenlei_nightly", day, check=False).stdout
        (self.folder / f"{day}.log").write_text(log, "utf-8")
        with closing(sqlite3.connect(self.folder / "airflow.db")) as database:
            query = "select run_id, state from dag_run where logical_date like ?"
            found = database.execute(query, [f"{day}%"]).fetchone()
            assert found, log
            query = "select task_id, state from task_instance where run_id = ?"
            tasks = dict(database.execute(query, found[:1]))
        files = (self.data / "wenlei/records" / day).glob("*.json")
        records = [json.loads(file.read_bytes()) for file in files]
        return Night(found[1], tasks, {record["command"]: record for record in records}, log)


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    assert AIRFLOW.exists(), "scripts/test --all installs Airflow."
    return Airflow(tmp_path_factory.mktemp("airflow"))


@pytest.fixture(scope="module")
def first(airflow):
    """No model is published yet, and the window's first day has no input."""
    for day in ("2026-03-01", "2026-03-02"):
        airflow.add(f"labelled/dt={day}", recombined(120, seed=day, foreign=0))
    return airflow.night("2026-03-02")


def assert_classified_by_the_first_model(airflow, night, first):
    version = first.records["promote"]["current"]["version"]
    assert versions.names(airflow.published) == [version]
    assert night.records["predict"]["model"]["version"] == version
    rows = pq.read_table(night.records["predict"]["output"]).to_pylist()
    assert len(rows) == 60
    assert sum(row["prediction"] == row["label"] for row in rows) >= 54


def test_the_example_settings_load_in_an_airflow_without_wenlei(airflow):
    environment = airflow.environment | {"WENLEI_NIGHTLY": ""}
    script = (
        "import importlib.util, runpy, sys; dag = runpy.run_path(sys.argv[1])['dag'];"
        "print(importlib.util.find_spec('wenlei'), dag.get_task('train').retries)"
    )
    done = run(
        AIRFLOW / "python", "-c", script, ROOT / "jobs/dags/wenlei_nightly.py", env=environment
    )
    assert done.stdout.splitlines()[-1] == "None 2"


def test_the_first_night_works_on_dated_paths_with_spaces_and_commas(airflow, first):
    assert (first.state, set(first.tasks.values())) == ("success", {"success"}), first.log
    days = {name: [Path(p).name for p in each["inputs"]] for name, each in first.records.items()}
    later = ["dt=2026-03-02"]
    assert days == {
        "train": ["dt=2026-03-01"],
        "evaluate": later,
        "promote": later,
        "predict": ["20260302"],
    }
    passed_on = {
        first.records[name]["model"]["version"] for name in ("train", "evaluate", "promote")
    }
    assert len(passed_on) == 1
    assert versions.read(airflow.published).manifest["as_of"] == "2026-03-02"
    assert_classified_by_the_first_model(airflow, first, first)


def test_the_gate_holds_against_a_worse_model(airflow, first):
    swapped = {"体育": "财经", "财经": "体育"}
    wrong = [(swapped.get(label, label), text) for label, text in recombined(600, 1, foreign=0)]
    airflow.add("labelled/dt=2026-03-02", wrong)
    airflow.add("labelled/dt=2026-03-03", recombined(120, seed=2, foreign=0))
    night = airflow.night("2026-03-03")
    assert (night.state, night.tasks["promote"]) == ("success", "skipped"), night.log
    assert night.records["train"]["rows"]["used"] == 720
    gate = night.records["promote"]["gate"]
    assert not gate["passed"] and 0.1 < gate["candidate"] < gate["current"] - 0.01
    assert_classified_by_the_first_model(airflow, night, first)


def test_a_failure_behind_exit_code_0_fails_the_task_and_the_day_is_classified(airflow, first):
    airflow.add("labelled/dt=2026-03-19", [("体育", text) for _, text in recombined(12, seed=3)])
    wrapper = airflow.folder / "bin/spark-submit"
    wrapper.write_text(ALWAYS_EXITS_0)
    wrapper.chmod(0o755)
    try:
        night = airflow.night("2026-03-20")
    finally:
        wrapper.unlink()
    assert "only one class" in night.log and "Error code is" not in night.log
    assert (night.state, night.tasks["train"]) == ("failed", "failed")
    assert set(night.records) == {"predict"}
    assert_classified_by_the_first_model(airflow, night, first)
