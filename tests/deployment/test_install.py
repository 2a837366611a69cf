"""A wheel, and an install from a git URL, each used outside the checkout."""

import json
import sys
import sysconfig
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import wenlei
from deployment.machines import ROOT, bare_python, clean_environment, run

pytestmark = pytest.mark.slow


def needed_by(package, extras=("",)):
    """The installed distributions that `package` declares, however indirectly."""
    for wanted in map(Requirement, package.requires or ()):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": e}) for e in extras):
            found = distribution(wanted.name)
            assert wanted.specifier.contains(found.version, prereleases=True)
            yield found
            yield from needed_by(found, ("", *wanted.extras))


def install(source, folder):
    """A new environment with `source`, and links to those of our libraries that it declares.

    Linking saves minutes, and a library that it uses but does not declare is still missing.
    """
    bare_python(folder)
    script = 'source "$1" && install_into "$2" --no-deps "$3"'
    run("bash", "-c", script, "-", ROOT / "scripts/setup.sh", folder, source)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    [installed] = distributions(name="wenlei", path=[str(site)])
    for library in needed_by(installed):
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (site / name).exists():
                (site / name).symlink_to(library.locate_file(name))
    where = run(folder / "bin/python", "-c", "import wenlei; print(wenlei.__file__)", cwd=folder)
    assert Path(where.stdout.strip()).is_relative_to(site)
    return folder / "bin"


def assert_demo_runs(programs, folder):
    run(programs / "wenlei", "demo", "--record", "demo.json", cwd=folder)
    assert json.loads((folder / "demo.json").read_bytes())["metrics"]["accuracy"] > 0.8
    assert (folder / "wenlei-demo/evaluation/report.html").is_file()


def test_a_wheel_runs_the_demo_and_trains_under_spark_submit(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    [wheel] = tmp_path.glob("*.whl")
    programs = install(wheel, tmp_path / "environment")
    assert_demo_runs(programs, tmp_path)
    run(
        *(Path(sys.executable).with_name("spark-submit"), "--master", "local[1]"),
        *(ROOT / "jobs/train.py", "wenlei-demo/train.jsonl", "--model", "submitted"),
        cwd=tmp_path,
        env=clean_environment(PYSPARK_PYTHON=programs / "python"),
    )
    assert wenlei.load(tmp_path / "submitted").predict(["球队在联赛中逆转夺冠"]) == ["体育"]


def test_an_install_from_a_git_url_runs_the_demo(tmp_path):
    assert_demo_runs(install(f"git+{ROOT.as_uri()}", tmp_path / "environment"), tmp_path)
