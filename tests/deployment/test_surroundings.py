"""wenlei under a user id that has no name, and imported from zip files."""

import os
import shutil
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from deployment.machines import SPARK_HOME, clean_environment, run

pytestmark = pytest.mark.slow

NAMELESS = ["unshare", "--user", "--map-user=54321", "--map-group=54321"]
LIBRARY = Path(find_spec("wenlei").origin).parents[1]


def zipped(package, archive):
    folder = Path(find_spec(package).origin).parent
    with zipfile.ZipFile(archive, "w") as files:
        for path in folder.rglob("*"):
            if not {"__pycache__", "lac_small"} & set(path.parts):
                files.write(path, path.relative_to(folder.parent))
    return archive


@pytest.fixture
def news(tmp_path):
    (tmp_path / "news.csv").write_text("label,text\n科技,他来到了网易杭研大厦\n")
    return tmp_path / "news.csv"


def assert_is_segmented(output):
    assert "杭研" in pq.read_table(output)["tokens"].to_pylist()[0]


def test_a_user_with_no_name_and_no_home_can_run_a_job(news, tmp_path):
    if not shutil.which("unshare") or run(*NAMELESS, "true", check=False).returncode:
        pytest.skip("needs user namespaces")
    environment = clean_environment(TMPDIR=tmp_path, PYTHONPATH=LIBRARY)
    for name in ("HOME", "USER", "LOGNAME", "XDG_CACHE_HOME", "WENLEI_CACHE"):
        environment.pop(name, None)
    segment = sys.executable, "-m", "wenlei", "segment", news, "--output", "out"
    run(*NAMELESS, *segment, "--engine", "spark", env=environment, cwd=tmp_path)
    assert_is_segmented(tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} == {"news.csv", "out", "wenlei-54321"}


def test_a_job_runs_with_wenlei_and_jieba_in_py_files(news, tmp_path):
    archives = [zipped(name, tmp_path / f"{name}.zip") for name in ("wenlei", "jieba")]
    # This Python has the libraries. The two packages that come before them cannot be imported.
    for name in ("wenlei", "jieba"):
        (tmp_path / "absent" / name).mkdir(parents=True)
        (tmp_path / "absent" / name / "__init__.py").write_text("raise ImportError(__name__)")
    (tmp_path / "job.py").write_text("from wenlei.cli import main\nraise SystemExit(main())")
    environment = clean_environment(
        PYSPARK_PYTHON=sys.executable,
        PYTHONPATH=tmp_path / "absent",
        SPARK_HOME=SPARK_HOME,
        WENLEI_CACHE=tmp_path / "cache",
    )
    submit = [SPARK_HOME / "bin/spark-submit", "--master", "local[1]"]
    submit += ["--py-files", ",".join(map(os.fspath, archives)), "job.py"]
    run(*submit, "segment", news, "--output", "out", env=environment, cwd=tmp_path)
    assert_is_segmented(tmp_path / "out")
    assert any(tmp_path.glob("cache/kernels/*/*.nbc"))
