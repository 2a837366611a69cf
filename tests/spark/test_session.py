import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pyarrow as pa
import pytest

from wenlei.spark import session

NOISY_JOB = """
import json, warnings
from wenlei.spark import session

def noisy(row):
    warnings.warn("noise from a worker")
    return 1 // row

spark = session.start("a job")
for failing in (
    lambda: spark.sparkContext.parallelize([1, 0]).map(noisy).collect(),
    lambda: spark.sql("select no_such_column").collect(),
):
    try:
        failing()
    except Exception:
        pass
spark.catalog.listTables()
context = spark.sparkContext
print(json.dumps({
    "master": context.master,
    "name": context.appName,
    "partitions": spark.conf.get("spark.sql.shuffle.partitions"),
    "adaptive": spark.conf.get("spark.sql.adaptive.enabled"),
    "heap": context.getConf().get("spark.driver.memory", None),
    "names": spark._jvm.System.getProperty("sun.jnu.encoding"),
    "log": str(session.log_file()),
}))
session.stop(spark)
assert context._jsc is None
"""


def run_job(folder, command, **variables):
    (folder / "job.py").write_text(NOISY_JOB)
    (folder / "cwd").mkdir()
    environment = {**os.environ, "WENLEI_CACHE": str(folder / "cache"), **variables}
    done = subprocess.run(
        [*command, folder / "job.py"], cwd=folder / "cwd", env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert list((folder / "cwd").iterdir()) == []
    return json.loads(done.stdout), done.stderr.decode()


def test_a_running_session_is_shared_and_outlives_an_inner_stop(spark):
    assert session.start("another") is spark
    session.stop(spark)
    assert spark.range(2).count() == 2


def test_rdd_and_arrow_jobs_share_one_pool_of_workers(spark):
    def worker(_):
        import pyspark

        threads = os.environ["OPENBLAS_NUM_THREADS"]
        return f"{os.getppid()} {sys.executable} {threads} {'.zip' in pyspark.__file__}"

    def in_arrow(batches):
        for batch in batches:
            yield pa.record_batch({"worker": [worker(batch)]})

    [by_rdd] = spark.sparkContext.parallelize([0], 1).map(worker).collect()
    [by_arrow] = spark.range(1).mapInArrow(in_arrow, "worker string").collect()
    assert by_arrow.worker == by_rdd
    assert by_rdd.endswith(f" {sys.executable} 1 False")


def test_spark_listens_on_loopback_only(spark):
    sockets = psutil.Process(spark.sparkContext._gateway.proc.pid).net_connections()
    addresses = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}


@pytest.mark.slow
def test_from_plain_python_the_noise_goes_to_a_log(tmp_path):
    facts, terminal = run_job(
        tmp_path,
        [sys.executable],
        LC_ALL="C",
        SPARK_DRIVER_MEMORY="1g",
        SPARK_SUBMIT_OPTS="-XX:+UseSerialGC",  # Clashes with ours.
    )
    assert terminal == ""
    assert "noise from a worker" in Path(facts["log"]).read_text()
    wanted = {"master": "local[*]", "name": "a job", "heap": "1g", "names": "UTF-8"}
    assert facts.items() >= wanted.items()


@pytest.mark.slow
def test_under_spark_submit_the_users_settings_win(tmp_path):
    submit = [Path(sys.executable).with_name("spark-submit"), "--master", "local[1]"]
    submit += ["--name", "theirs", "--conf", "spark.sql.shuffle.partitions=5"]
    submit += ["--conf", "spark.sql.adaptive.enabled=true"]
    facts, terminal = run_job(
        tmp_path, submit, PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1"
    )
    wanted = {"master": "local[1]", "name": "theirs", "partitions": "5", "adaptive": "true"}
    assert facts.items() >= wanted.items()
    assert len(terminal.splitlines()) <= 3, terminal
