"""Folders, globs and archives."""

import io
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from wenlei.corpus.plan import plan
from wenlei.corpus.settings import InputSettings
from wenlei.errors import InputError

CLASSES = ["财经 快讯", "C++", "100%纯棉", "_其他", "a=b", "x[1]"]
TRADITIONAL = "中央銀行於上週五再度宣佈調降利率，市場認為這對股市是一個好消息。"
ROWS = "股市上涨\t甲\n球队获胜\t乙\n油价下跌\t甲\n"


@pytest.fixture
def corpus(write, tmp_path):
    for name in CLASSES:
        write(f"corpus/{name}/_1.txt", f"关于{name}的文章")
    return tmp_path / "corpus"


def labels_of(rows):
    return sorted(row["label"] for row in rows)


def test_class_folders_give_exactly_their_names(read, corpus):
    rows = read(corpus)
    assert labels_of(rows) == sorted(CLASSES)
    assert "corpus/x[1]/_1.txt" in {row["source"] for row in rows}


@pytest.mark.parametrize("pattern", ["*", "*/*.txt", "**/*.txt", ".."])
def test_globs_and_wrapping_folders(read, corpus, pattern):
    assert labels_of(read(corpus / pattern)) == sorted(CLASSES)


def test_class_folders_as_the_shell_lists_them(read, corpus):
    assert labels_of(read(*corpus.iterdir(), corpus / "C++")) == sorted(CLASSES)


def test_linked_class_folders_are_followed_but_not_in_a_ring(read, corpus, write):
    (corpus / "体育").symlink_to(write("elsewhere/1.txt", "球队获胜").parent)
    (corpus / "C++" / "ring").symlink_to(corpus)
    assert labels_of(read(corpus)) == sorted([*CLASSES, "体育"])


def test_among_many_files_a_broken_link_costs_one_row(read, corpus, write):
    texts = {f"corpus/C++/{number}.txt": f"第{number}篇文章" for number in range(600)}
    for name, text in texts.items():
        write(name, text)
    (corpus / "C++" / "300a.txt").symlink_to("gone.txt")
    rows = {row["source"]: row for row in read(corpus)}
    assert rows.pop("corpus/C++/300a.txt")["reason"] == "unreadable file"
    assert {name: rows[name]["text"] for name in texts} == texts
    assert len(rows) == len(texts) + len(CLASSES)


def test_system_files_are_not_documents(read, corpus, write):
    for name in [".DS_Store", "C++/Thumbs.db", "C++/~$1.docx", "__MACOSX/C++/1.txt", "README.md"]:
        write(f"corpus/{name}", b"\0\1")
    write("corpus/C++/empty.txt", "")
    write("corpus/C++/photo.jpg", b"\xff\xd8")
    write("corpus/stray.txt", "没有类别")
    odd = {r["source"]: (r["label"], r["text"], r["reason"]) for r in read(corpus)}
    assert {source: row for source, row in odd.items() if "_1" not in source} == {
        "corpus/C++/empty.txt": ("C++", "", None),
        "corpus/C++/photo.jpg": (None, None, "not a text file"),
        "corpus/stray.txt": (None, "没有类别", None),
    }


def test_each_file_has_its_own_encoding(pairs, write, tmp_path):
    encodings = ["cp950", "gb18030", "utf-16", "utf-8", "utf-8-sig"]
    for encoding in encodings:
        write(f"corpus/{encoding}/1.txt", TRADITIONAL, encoding)
    assert pairs(tmp_path / "corpus") == [(encoding, TRADITIONAL) for encoding in encodings]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_folders_unpacked_with_gbk_names(read, write, tmp_path):
    for name in ("体育", "财经"):
        write("corpus/" + os.fsdecode(name.encode("gbk")) + "/1.txt", "正文")
    assert labels_of(read(tmp_path / "corpus")) == ["体育", "财经"]


def test_one_folder_of_documents_has_no_labels(pairs, corpus):
    assert pairs(corpus / "C++", labels="optional") == [(None, "关于C++的文章")]
    with pytest.raises(InputError, match="two or more class folders"):
        pairs(corpus / "C++")


def test_train_and_test_folders_are_not_classes(read, write, tmp_path):
    for name in ("train/甲", "train/乙", "test/甲"):
        write(f"corpus/{name}/1.txt", "正文")
    with pytest.raises(InputError, match="test, train look like parts of a corpus"):
        read(tmp_path / "corpus")


