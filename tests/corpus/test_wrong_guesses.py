"""Valid files that resemble another kind are read as what they are."""

import json
import zipfile

import opencc
import pandas as pd
import pytest

from corpora import sample_articles
from wenlei.errors import InputError

ROWS = [(("体育", "财经")[at % 2], f"今天的比赛 非常精彩第{at}场球队获胜") for at in range(20)]


def lines(rows, delimiter):
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("name", ["000000_0", "export.csv"])
def test_hive_text_whose_last_column_is_mostly_null(pairs, write, name):
    rows = [(*row, "北京" if at == 2 else "\\N") for at, row in enumerate(ROWS)]
    assert pairs(write(name, lines(rows, "\x01"))) == ROWS


def test_a_databases_null_is_no_class(pairs, write):
    path = write("a.tsv", lines([*ROWS, ("\\N", "没有标签")], "\t"))
    assert pairs(path) == [*ROWS, (None, "没有标签")]


def test_a_row_that_ends_like_column_names_is_no_header(pairs, write):
    rows = [*ROWS[:2], ("其他类型", "与描述不符的内容"), *ROWS[2:]]
    assert pairs(write("a.tsv", lines(rows, "\t"))) == rows


def test_a_reply_is_not_taken_for_the_text(read, write):
    with pytest.raises(InputError, match="--text-column"):
        read(write("a.csv", "label,投诉问题,回复内容\n甲,路灯不亮,已转办\n"))


def test_a_one_hot_column_is_not_taken_for_the_label(read, write):
    with pytest.raises(InputError, match="one-hot"):
        read(write("a.csv", "text,物流,其他类型\n没到,1,0\n好评,0,1\n"))


@pytest.mark.parametrize("name", ["202603_1.txt", "part-00000", "part-00000.csv"])
def test_a_name_does_not_change_how_quotes_are_read(pairs, tmp_path, name):
    rows = [*ROWS, ("体育", "路径, \\\\server\n第二行")]
    pd.DataFrame(rows, columns=["label", "text"]).to_csv(tmp_path / name, index=False)
    assert pairs(tmp_path / name) == rows


@pytest.mark.parametrize("header", [True, False])
def test_a_pasted_table_does_not_choose_the_delimiter(pairs, tmp_path, header):
    rows = [(label, f"{text}\nid\t类别\t内容" + "\n1\t甲\t好" * 5) for label, text in ROWS]
    frame = pd.DataFrame(rows, columns=["label", "text"])
    frame.to_csv(tmp_path / "a.csv", index=False, header=header)
    assert pairs(tmp_path / "a.csv") == rows


def test_a_numbered_list_in_a_tsv_with_no_header_is_no_rows(pairs, tmp_path):
    rows = [(str(at % 3 + 1), text) for at, (_, text) in enumerate(ROWS)]
    rows[4:6] = ("1", "如下：\n1\t太难吃\n2\t很慢"), ("2", "表格：\nlabel,text\n1,好")
    pd.DataFrame(rows).to_csv(tmp_path / "a.tsv", sep="\t", header=False, index=False)
    assert pairs(tmp_path / "a.tsv") == rows


@pytest.mark.parametrize("index", [True, False])
def test_the_numbers_that_pandas_heads_columns_with_are_no_row(pairs, tmp_path, index):
    rows = [(str(at % 2), text) for at, (_, text) in enumerate(ROWS)]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=index)
    assert pairs(tmp_path / "a.csv") == rows


def test_rows_that_open_with_a_sign_or_a_tag_are_rows(pairs, write):
    replies = [(label, f"@某人 {text}") for label, text in ROWS]
    assert pairs(write("a.csv", lines(replies, ","))) == replies
    marked = [(label, f"<e1>球队</e1>{text}") for label, text in ROWS]
    assert pairs(write("a.txt", lines((row[::-1] for row in marked), "\t"))) == marked


def test_a_zip_file_is_no_workbook_for_what_its_rows_hold(pairs, tmp_path):
    rows = [*ROWS * 10, ("财经", "尺码有 l/xl/xxl")]
    with zipfile.ZipFile(tmp_path / "export.dat", "w") as archive:
        archive.writestr("a.tsv", lines(rows, "\t"))
    assert pairs(tmp_path / "export.dat") == rows


def test_a_tab_in_every_text_does_not_choose_the_delimiter(pairs, write):
    rows = [(label, f"问题\t{text}") for label, text in ROWS]
    assert pairs(write("a.csv", lines(rows, ","))) == rows


@pytest.mark.parametrize("delimiter", ["||", ",|", "|$", "\t|\t", "_!_"])
def test_a_long_delimiter_is_never_split_in_the_middle(pairs, write, delimiter):
    rows = [(str(at), str(at % 2), f"{text},很好", "客服", "") for at, (_, text) in enumerate(ROWS)]
    path = write("a.txt", lines(rows, delimiter))
    with pytest.raises(InputError, match="give --delimiter"):
        pairs(path, label_column="2")
    assert pairs(path, label_column="2", delimiter=delimiter) == [row[1:3] for row in rows]


@pytest.mark.parametrize(("title", "order"), [("新闻数据导出\t", -1), ("评论内容", 1)])
def test_a_title_that_is_padded_or_named_like_a_column(pairs, write, title, order):
    path = write("a.tsv", f"{title}\n" + lines((row[::order] for row in ROWS), "\t"))
    assert pairs(path, labels="optional") == ROWS


