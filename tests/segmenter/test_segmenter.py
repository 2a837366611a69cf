import pickle
import subprocess
import sys
from itertools import pairwise

import pyarrow as pa
import pytest

from wenlei.errors import InputError
from wenlei.segmenter.segmenter import Segmenter, shared_segmenter
from wenlei.text.codepoints import texts_of
from wenlei.text.dictionary import Entry

ROWS = ["他来到了网易杭研大厦", None, "", "\r", "\né😀 3.5%", "北", "京", None, "我爱北京"]


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter()


def cut_rows(segmenter, rows):
    return [row if row is None else segmenter.cut(row) for row in rows]


def test_a_sentence_is_cut_and_tagged(segmenter):
    assert segmenter.cut("他来到了网易杭研大厦") == ["他", "来到", "了", "网易", "杭研", "大厦"]
    assert segmenter.tag("我爱北京") == [("我", "r"), ("爱", "v"), ("北京", "ns")]


@pytest.mark.parametrize(
    "strings",
    [
        pa.array(ROWS),
        pa.array(ROWS, pa.large_string()),
        pa.array(ROWS, pa.string_view()),
        pa.array(ROWS).dictionary_encode(),
        pa.array(ROWS * 3)[10:21],
        pa.chunked_array([ROWS[:2], [], ROWS[2:]], pa.string()),
        pa.chunked_array([], pa.string()),
        pa.array([], pa.string()),
        pa.array([None, None], pa.string()),
        pa.nulls(2),
    ],
    ids=lambda strings: f"{strings.type}-{len(strings)}",
)
def test_batches_equal_single_texts(segmenter, strings):
    rows = strings.to_pylist()
    cut, tagged = segmenter.cut_batch(strings), segmenter.tag_batch(strings)
    cut.validate(full=True)
    tagged.validate(full=True)
    assert cut.type == pa.list_(pa.string())
    assert tagged.type == pa.list_(pa.struct({"word": pa.string(), "tag": pa.string()}))
    assert cut.to_pylist() == cut_rows(segmenter, rows)
    assert tagged.to_pylist() == [
        row if row is None else [{"word": word, "tag": tag} for word, tag in segmenter.tag(row)]
        for row in rows
    ]


def test_a_batch_of_many_pieces_keeps_its_rows(segmenter):
    result = segmenter.cut_batch(pa.array(ROWS * 12_000))
    assert result.equals(pa.array(cut_rows(segmenter, ROWS) * 12_000))


def test_split_gives_positions_that_tile_the_texts(segmenter):
    tokens = segmenter.split(texts_of(["我爱北京", "", "北京"]))
    assert (tokens.ends.tolist(), tokens.offsets.tolist()) == ([1, 2, 4, 6], [0, 3, 3, 4])
    assert tokens.tags is None


@pytest.mark.parametrize(
    ("method", "value"),
    [("cut", None), ("tag", b"x"), ("cut_batch", ["北京"]), ("tag_batch", pa.array([1]))],
)
def test_other_types_are_refused(segmenter, method, value):
    with pytest.raises(TypeError, match="expected"):
        getattr(segmenter, method)(value)


def test_a_dictionary_reaches_only_its_own_segmenter(inputs):
    with pytest.warns(UserWarning, match="５Ｇ手机"):
        custom = Segmenter(inputs / "user-dictionary.txt")
    assert "蓝鲸云盘" in custom.cut("我在用蓝鲸云盘")
    assert "蓝鲸云盘" not in Segmenter().cut("我在用蓝鲸云盘")
    pickled = pickle.dumps(custom)
    assert len(pickled) < 500
    assert "蓝鲸云盘" in pickle.loads(pickled).cut("我在用蓝鲸云盘")


def test_segmenters_are_shared_by_content():
    first = shared_segmenter((Entry("蓝鲸云盘"),))
    assert shared_segmenter((Entry("蓝鲸云盘", None, None),)) is first
    assert shared_segmenter((Entry("蓝鲸云盘", 0),)) is not first


def test_a_user_word_with_no_tag_can_be_told_from_punctuation():
    segmenter = Segmenter([Entry("蓝鲸云盘"), Entry("北京"), Entry("誠毅队", 20, "team")])
    tags = segmenter.split_tagged(texts_of(["蓝鲸云盘，北京誠毅队"])).tags
    assert [segmenter.tag_names[tag] for tag in tags] == ["x", "x", "ns", "team"]
    assert (tags == segmenter.untagged).tolist() == [True, False, False, False]


def test_words_that_cannot_match_are_named(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("*ST星河\n约翰·史密斯 nr\n蓝鲸云盘\n", encoding="utf-8")
    with pytest.warns(UserWarning, match=r"\*ST星河, 约翰·史密斯$"):
        assert Segmenter(path).unusable == ["*ST星河", "约翰·史密斯"]


def test_a_missing_dictionary_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.txt"):
        Segmenter(tmp_path / "absent.txt")


@pytest.mark.parametrize("entry", [Entry(""), Entry("云盘", -1), Entry("云" * 201)])
def test_impossible_entries_are_refused(entry):
    with pytest.raises(InputError, match="must"):
        Segmenter([entry])


def test_one_word_repeated(segmenter):
    assert segmenter.cut("北京" * 200_000) == ["北京"] * 200_000
    assert segmenter.tag("北京" * 200_000) == [("北京", "ns")] * 200_000


def test_one_long_run_of_rare_characters(segmenter):
    """No state ever emitted these, so all paths tie, and jieba's rule picks single characters."""
    text = "丄丅丆鿕" * 50_000
    assert segmenter.cut(text) == list(text)
    ends = segmenter.split_tagged(texts_of([text])).ends.tolist()
    assert ends[-1] == len(text)
    assert all(start < end for start, end in pairwise([0, *ends]))


def test_one_long_run_of_letters(segmenter):
    assert segmenter.cut("A" * 200_000) == ["A" * 200_000]
    assert segmenter.tag("A" * 200_000) == [("A" * 200_000, "eng")]


def test_cutting_and_tagging_import_nothing_heavy(segmenter):
    program = """
import sys
from wenlei.segmenter.segmenter import Segmenter
print(len(Segmenter().cut("北京")), len(Segmenter().tag("北京")))
print({"jieba", "pandas", "pyarrow.compute", "pyspark"} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.split() == ["1", "1", "set()"], result.stderr


def test_threads_that_start_together_load_each_table_once():
    program = """
import time
from concurrent.futures import ThreadPoolExecutor
from wenlei.segmenter import jieba_data, segmenter
from wenlei.text.dictionary import Entry

def slowly(module, name):
    function = getattr(module, name)
    setattr(module, name, lambda *given: (print(name), time.sleep(0.05), function(*given))[-1])

def work(_):
    shared = segmenter.shared_segmenter((Entry("蓝鲸云盘"),))
    return shared.cut("蓝鲸云盘") + [word for word, _ in shared.tag("蓝鲸云盘")]

slowly(jieba_data, "cached_arrays")
slowly(segmenter, "with_entries")
assert list(ThreadPoolExecutor(4).map(work, range(4))) == [["蓝鲸云盘"] * 2] * 4
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["with_entries", *["cached_arrays"] * 3]
