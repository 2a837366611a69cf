import pytest

from wenlei.errors import InputError
from wenlei.spark.java import check_java, has_java


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))

    def with_answer(answer):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/java").write_text(f"#!/bin/sh\necho '{answer}' >&2\n")
        (tmp_path / "bin/java").chmod(0o755)

    return with_answer


def test_no_java_is_refused_in_two_lines(tmp_path, monkeypatch):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"^Spark needs Java 17.*none is installed.\nInstall.*$"):
        check_java()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ('java version "1.8.0_402"', "is Java 8"),
        ('openjdk version "11.0.2" 2019-01-15', "is Java 11"),
        ("Unable to locate a Java Runtime.", "does not run"),
    ],
)
def test_an_unusable_java_is_refused(install, answer, message):
    install(answer)
    with pytest.raises(InputError, match=message):
        check_java()


def test_a_newer_java_is_found_in_java_home(install, tmp_path):
    install('Picked up JAVA_TOOL_OPTIONS: -Xss1m\nopenjdk version "21" 2023-09-19')
    assert has_java()
