import csv
import gzip
import io
import lzma

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wenlei.errors import InputError


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def test_quoted_line_breaks_doubled_quotes_and_a_final_backslash(read, inputs):
    rows = read(inputs / "clean.csv")
    assert len(rows) == 12
    assert {row["label"] for row in rows} == {"体育", "财经", "科技"}
    assert rows[1]["text"] == '教练说："防守赢得比赛。"\n前锋本场打进两球。'
    assert rows[3]["text"].endswith("D:\\")
    assert [row["source"] for row in rows[:3]] == ["clean.csv:2", "clean.csv:3", "clean.csv:5"]


@pytest.mark.parametrize(
    "name",
    [
        "excel-bom.csv",
        "excel-gb18030.csv",
        "excel-unicode.txt",
        "semicolons-title-row.csv",
        "lines.jsonl",
    ],
)
def test_saved_forms_read_like_the_clean_file(pairs, inputs, clean, name):
    assert [(label, text.replace("\r\n", "\n")) for label, text in pairs(inputs / name)] == clean


def test_an_open_quote_swallows_no_rows(pairs, inputs):
    rows = pairs(inputs / "open-quote.tsv")
    assert [label for label, _ in rows] == ["体育", "体育", "财经", "财经"]
    assert rows[0][1] == '"不服输的球队逆转取胜'


def test_labels_stay_text(pairs, inputs):
    labels = {label for label, _ in pairs(inputs / "labels-stay-text.csv")}
    assert labels == {"01", "1", "1.0", "NA", "null", "10"}


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("order", [1, -1])
def test_no_header_with_the_label_first_or_last(pairs, write, clean, delimiter, order):
    content = as_csv([row[::order] for row in clean], delimiter=delimiter)
    assert pairs(write("rows.txt", content)) == clean


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_quoted_line_break_in_a_middle_column(pairs, write, clean, delimiter):
    rows = [("label", "text", "note"), *((*row, "ok") for row in clean)]
    assert pairs(write("rows.csv", as_csv(rows, delimiter=delimiter))) == clean


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text('球赛,;"\t\n\\ a', max_size=12).map("股{}市".format), min_size=1))
def test_whatever_a_csv_writer_writes_is_read_back(pairs, write, texts):
    rows = [(str(at % 2), text) for at, text in enumerate(texts)]
    assert pairs(write("rows.csv", as_csv([("label", "text"), *rows]))) == rows


@pytest.mark.parametrize(
    "content",
    [
        "sep=,\nlabel,text\n甲,股市上涨\n乙,球队获胜\n",
        "导出时间,2024-01-01\n,\nlabel,text,\n甲,股市上涨,\n,,\n   \n乙,球队获胜,\n\n\x1a",
        "label,text\n甲,股市上涨\n\ufefflabel,text\n乙,球队获胜",
        "label,text\r甲,股市上涨\r乙,球队获胜\r",
        '```csv\nlabel, text\n甲, "股市上涨"\n乙, 球队获胜\n```\n',
        "label\ttext\n1\t甲\t股市上涨\n2\t乙\t球队获胜\n",
        "LABEL,问题描述\n甲,股市上涨\n乙,球队获胜\n",
        "类别,内容\nlabel,text\n甲,股市上涨\n乙,球队获胜\n",
        "类别,标题\n甲,股市上涨\n乙,球队获胜\n",
    ],
)
def test_untidy_files(pairs, write, content):
    assert pairs(write("rows.csv", content)) == [("甲", "股市上涨"), ("乙", "球队获胜")]


def test_stray_quotes_and_commas_stay_in_the_text(pairs, write):
    texts = ['"不服输的球队', "好吃,量大", '"神车"降价', "股市上涨"]
    content = "label,text\n" + "".join(f"甲,{text}\n" for text in texts)
    assert [text for _, text in pairs(write("rows.csv", content))] == texts


def test_rows_of_the_wrong_shape_are_kept_with_a_reason(read, write):
    rows = read(write("rows.csv", "text,label\n股市上涨,甲\n好吃,量大,乙\n球队获胜,乙\n"))
    assert [row["reason"] for row in rows] == [None, "malformed row", None]
    assert (rows[1]["source"], rows[1]["text"]) == ("rows.csv:3", "好吃,量大,乙")


