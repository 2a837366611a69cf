import tomllib

import jieba
import jieba.posseg
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import normalized_mutual_info_score

from corpora import planted_texts, write_rows
from wenlei.settings import SCORES, SELECTORS


def test_a_user_dictionary_holds_on_every_worker_and_for_one_run(wenlei, inputs, tmp_path):
    text = "蓝鲸云盘上线了"
    (tmp_path / "in").mkdir()
    for part in range(8):
        write_rows(tmp_path / "in" / f"{part}.parquet", [{"text": text}] * 3)
    segment = "segment", tmp_path / "in", "--output", tmp_path / "o"
    wenlei(*segment, "--user-dict", inputs / "user-dictionary.txt")
    assert pq.read_table(tmp_path / "o")["tokens"].to_pylist() == [["蓝鲸云盘", "上线", "了"]] * 24
    wenlei(*segment)
    assert pq.read_table(tmp_path / "o")["tokens"].to_pylist() == [jieba.lcut(text)] * 24
    assert "蓝鲸云盘" not in jieba.lcut(text)


def test_the_udf_on_eight_partitions(spark, tmp_path):
    from wenlei.ml import Segmenter

    (tmp_path / "words.txt").write_text("蓝鲸云盘", "utf-8")
    texts = spark.range(0, 16, 1, 8).selectExpr("'蓝鲸云盘' as text")
    for words, expected in [(tmp_path / "words.txt", ["蓝鲸云盘"]), (None, jieba.lcut("蓝鲸云盘"))]:
        rows = Segmenter(raw=True, userDict=words).transform(texts).collect()
        assert [row.tokens for row in rows] == [expected] * 16


def test_entries_that_can_never_match_are_listed(wenlei, news, tmp_path):
    (tmp_path / "words.txt").write_text("*ST星河\n约翰·史密斯 3 nr\n云盘\n", "utf-8")
    options = "--output", tmp_path / "o", "--user-dict", tmp_path / "words.txt"
    [warning] = wenlei("segment", news / "test.parquet", *options)["warnings"]
    assert warning.endswith("*ST星河, 约翰·史密斯")


def test_segment_with_tags(wenlei, tmp_path):
    text = "我们 使用ＡＢＣ和電腦\n编写程序"
    rows = [{"id": 1, "title": "标题", "text": text, "label": "甲"}, {"id": 2, "text": None}]
    segment = (
        "segment",
        write_rows(tmp_path / "in.parquet", rows),
        "--output",
        tmp_path / "o",
        "--pos",
    )
    wenlei(*segment)
    first, second = pq.read_table(tmp_path / "o").sort_by("id").to_pylist()
    pairs = [tuple(pair) for pair in jieba.posseg.cut(text)]
    assert list(zip(first["tokens"], first["tags"], strict=True)) == pairs
    assert (first["title_tokens"], first["label"], second["tokens"]) == (["标题"], "甲", None)
    wenlei(*segment, "--pos-tags", "v*")
    verbs = pq.read_table(tmp_path / "o").sort_by("id")["tokens"][0].as_py()
    assert verbs == [word for word, tag in pairs if tag[0] == "v"] != []


def test_select_writes_every_term_with_every_score(wenlei, spark, news, tmp_path):
    output = tmp_path / "o"
    record = wenlei(
        "select", news / "train.parquet", "--output", output, "--features", 50, "--selector", "ig"
    )
    rows = pq.read_table(output).sort_by("rank").to_pylist()
    assert {name.replace("-", "_") for name in SCORES} < set(rows[0])
    assert [row["rank"] for row in rows] == list(range(1, record["selection"]["vocabulary"] + 1))
    assert rows == sorted(rows, key=lambda row: (-row["ig"], row["term"]))
    assert [row["selected"] for row in rows] == [True] * 50 + [False] * (len(rows) - 50)
    assert all(sum(n for _, n in row["class_counts"]) == row["doc_freq"] for row in rows)
    assert "的" not in [row["term"] for row in rows]
    assert spark.read.parquet(str(output)).count() == len(rows)


def test_keywords_of_web_pages_by_hus_method(wenlei, tmp_path):
    page = "<html><title>芯片</title><nav>首页</nav><script>var a</script>"
    page += "<p>我们很快地发布公告和电池，电池</p></html>"
    rows = [{"id": 1, "text": page}, {"id": 2, "text": ""}]
    rows += [{"id": n, "text": "发布公告"} for n in range(3, 9)]
    options = "--output", tmp_path / "o", "--pos", "--core-terms", 3
    wenlei("keywords", write_rows(tmp_path / "in.parquet", rows), *options)
    found = pq.read_table(tmp_path / "o").sort_by("id").to_pylist()
    assert found[0]["keywords"] == ["电池", "芯片", "发布公告"]
    assert found[0]["weights"] == sorted(found[0]["weights"], reverse=True)
    assert (len(found), found[1]["keywords"]) == (8, [])


@pytest.mark.parametrize("topics", [3, 6, 10])
def test_cluster_recovers_planted_topics(wenlei, tmp_path, topics):
    labels, texts = zip(*planted_texts(topics), strict=True)
    rows = [{"id": f"{at:04}", "text": text} for at, text in enumerate(texts)]
    record = wenlei(
        "cluster", write_rows(tmp_path / "in.parquet", rows), "--output", tmp_path / "o"
    )
    found = pq.read_table(tmp_path / "o").sort_by("id").to_pydict()
    assert (record["clustering"]["k"], record["clustering"]["outcome"]) == (topics, "converged")
    assert normalized_mutual_info_score(labels, found["topic"]) > 0.97
    assert all(sum(shares) == pytest.approx(1, abs=1e-4) for shares in found["memberships"])
    assert sum(topic["documents"] for topic in record["topics"]) == len(texts)
    assert all(each["xin_q"] > 0 for each in record["clustering"]["candidates"])


def test_cluster_reports_a_collapse(wenlei, tmp_path):
    source = write_rows(tmp_path / "in.parquet", planted_texts(4))
    record = wenlei("cluster", source, "--output", tmp_path / "o", "--k", 4, "--fuzzifier", 2)
    assert record["clustering"]["outcome"] == "collapsed"
    assert "collapsed" in record["warnings"][0]


def test_compare_writes_a_winner_that_train_reproduces(wenlei, news, tmp_path):
    source, output = news / "train.parquet", tmp_path / "o"
    record = wenlei("compare", source, "--output", output, "--sizes", "10,300")
    rows = pq.read_table(output).to_pylist()
    assert {(r["selector"], r["features"]) for r in rows} == {
        (s, n) for s in SELECTORS for n in (10, 300)
    }
    assert rows[0]["accuracy"] == max(row["accuracy"] for row in rows) > rows[-1]["accuracy"]
    assert (output / "_accuracy.svg").read_text("utf-8").count("hybrid")
    assert (
        tomllib.loads((output / "_best.toml").read_text("utf-8"))["selector"] == rows[0]["selector"]
    )
    again = wenlei("train", source, "--model", tmp_path / "m", "--config", output / "_best.toml")
    assert again["metrics"]["accuracy"] == record["comparison"][0]["accuracy"]


def test_compare_on_folds_judges_each_document_once(wenlei, news, tmp_path):
    grid = "--selectors", "chi2", "--sizes", 300, "--classifiers", "bayes,linear", "--try-pos"
    record = wenlei(
        "compare", news / "train.parquet", "--output", tmp_path / "o", "--folds", 2, *grid
    )
    found = {(row["classifier"], row["pos"], row["documents"]) for row in record["comparison"]}
    assert found == {(name, pos, 144) for name in ("bayes", "linear") for pos in (False, True)}