def test_a_text_that_is_a_column_name_is_no_header(pairs, write):
    rows = [ROWS[0], ("财经", "评论"), *ROWS[2:]]
    assert pairs(write("a.tsv", lines(rows, "\t"))) == rows


@pytest.mark.parametrize("name", ["测试文本", "Test_A", "dev"])
def test_a_split_under_a_longer_name_is_no_class(read, write, tmp_path, name):
    for folder in ("体育", "财经", name):
        write(f"c/{folder}/1.txt", "正文")
    with pytest.raises(InputError, match=f"folder {name} looks like a split"):
        read(tmp_path / "c")


def test_masked_names_under_a_header_are_no_delimiter(pairs, write):
    rows = [("name", "phone", "label", "text"), *(("张**", "***0009", *row) for row in ROWS)]
    assert pairs(write("a.csv", lines(rows, ","))) == ROWS


def test_a_space_parts_only_the_label_from_the_text(pairs, write):
    assert pairs(write("a.txt", lines(ROWS, " ")), delimiter=" ") == ROWS
    backwards = write("b.txt", lines((row[::-1] for row in ROWS), " "))
    assert pairs(backwards, delimiter=" ", label_column="2") == ROWS


@pytest.mark.parametrize("form", ["{n}\t__label__{0}\t{1}", "{n}\t{1}\t__label__{0}"])
def test_fasttexts_prefix_in_a_table(pairs, write, form):
    content = "\n".join(form.format(*row, n=at) for at, row in enumerate(ROWS))
    assert pairs(write("a.tsv", content)) == ROWS


def test_one_record_with_a_likelier_key_takes_no_texts_away(read, write):
    records = [{"content": "股市上涨"}] * 50 + [{"content": "球队获胜", "text": "备注"}]
    with pytest.raises(InputError, match="'content' where line 51 has 'text'"):
        read(write("a.jsonl", "\n".join(map(json.dumps, records))), labels="optional")


@pytest.mark.parametrize(
    ("headers", "encoding"),
    [
        ("Content-Type: text/plain; charset=gb2312\nContent-Transfer-Encoding: base64", "gbk"),
        ('Content-Type: multipart/alternative; boundary="x"', "gbk"),
        ("Content-Type: text/plain; charset=iso-8859-1", "gbk"),
        ("Content-Type: text/plain; charset=gb2312", "utf-8"),
        ("Date: Mon, 2 Mar 2026 09:00:00 +0800", "utf-8-sig"),
    ],
)
def test_mail_whose_headers_are_wrong(read, write, headers, encoding):
    [row] = read(
        write("a.eml", f"Subject: 比赛\n{headers}\n\n{ROWS[0][1]}", encoding), labels="optional"
    )
    assert (row["title"], row["text"]) == ("比赛", ROWS[0][1])


def test_mailboxes_in_a_folder_are_refused(read, write):
    message = "From a@example.com Mon Mar  2 09:00:00 2026\nFrom: a\nSubject: b\n\n好\n\n"
    with pytest.raises(InputError, match="mbox"):
        read(write("c/inbox", message * 3).parent, labels="optional")


@pytest.mark.parametrize(
    "content",
    [
        '<?xml version="1.0"?>\n<docs>\n<doc><body>好</body></doc>\n</docs>',
        '<doc id="1">\n' + "很长的一段\n" * 9000 + "</doc>",
        "<文档>\n<正文>好</正文>\n</文档>",
        "<table>\n<row>好</row>\n</table>",
    ],
    ids=["body", "long", "chinese", "table"],
)
def test_xml_of_any_shape_is_refused(read, write, content):
    with pytest.raises(InputError, match="is XML"):
        read(write("a.dat", content), labels="optional")


def test_texts_and_labels_in_two_files_are_no_classes(read, write, tmp_path):
    write("c/train_x.txt", "好球\n涨了\n")
    write("c/train_y.txt", "体育\n财经\n")
    with pytest.raises(InputError, match="two or more class folders"):
        read(tmp_path / "c")


@pytest.mark.parametrize("form", ["c/{}/data{}.txt", "c/{}_{}.txt"])
def test_lines_take_their_class_from_a_folder_or_a_numbered_file(pairs, write, tmp_path, form):
    for at, (label, text) in enumerate(ROWS):
        write(form.format(label, at), text)
    assert sorted(pairs(tmp_path / "c", input_format="lines")) == sorted(ROWS)


@pytest.mark.parametrize("every", [2, 5])
def test_a_folder_with_both_encodings_garbles_nothing(read, write, tmp_path, every):
    traditional, texts = opencc.OpenCC("s2tw").convert, {}
    for at, article in enumerate(sample_articles()):
        text, encoding = article["text"][:12], "gbk" if at % every else "cp950"
        data = (text if at % every else traditional(text)).encode(encoding, "ignore")
        texts[write(f"c/{at}.txt", data).name] = data.decode(encoding)
    used = [row for row in read(tmp_path / "c", labels="optional") if row["reason"] is None]
    assert [x["text"] for x in used] == [texts[x["source"].rpartition("/")[2]] for x in used]
    assert len(used) > len(texts) / 2
