"""An Airflow DAG: train, evaluate on later days, promote, and classify the day's documents.

It imports nothing of wenlei, which only Spark's Python needs. Its settings are in the TOML file
of the same name, or in the one that WENLEI_NIGHTLY names.
"""

import json
import os
import tomllib
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

import pendulum
from airflow.exceptions import AirflowSkipException
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, ObjectStoragePath
from airflow.timetables.interval import CronDataIntervalTimetable
from jinja2 import StrictUndefined, Template

_FILE = Path(os.environ.get("WENLEI_NIGHTLY") or Path(__file__).with_suffix(".toml"))
SETTINGS = tomllib.loads(_FILE.read_text(encoding="utf-8-sig"))
ZONE = pendulum.timezone(SETTINGS["timezone"])
HOME = SETTINGS["home"].rstrip("/")
CANDIDATES, PUBLISHED = f"{HOME}/candidates", f"{HOME}/published"
# A whole record can take megabytes, which is too much for Airflow's database.
_PASSED_ON = ("output", "rows", "gate", "current")


def stored(path: str) -> ObjectStoragePath:
    return ObjectStoragePath(path, conn_id=SETTINGS.get("storage_conn_id"))


class Attempt:
    """One try of one task."""

    def __init__(self, context: Any) -> None:
        run, self._task = context["dag_run"], context["ti"]
        # A run that is triggered by hand may have no date.
        moment = run.logical_date or run.run_after - timedelta(days=1)
        self.day: date = moment.astimezone(ZONE).date()
        # Never used before, so an earlier try's record cannot pass for this one's.
        self._name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid4().hex[:6]}"

    def path(self, folder: str) -> str:
        return f"{HOME}/{folder}/{self.day}/{self._name}"

    def inputs(self, setting: str, days: int = 1, skip: int = 0) -> list[str]:
        """Those that exist of the `days` days that end `skip` days before this one."""
        template = Template(SETTINGS[setting], undefined=StrictUndefined)
        dates = [self.day - timedelta(days=skip + back) for back in reversed(range(days))]
        paths = [template.render(ds=f"{day}", ds_nodash=f"{day:%Y%m%d}") for day in dates]
        if found := [path for path in dict.fromkeys(paths) if stored(path).exists()]:
            return found
        raise FileNotFoundError(f"No input from {dates[0]} to {dates[-1]}, such as {paths[-1]}.")

    def result_of(self, task_id: str) -> dict[str, Any]:
        return self._task.xcom_pull(task_ids=task_id, key="record") or {}

    def candidate(self) -> list[str]:
        return ["--model", CANDIDATES, "--version", self.result_of("train")["version"]]


def train(attempt: Attempt) -> list[str]:
    window = attempt.inputs("labelled", SETTINGS["training_days"], SETTINGS["evaluation_days"])
    return [*window, "--model", CANDIDATES]


def evaluate(attempt: Attempt) -> list[str]:
    later = attempt.inputs("labelled", SETTINGS["evaluation_days"])
    return [*later, *attempt.candidate(), "--output", attempt.path("evaluations")]


def promote(attempt: Attempt) -> list[str]:
    later = attempt.inputs("labelled", SETTINGS["evaluation_days"])
    return [*later, *attempt.candidate(), "--to", PUBLISHED, "--as-of", f"{attempt.day}"]


def predict(attempt: Attempt) -> list[str]:
    """By the version that the gate left current or, if it never ran, by the newest published."""
    version = attempt.result_of("promote").get("current", {}).get("version")
    model = ["--model", PUBLISHED, *(["--version", version] if version else [])]
    return [*attempt.inputs("documents"), *model, "--output", attempt.path("predictions")]


class WenleiJob(SparkSubmitOperator):
    """Submits the job named as the task is, and judges it by its run record alone.

    In cluster deploy mode spark-submit may exit 0 after a failure, and it turns the gate's exit
    code into that of any other failure.
    """

    def __init__(self, *, arguments: Callable[[Attempt], list[str]], **options: Any) -> None:
        super().__init__(**options)
        self.arguments = arguments

    def execute(self, context: Any) -> None:
        attempt, failure = Attempt(context), None
        path = f"{attempt.path('records')}-{self.task_id}.json"
        options = SETTINGS.get("options", {}).get(self.task_id, [])
        self.application_args = [*self.arguments(attempt), *map(str, options), "--record", path]
        try:
            super().execute(context)
        except Exception as error:
            failure = error
        if not stored(path).exists():
            raise RuntimeError(f"The job did not finish: it left no record at {path}.") from failure
        record = json.loads(stored(path).read_bytes())
        passed_on = {key: record[key] for key in _PASSED_ON if key in record}
        context["ti"].xcom_push(
            key="record", value={"path": path, "version": record["model"]["version"], **passed_on}
        )
        if "gate" in record and not record["gate"]["passed"]:
            # A verdict, which another try would only repeat.
            raise AirflowSkipException(f"The gate held. {record['gate']['reason']}")


def job(arguments: Callable[[Attempt], list[str]], **options: Any) -> WenleiJob:
    name = arguments.__name__
    return WenleiJob(
        task_id=name,
        arguments=arguments,
        application=f"{SETTINGS['jobs']}/{name}.py",
        **{"name": f"wenlei-{name}", **SETTINGS.get("spark", {}), **options},
    )


with DAG(
    "wenlei_nightly",
    description="Train, gate and use a Chinese text classifier",
    # With this timetable a run's date is the day that has just ended.
    schedule=CronDataIntervalTimetable(SETTINGS["schedule"], ZONE),
    start_date=datetime.combine(SETTINGS["start"], time(), ZONE),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": SETTINGS["retries"]},
) as dag:
    gate = job(promote)
    job(train) >> job(evaluate) >> gate >> job(predict, trigger_rule="all_done")
    # Airflow judges a run by its last tasks, so `predict` alone would hide a failed training.
    gate >> EmptyOperator(task_id="judged", trigger_rule="none_failed")