def test_a_line_too_long_to_hold_costs_one_row(read, write):
    content = "label,text\n甲,股市上涨\n乙," + "a" * 3_000_000 + "\n乙,球队获胜\n"
    rows = read(write("rows.csv", content), max_document_mb=0.01)
    assert [row["reason"] for row in rows] == [None, "too long", None]
    assert rows[2]["source"] == "rows.csv:4"


def test_a_class_named_like_a_column_is_no_header(pairs, write):
    rows = [("评论", "股市上涨"), ("体育", "球队获胜"), ("评论", "油价下跌"), ("体育", "门将扑救")]
    assert pairs(write("rows.tsv", as_csv(rows, delimiter="\t"))) == rows


def test_unknown_names_are_not_taken_for_data(pairs, write, clean):
    path = write("rows.csv", as_csv([("部门", "问题"), *clean]))
    with pytest.raises(InputError, match=r"rows\.csv.*may be a header.*--text-column"):
        pairs(path)
    assert pairs(path, text_column="问题", label_column="部门") == clean
    assert pairs(path, header="yes", text_column="2", label_column="1") == clean
    assert pairs(path, header="no") == [("部门", "问题"), *clean]


def test_plain_lines_keep_their_commas_and_quotes(pairs, write):
    lines = ["好吃,量大", '"太慢了,差评', "还行,一般", "内容", "很快,很热"]
    path = write("lines.txt", "\n".join(lines) + "\n\n")
    assert pairs(path, labels="optional") == [(None, line) for line in lines]


def test_unquoted_commas_with_no_header(pairs, write):
    texts = ["好吃", "太慢,差评", "还行,一般", "很快,很热,很香", "难吃"]
    rows = [(str(at % 2), text) for at, text in enumerate(texts)]
    assert pairs(write("rows.csv", "\n".join(map(",".join, rows)))) == rows
    assert [t for _, t in pairs(write("a.csv", "\n".join(texts)), labels="optional")] == texts


def test_ids_are_not_taken_for_labels(pairs, write):
    with pytest.raises(InputError, match="--label-column"):
        pairs(write("rows.tsv", "".join(f"{n}\t第{n}条评论\n" for n in range(60))))


def test_an_empty_text_in_a_one_column_file_is_a_row(pairs, write):
    path = write("rows.csv", 'text\n好吃\n""\n\n太慢\n')
    assert [text for _, text in pairs(path, labels="optional")] == ["好吃", "", "太慢"]


@pytest.mark.parametrize(
    ("name", "pack"), [("a.csv.gz", gzip), ("a.xz", lzma), ("misnamed.csv", gzip)]
)
def test_compressed_files(pairs, write, inputs, clean, name, pack):
    assert pairs(write(name, pack.compress((inputs / "clean.csv").read_bytes()))) == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_files_that_are_streamed(pairs, write, clean, encoding):
    rows = clean * 3000
    assert pairs(write("rows.csv", as_csv([("label", "text"), *rows]), encoding)) == rows


def test_id_title_and_kept_columns(read, write):
    path = write("rows.csv", "编号,标题,正文,类别,Day\n007,快讯,股市上涨,财经,周一\n")
    [row] = read(path, keep=["day"])
    assert [row[name] for name in ("id", "title", "kept0")] == ["007", "快讯", "周一"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("label,text\n甲,好\n", {"text_column": "body"}, "no column 'body'.*are: label, text"),
        ("text,day\n好,周一\n", {}, "--label-column.*text, day"),
        ("label,a,b\n甲,好,坏\n", {}, "--text-column"),
        ("label,text,text\n甲,好,坏\n", {}, "several columns are named 'text'"),
        ("label,text\n甲,好\n", {"keep": ["day"]}, "no column 'day' to keep"),
        ("label,text\n", {}, "no rows"),
        ("", {}, "no rows"),
        ("", {"header": "yes"}, "no rows"),
        ("股市上涨\n球队获胜\n", {}, "no labels"),
        ("甲,股市上涨了很多\n".encode("gbk"), {"encoding": "utf-8"}, "--encoding"),
        (b"%PDF-1.7", {}, "does not read this format"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(read, write, content, options, message):
    with pytest.raises(InputError, match=r"rows\.csv.*" + message):
        read(write("rows.csv", content), **options)