def test_notes_beside_tables_are_skipped_and_named(read, write, tmp_path):
    for name in ("train.txt", "test.txt", "_rejected/part.tsv"):
        write(f"corpus/{name}", ROWS)
    for name in ("class.txt", "LICENSE", "_SUCCESS"):
        write(f"corpus/{name}", "甲\n乙\n")
    assert len(read(tmp_path / "corpus")) == 6
    with plan([str(tmp_path / "corpus")], InputSettings(), labels="required") as made:
        assert [Path(path).name for path in made.skipped] == ["LICENSE", "class.txt"]


def test_files_of_one_name_get_different_ids(read, write):
    rows = read(write("a/rows.tsv", ROWS), write("b/rows.tsv", ROWS))
    assert [row["source"] for row in rows[::3]] == ["a/rows.tsv:1", "b/rows.tsv:1"]


def test_missing_and_empty_inputs(read, tmp_path):
    for name, cause in [("gone", "does not exist"), ("*.csv", "No file"), ("", "holds no files")]:
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def tarred(path, members, encoding="utf-8"):
    with tarfile.open(path, "w:gz", encoding=encoding, format=tarfile.GNU_FORMAT) as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


MEMBERS = {"语料/体育/1.txt": "球队获胜", "语料/财经/1.txt": "股市上涨", "__MACOSX/._1.txt": ""}
MEMBER_PAIRS = [("体育", "球队获胜"), ("财经", "股市上涨")]


def test_archives_of_class_folders(pairs, tmp_path):
    assert pairs(zipped(tmp_path / "a.zip", MEMBERS)) == MEMBER_PAIRS
    assert pairs(tarred(tmp_path / "a.tar.gz", MEMBERS)) == MEMBER_PAIRS
    assert pairs(tarred(tmp_path / "gbk.tgz", MEMBERS, "gbk")) == MEMBER_PAIRS


def test_a_zip_from_chinese_windows(pairs, tmp_path):
    path = zipped(tmp_path / "a.zip", {"AAAA/1.txt": "球队获胜", "BBBB/1.txt": "股市上涨"})
    packed = path.read_bytes().replace(b"AAAA", "体育".encode("gbk"))
    path.write_bytes(packed.replace(b"BBBB", "财经".encode("gbk")))
    assert pairs(path) == MEMBER_PAIRS


def test_a_table_in_an_archive(read, tmp_path):
    rows = read(zipped(tmp_path / "a.zip", {"data/rows.tsv": ROWS, "data/README": "说明"}))
    assert [row["source"] for row in rows] == [f"a.zip/data/rows.tsv:{n}" for n in (1, 2, 3)]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("wenlei.corpus.plan.scratch_folder", lambda: tmp_path / "scratch")
    return tmp_path / "scratch"


@pytest.mark.parametrize(("pack", "name"), [(zipped, "a.zip"), (tarred, "a.tgz")])
def test_member_names_never_become_paths(pairs, tmp_path, scratch, pack, name):
    members = {"../../../体育/1.txt": "球队获胜", "../../财经/1.txt": "股市上涨"}
    assert pairs(pack(tmp_path / name, members)) == MEMBER_PAIRS
    assert sorted(path.name for path in tmp_path.rglob("*")) == [name, scratch.name]


@pytest.mark.parametrize(("pack", "name"), [(zipped, "a.zip"), (tarred, "a.tgz")])
def test_archives_beyond_the_limit_are_refused(read, tmp_path, scratch, pack, name):
    with pytest.raises(InputError, match="--max-unpacked-gb"):
        read(pack(tmp_path / name, {"甲/1.txt": "0" * 200_000}), max_unpacked_gb=0.0001)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(("pack", "name"), [(zipped, "a.zip"), (tarred, "a.tgz")])
def test_a_cut_off_archive_is_refused(read, tmp_path, pack, name):
    path = pack(tmp_path / name, {f"{n % 2}/{n}.txt": str(7**n) for n in range(300)})
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read(path)


def test_planning_needs_no_spark_and_no_utf8_locale(corpus):
    script = """if True:
        import sys, pyarrow.parquet as pq
        from wenlei.corpus.plan import plan
        from wenlei.corpus.settings import InputSettings
        with plan(sys.argv[1:], InputSettings(), labels="required") as made:
            labels = pq.ParquetFile(made.parts[0].path).read()["label"].to_pylist()
        print(ascii([sorted(labels), "pyspark" in sys.modules]))
    """
    locale = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", script, corpus]
    printed = subprocess.check_output(command, env=os.environ | locale, text=True)
    assert printed.strip() == ascii([sorted(CLASSES), False])
