import json
import shutil
import subprocess
import sys

import pytest

from wenlei import arguments, cli
from wenlei.config import to_toml
from wenlei.runner.engines import Engines
from wenlei.runner.request import Request
from wenlei.settings import TrainSettings
from wenlei.storage import Location


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trian", "invalid choice"),
        ("train clean.csv", "required: --model"),
        ("train missing.csv --model m", "missing.csv"),
        ("train clean.csv --model m --text-column body", "body"),
        ("train clean.csv --model m --features 0", "--features must be at least 1"),
        ("train clean.csv --model m --fuzzifier nan", "--fuzzifier must be a number"),
        ("train clean.csv --model m --selector best", "one of hybrid, df"),
        ("train clean.csv --model m --user-dict none.txt", "--user-dict none.txt: there is no"),
        ("train clean.csv --model m --config bad.toml", "Did you mean 'features'"),
        ("train clean.csv --model clean.csv", "--model"),
        ("train clean.csv --model m --record clean.csv", "is not a run record"),
        ("train clean.csv --model bad.toml/m", "cannot be written"),
        ("train clean.csv --model m --record bad.toml/r.json", "cannot be written"),
        ("select clean.csv --output .", "--output"),
        ("predict clean.csv --model m", "give --output DIR"),
        ("evaluate clean.csv --model m --output o", "There is no model at"),
        ("promote --model m --to p --as-of yesterday", "--as-of must be a date"),
    ],
)
def test_a_mistake_is_two_lines_at_most_before_an_engine_starts(
    command, message, inputs, tmp_path, monkeypatch, capsys
):
    shutil.copy(inputs / "clean.csv", tmp_path)
    (tmp_path / "bad.toml").write_text("featurs = 5")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WENLEI_TRACEBACK", raising=False)
    monkeypatch.setattr(Engines, "read", lambda *_: pytest.fail("An engine was started"))
    assert cli.main(command.split()) == 2
    out, err = capsys.readouterr()
    lines = [line for line in err.splitlines() if not line.startswith("Checking the input")]
    assert (out, len(lines) <= 2) == ("", True)
    assert message in err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.toml", "clean.csv"]


@pytest.mark.parametrize("command", arguments.COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main([command, "--help"])
    assert f"usage: wenlei {command}" in capsys.readouterr().out


def test_help_waits_for_no_heavy_import():
    program = "import sys, wenlei.cli; print({'numba', 'pyspark', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_settings_file_as_it_is_saved(tmp_path, encoding):
    (tmp_path / "词典.txt").touch()
    text = '# 训练设置\r\nuser-dict = "词典.txt"\r\n'
    text += 'kinds =\xa0["words"]\rtext_column\u3000= "正文"\r\n'
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    assert arguments.read_settings(Location.of(tmp_path / "s.toml"), Request("train")) == {
        "user_dict": str(tmp_path / "词典.txt"),
        "kinds": ("words",),
        "text_column": "正文",
    }


def test_flags_win_over_the_settings_file(wenlei, news, tmp_path):
    (tmp_path / "s.toml").write_text(to_toml(TrainSettings(features=5, selector="df").as_dict()))
    options = "--output", tmp_path / "o", "--config", tmp_path / "s.toml", "--features", 7
    found = wenlei("select", news / "test.parquet", *options)["selection"]
    assert (found["terms"], found["selector"]) == (7, "df")


def test_a_failed_run_leaves_no_earlier_record(trained, tmp_path):
    argv = ["predict", "--model", str(trained()), "比赛", "--record", str(tmp_path / "r.json")]
    assert (cli.main(argv), (tmp_path / "r.json").exists()) == (0, True)
    assert (cli.main([*argv, "--top-k", "0"]), (tmp_path / "r.json").exists()) == (2, False)


def test_json_is_alone_on_stdout(trained, news, tmp_path, capsys):
    argv = ["evaluate", news / "test.parquet", "--model", trained(), "--output", tmp_path / "o"]
    capsys.readouterr()
    assert cli.main([*map(str, argv), "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out) == json.loads((tmp_path / "o/_run.json").read_bytes())
    assert "Columns: id = id, label = label, title = title, text = text" in err


def test_inspect_shows_classes_and_sub_topics(trained, capsys):
    assert cli.main(["inspect", "--model", str(trained("fuzzy-bayes"))]) == 0
    out = capsys.readouterr().out
    assert "Model: fuzzy-bayes, 6 classes, 12 sub-topics" in out
    assert "比赛" in next(line for line in out.splitlines() if line.startswith(" 体育"))


def test_demo_prints_its_steps_and_spares_other_files(spark, tmp_path, capsys):
    assert cli.main(["demo", "--output", str(tmp_path / "demo")]) == 0
    out, err = capsys.readouterr()
    assert "model-written" in err
    assert "True \\ predicted" in out
    assert [line.split("\t")[0] for line in out.splitlines()[-3:]] == ["体育", "财经", "健康"]
    assert cli.main(["demo", "--output", str(tmp_path)]) == 2


def test_a_failure_is_reported_by_its_cause(monkeypatch, capsys):
    def fail(parsed):
        raise RuntimeError(
            "Job aborted\n\tat a.B(c)\nCaused by: java.io.IOException: No space\n\tat d"
        )

    monkeypatch.setattr(cli, "_perform", fail)
    monkeypatch.delenv("WENLEI_TRACEBACK", raising=False)
    assert cli.main(["inspect", "--model", "m"]) == 1
    first, _ = capsys.readouterr().err.splitlines()
    assert first.endswith("java.io.IOException: No space")
