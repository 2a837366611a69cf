import json

import pytest

import wenlei as package
from wenlei import cli
from wenlei.errors import InputError
from wenlei.model import versions


@pytest.fixture(scope="module")
def poor(wenlei, news):
    options = "--features", 2, "--classifier", "bayes"
    wenlei("train", news / "train.parquet", "--model", news / "poor", *options)
    return news / "poor"


def promote(news, model, to, *options):
    argv = ["promote", news / "test.parquet", "--model", model, "--to", to, *options]
    return cli.main([str(each) for each in argv])


def test_a_worse_model_is_held_back_with_exit_code_3(trained, poor, news, tmp_path):
    live, record = tmp_path / "live", tmp_path / "gate.json"
    assert promote(news, poor, live, "--floor", 0.8) == 3
    assert not live.exists()
    assert promote(news, trained(), live, "--floor", 0.8) == 0
    assert promote(news, trained(), live) == 0
    [current] = versions.names(str(live))
    assert promote(news, poor, live, "--record", record) == 3
    written = json.loads(record.read_bytes())
    assert not written["gate"]["passed"]
    assert written["gate"]["candidate"] < written["gate"]["current"]
    assert written["current"]["version"] == current == package.load(live).version


def test_a_backfill_never_replaces_a_later_model(trained, poor, news, tmp_path):
    assert promote(news, poor, tmp_path, "--as-of", "2026-03-02") == 0
    assert promote(news, trained(), tmp_path, "--as-of", "2026-03-01") == 3
    assert len(package.load(tmp_path).terms) == 2


def test_each_rollback_goes_one_model_further_back(wenlei, trained, poor, news, tmp_path):
    models = [poor, trained("fuzzy-bayes"), trained()]
    for model in models:
        assert promote(news, model, tmp_path, "--max-drop", 1) == 0
    for model in models[1::-1]:
        wenlei("promote", "--to", tmp_path, "--rollback")
        assert package.load(tmp_path).terms == package.load(model).terms
    with pytest.raises(InputError, match="no earlier model"):
        wenlei("promote", "--to", tmp_path, "--rollback")


def test_a_current_model_is_never_replaced_without_evaluation(wenlei, trained, poor, tmp_path):
    assert wenlei("promote", "--model", poor, "--to", tmp_path)["gate"]["passed"]
    with pytest.raises(InputError, match="Give labelled documents"):
        wenlei("promote", "--model", trained(), "--to", tmp_path)
