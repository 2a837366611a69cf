"""The segmenter and tagger against jieba itself."""

import random
from contextlib import contextmanager
from unittest import mock

import jieba
import jieba.finalseg
import jieba.posseg
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from wenlei.segmenter.segmenter import Segmenter
from wenlei.text.dictionary import Entry

COMMON = "的了在是不也将我他为中国人大学生北京市长江桥研究命起源云盘蓝鲸小明王李"
RARE = "丄丅丆鿕鿖䷿㐀龘靐齉爩鱻麤龗灪籱兙兡瓩髎誠隊電腦𠮷"
ASCII = "abcABCTQ0159+#&._%-"
OTHER = "，。·γ５Ｇ٣ \t\r\n\u3000\x00\x1c\x85*😀"
WORDS = "北京 清华大学 中华人民共和国 研究生 长江大桥 AT&T c++ B超 4S店 γ射线 3.14% 一一".split()  # noqa: SIM905

han = st.characters(min_codepoint=0x4E00, max_codepoint=0x9FD5)
pieces = st.one_of(
    *map(st.sampled_from, (COMMON, COMMON, RARE, ASCII, OTHER, WORDS)), han, st.just("\r\n")
)
mixes = st.lists(pieces, max_size=30).map("".join)
texts = st.one_of(
    mixes,
    st.text(st.characters(exclude_categories=())),
    st.text(ASCII + "云 ", max_size=20),
    st.text(COMMON, max_size=30),
)

# So few characters that entries overlap, repeat and are each other's prefixes.
small_words = st.one_of(st.text("云盘蓝的丄ab1-%γ", min_size=1, max_size=4), st.sampled_from(WORDS))
entries = st.builds(
    Entry,
    small_words,
    st.sampled_from([None, None, None, 0, 0, 1, 3, 500, 10**6, 10**9]),
    st.sampled_from([None, "n", "x", "brand"]),
)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter()


@pytest.fixture(scope="module")
def oracle():
    """A jieba of our own, which no stale `jieba.cache` can reach."""
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    oracle = object.__new__(jieba.posseg.POSTokenizer)
    oracle.__dict__.update(jieba.posseg.dt.__dict__, tokenizer=tokenizer)
    return oracle


@contextmanager
def words_added(oracle, added):
    """Undoes its changes, since a fresh jieba for each example would take a second."""
    tokenizer = oracle.tokenizer
    touched = {word[:end] for word, _, _ in added for end in range(1, len(word) + 1)}
    tables = (tokenizer.FREQ, oracle.word_tag_tab)
    before = [{word: table[word] for word in touched if word in table} for table in tables]
    with (
        mock.patch.object(jieba.finalseg, "Force_Split_Words", set()),
        mock.patch.multiple(tokenizer, total=tokenizer.total, user_word_tag_tab={}),
    ):
        try:
            for entry in added:
                tokenizer.add_word(*entry)
            yield
        finally:
            for table, saved in zip(tables, before, strict=True):
                for word in touched:
                    table.pop(word, None)
                table.update(saved)


def tags_of(oracle, text):
    return [tuple(pair) for pair in oracle.cut(text)]


@seeded(1500)
@given(text=texts)
@example(text="a1.5%.5%%b--1.x1.2.3 \r\r\n\n\ud800")
def test_cut_equals_jieba(segmenter, oracle, text):
    assert segmenter.cut(text) == oracle.tokenizer.lcut(text)


@seeded(400)
@given(text=texts)
@example(text="a1.5%.5%%b--1.x1.2.3+#a_ \r\r\n\n\ud800")
def test_tag_equals_posseg(segmenter, oracle, text):
    assert segmenter.tag(text) == tags_of(oracle, text)


def test_built_in_words_are_cut_as_jieba_cuts_them(segmenter, oracle):
    words = [word for word, freq in oracle.tokenizer.FREQ.items() if freq]
    text = " ".join(words[::7])
    assert segmenter.cut(text) == oracle.tokenizer.lcut(text)


@seeded(120)
@given(added=st.lists(entries, min_size=1, max_size=8), fill=st.lists(small_words, max_size=12))
@example(added=[Entry("杭研", 0), Entry("杭研", 1)], fill=["来到了网易杭研大厦"])
@example(added=[Entry("ab1a"), Entry("ab1"), Entry("ba"), Entry("bab")], fill=[])
@example(added=[Entry("γ", 10**9), Entry("γ的"), Entry("的", 0, "n")], fill=["的，"])
def test_user_dictionaries_equal_jieba(oracle, added, fill):
    segmenter = Segmenter(added)
    words = [entry.word for entry in added]
    with words_added(oracle, added):
        # The total moves with every suggested frequency, so it shows errors that tokens hide.
        assert segmenter._lexicon.total == oracle.tokenizer.total
        for text in (
            "".join(words),
            "".join(fill),
            "，".join(map("".join, zip(fill, words, strict=False))),
        ):
            assert segmenter.cut(text) == oracle.tokenizer.lcut(text)
            assert segmenter.tag(text) == tags_of(oracle, text)


def test_a_large_user_dictionary_equals_jieba(oracle):
    rng = random.Random(1)
    known = [word for word, freq in oracle.tokenizer.FREQ.items() if freq > 200]
    added = [
        Entry(rng.choice(known) + rng.choice(known), rng.choice([None, None, 0, 5]))
        for _ in range(10_000)
    ]
    text = "".join(rng.choice(added).word + rng.choice(known) for _ in range(5_000))
    segmenter = Segmenter(added)
    with words_added(oracle, added):
        assert segmenter._lexicon.total == oracle.tokenizer.total
        assert segmenter.cut(text) == oracle.tokenizer.lcut(text)
