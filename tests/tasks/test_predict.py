import csv
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wenlei as package
from corpora import sample_articles, write_rows
from wenlei.errors import InputError

SPORT = "客队在最后一分钟投进三分球，逆转晋级决赛"


@pytest.mark.parametrize("classifier", ["auto", "fuzzy-bayes"])
def test_spark_and_load_give_the_same_answers(wenlei, trained, news, tmp_path, classifier):
    model, options = trained(classifier), ("--top-k", 2, "--explain")
    wenlei("predict", news / "test.parquet", "--model", model, "--output", tmp_path / "o", *options)
    written = {row.pop("id"): row for row in pq.read_table(tmp_path / "o").to_pylist()}
    test, loaded = pq.read_table(news / "test.parquet").to_pydict(), package.load(model)
    assert [written[id].pop("label") for id in test["id"]] == test["label"]
    answers = loaded.answers(test["text"], test["title"], top_k=2, explain=True)
    assert [written[id] for id in test["id"]] == answers
    predictions = loaded.predict(test["text"], test["title"])
    assert predictions == [row["prediction"] for row in answers]
    assert np.mean(np.array(predictions) == test["label"]) > 0.9
    shares = loaded.predict_proba(test["text"], test["title"])
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    best = [[loaded.classes[at] for at in np.argsort(-row)[:2]] for row in shares]
    assert best == [[each["label"] for each in row["top"]] for row in answers]


@pytest.mark.parametrize("texts", [[None, "", " ", "😀", "2024", "qzxj", SPORT], [None, None]])
def test_one_row_out_for_each_row_in(wenlei, trained, tmp_path, texts):
    pq.write_table(pa.table({"text": pa.array(texts, pa.string())}), tmp_path / "in.parquet")
    model = trained("fuzzy-bayes")
    record = wenlei(
        "predict", tmp_path / "in.parquet", "--model", model, "--output", tmp_path / "o"
    )
    rows = pq.read_table(tmp_path / "o").sort_by("id").to_pydict()
    assert list(rows) == ["id", "prediction", "confidence", "reason"]
    assert rows["reason"] == (["no words"] * 5 + ["no known term", None])[: len(texts)]
    assert (
        rows["prediction"]
        == ([None] * 6 + ["体育"])[: len(texts)]
        == package.load(model).predict(texts)
    )
    assert record["rows"]["used"] == len(texts)


def test_a_rejected_row_is_answered_with_its_reason(wenlei, trained, tmp_path):
    source = write_rows(tmp_path / "in.parquet", [{"text": SPORT}, {"text": SPORT * 100}])
    limits = "--max-document-mb", 0.001, "--max-rejected", 0.5
    record = wenlei("predict", source, "--model", trained(), "--output", tmp_path / "o", *limits)
    rows = pq.read_table(tmp_path / "o").sort_by("id").to_pydict()
    assert (rows["prediction"], rows["reason"]) == (["体育", None], [None, "too long"])
    assert record["rows"]["rejected"] == pq.read_table(tmp_path / "o/_rejected").num_rows == 1


def test_kept_columns_come_through_in_a_csv_for_excel(wenlei, trained, tmp_path):
    source = write_rows(
        tmp_path / "in.parquet", [{"正文": "=1+1" + SPORT, "a.b": 7, "reason": "x"}]
    )
    options = "--keep", "正文,a.b,reason", "--output-format", "csv", "--top-k", 1
    wenlei("predict", source, "--model", trained(), "--output", tmp_path / "o", *options)
    [row] = csv.DictReader((tmp_path / "o/predictions.csv").read_text("utf-8-sig").splitlines())
    assert (row["prediction"], row["正文"], row["a.b"]) == ("体育", "'=1+1" + SPORT, "7")
    assert (row["reason"], row["keep_reason"]) == ("", "x")


def test_the_run_record_shows_drift(wenlei, trained, tmp_path):
    source = write_rows(tmp_path / "in.parquet", [{"text": "球队 比赛 冠军 qzxj"}] * 4)
    drift = wenlei("predict", source, "--model", trained(), "--output", tmp_path / "o")["drift"]
    assert drift["unknown_term_rate"] == 0.25
    assert 0 < drift["training_unknown_term_rate"] < 0.5
    assert drift["label_mix"]["体育"] == pytest.approx({"predicted": 1, "training": 1 / 6})
    assert drift["label_shift"] == pytest.approx(5 / 6)


def test_abstention_under_a_threshold_or_for_a_precision(trained):
    model, texts = package.load(trained()), [SPORT, "今天"]
    assert model.predict(texts, min_confidence=0.9) == ["体育", None]
    assert model.answers(texts, min_confidence=0.9)[1]["reason"] == "low confidence"
    curve = [
        {"threshold": threshold, "answers": answers, "precision": precision}
        for threshold, answers, precision in [(0.2, 500, 0.8), (0.9, 100, 0.97), (0.99, 2, 1)]
    ]
    vars(model.model)["calibration"] = model.model.calibration._replace(precision_curve=curve)
    assert None not in model.predict(texts, target_precision=0.8)
    assert model.predict(texts, target_precision=0.95) == ["体育", None]
    with pytest.raises(InputError, match=r"out of this model's reach.*0\.970"):
        model.predict(texts, target_precision=0.99)


def test_explain_names_the_deciding_terms_and_the_sub_topic(trained):
    found = package.load(trained("fuzzy-bayes")).explain("今天的决赛")
    assert (found["prediction"], found["terms"][0]["term"]) == ("体育", "决赛")
    assert found["sub_topic"] in (0, 1)
    assert package.load(trained()).explain(SPORT)["sub_topic"] is None


def test_load_refuses_what_is_not_a_list_of_texts(trained):
    model = package.load(trained())
    assert model.predict([]) == []
    assert model.predict(pa.chunked_array([[SPORT], [None]])) == model.predict(
        [SPORT, float("nan")]
    )
    with pytest.raises(TypeError, match="list of strings"):
        model.predict(SPORT)
    with pytest.raises(TypeError, match="must hold strings"):
        model.predict(pa.array([1, 2]))
    with pytest.raises(InputError, match="1 texts but 2 titles"):
        model.predict([SPORT], ["a", "b"])


def test_load_and_texts_on_stdin_need_neither_spark_nor_pandas(trained):
    program = f"""
import sys, wenlei, wenlei.cli
print(wenlei.load(sys.argv[1]).predict([{SPORT!r}])[0], "pandas" in sys.modules)
wenlei.cli.main(["predict", "--model", sys.argv[1]])
print("pyspark" in sys.modules)
"""
    texts = f"{SPORT}\r\n\r\n央行下调利率\r\n".encode("gb18030")
    out = subprocess.check_output([sys.executable, "-c", program, trained()], input=texts).decode()
    firsts = [line.split("\t")[0] for line in out.splitlines()]
    assert firsts == ["体育 False", "体育", "(no words)", "财经", "False"]


def test_an_unseen_class_counts_as_errors_and_is_named(wenlei, trained, tmp_path):
    seen = sample_articles()[1:4]
    rows = [*seen, {"id": "new", "label": "天气", "title": None, "text": SPORT}]
    source, output = write_rows(tmp_path / "in.parquet", rows), tmp_path / "o"
    record = wenlei("evaluate", source, "--model", trained(), "--output", output)
    metrics = json.loads((output / "metrics.json").read_bytes())
    assert metrics == record["metrics"]
    assert (metrics["accuracy"], metrics["unseen_classes"]) == (0.75, ["天气"])
    assert record["overlap"] == {"documents": 3, "share": 0.75, "estimated": False}
    assert SPORT in (output / "report.html").read_text("utf-8")
