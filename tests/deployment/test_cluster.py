"""The bundle on a standalone cluster: a master, two workers, and a Python without wenlei."""

import shutil
import sys
import tarfile

import numpy as np
import pytest

import wenlei
from corpora import write_rows
from deployment.machines import ROOT, clean_environment, recombined, run
from deployment.standalone import Cluster
from wenlei import cli

pytestmark = pytest.mark.slow

# The sample is a small part of the corpus, so that the rounds on Spark decide the model.
OPTIONS = ["--classifier", "fuzzy-bayes", "--k", "3", "--iterations", "4", "--tolerance", "0"]
OPTIONS += ["--sample-size", "100000", "--features", "3000"]
COUNTING, ITERATING = "spark/rows.py", "reduce at .*spark/blocks.py"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """Moved after it was built, as it would be on its way to a cluster."""
    folder = tmp_path_factory.mktemp("bundle")
    run(ROOT / "scripts/bundle", "built", cwd=folder, env=clean_environment(PYTHON=sys.executable))
    yield (folder / "built").rename(folder / "moved")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
    for unpacked in cluster.folder.glob("work-*/*/*/env"):
        shutil.rmtree(unpacked)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for part in range(2):
        write_rows(folder / f"part-{part}.parquet", recombined(3000, seed=part))
    return folder


@pytest.fixture(scope="module")
def local_model(spark, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    cli.run(["train", str(corpus), "--model", str(folder), *OPTIONS])
    return wenlei.load(folder)


@pytest.fixture
def train(cluster, bundle, tmp_path):
    def submit(source, python, *options):
        return cluster.submit(
            tmp_path,
            *("--conf", f"spark.pyspark.driver.python={bundle}/env/bin/python"),
            *("--conf", f"spark.pyspark.python={python}", *options),
            *(bundle / "jobs/train.py", source, "--model", tmp_path / "model", *OPTIONS),
            *("--record", tmp_path / "record.json"),
        )

    return submit


def assert_same_model(folder, expected):
    model = wenlei.load(folder)
    # Half their sentences are from any class, so many lie near a boundary.
    texts = [text for _, text in recombined(5000, seed=9, foreign=0.5)]
    predictions = expected.predict(texts)
    assert len(set(predictions)) == 6
    assert model.terms == expected.terms
    assert np.mean(np.equal(model.predict(texts), predictions)) >= 0.999


def segmenter_cache(environment):
    """The segmenter's tables and machine code, with the second in which each was written."""
    patterns = "lexicon-*", "**/cutting.*", "**/occurrences.*"
    files = (path for each in patterns for path in (environment / "cache").glob(each))
    return {path.relative_to(environment): int(path.stat().st_mtime) for path in files}


def test_the_archive_has_no_spark_and_no_link_to_this_machine(bundle):
    with tarfile.open(bundle / "env.tar.gz") as archive:
        members = archive.getmembers()
    names = {member.name for member in members}
    assert {"bin/python", "lib/wenlei/cli.py"} <= names
    assert not {"lib/pyspark", "lib/py4j"} & names
    assert not [member.name for member in members if member.issym()]


def test_the_bundle_trains_local_modes_model(cluster, bundle, train, corpus, local_model, tmp_path):
    assert run(cluster.python, "-c", "import wenlei", check=False).returncode == 1
    shipped = segmenter_cache(bundle / "env")
    job = train(
        corpus,
        "./env/bin/python",
        *("--archives", f"{bundle}/env.tar.gz#env"),
        *("--properties-file", bundle / "conf/spark-defaults.conf"),
        f"--driver-java-options=-Dlog4j2.configurationFile={bundle}/conf/log4j2.properties",
    )
    assert job.wait() == 0, job.output
    assert " INFO " not in job.output
    assert {task["Task Info"]["Executor ID"] for task in job.events("TaskEnd")} == {"0", "1"}
    assert_same_model(tmp_path / "model", local_model)
    # Neither executor had to build again what the bundle brought.
    assert {path.suffix for path in shipped} == {".npz", ".nbc", ".nbi"}
    assert list(map(segmenter_cache, cluster.folder.glob("work-*/*/*/env"))) == [shipped] * 2


def test_executors_killed_while_counting_and_iterating_change_nothing(
    cluster, bundle, train, corpus, local_model, tmp_path
):
    job = train(corpus, bundle / "env/bin/python")
    job.wait_until_started(COUNTING, jobs=1)
    cluster.kill_oldest_executor()
    # By the second round, the executor that was spared holds both counts and vectors.
    job.wait_until_started(ITERATING, jobs=2)
    cluster.kill_oldest_executor()
    assert job.wait() == 0, job.output
    assert job.lost_tasks() & job.stages_of(COUNTING)[0]
    assert job.lost_tasks() & set().union(*job.stages_of(ITERATING)[1:-1])
    assert_same_model(tmp_path / "model", local_model)


def assert_refused_early(job, tmp_path, *words):
    assert job.wait() == 2, job.output
    assert all(each in job.output for each in words), job.output
    assert "Traceback" not in job.output
    assert job.stages_of("spark/preflight.py") and not job.stages_of(COUNTING)
    assert not (tmp_path / "record.json").exists()


def test_workers_without_wenlei_are_told_what_to_ship(cluster, train, corpus, tmp_path):
    job = train(corpus, cluster.python)
    assert_refused_early(job, tmp_path, "wenlei", "--archives")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_path_that_workers_do_not_share_is_named(bundle, train, corpus, tmp_path):
    shutil.copytree(corpus, tmp_path / "corpus")
    # The driver and the executors work in different folders, so only the driver finds this.
    job = train("/proc/self/cwd/corpus", bundle / "env/bin/python")
    assert_refused_early(job, tmp_path, "cannot see the local path", "Use a URI")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_folder_that_each_worker_has_its_own_of_is_refused(cluster, bundle, corpus, tmp_path):
    job = cluster.submit(
        tmp_path,
        *("--conf", f"spark.pyspark.python={bundle}/env/bin/python"),
        *(bundle / "jobs/train.py", corpus, "--model", "/proc/self/cwd/model"),
    )
    assert_refused_early(job, tmp_path, "does not share the folder", "Use a URI")
