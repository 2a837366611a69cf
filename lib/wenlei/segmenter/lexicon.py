"""jieba's dictionary as flat tables, with a user's entries added as jieba would add them."""

import math
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wenlei.jit.cache import Arrays
from wenlei.jit.kernels import kernel, step
from wenlei.jit.once import locked_cache
from wenlei.segmenter import jieba_data
from wenlei.segmenter.routes import (
    DIGIT,
    LETTER,
    Graph,
    Route,
    class_of,
    end_of_token,
    find_route,
    new_route,
)
from wenlei.segmenter.trie import BREAK, FIRST_LABEL, find, set_value, slot_of, value_of, with_words
from wenlei.text.codepoints import Texts, codes_of, texts_of
from wenlei.text.dictionary import FIRST_HAN, LAST_HAN, SYMBOLS, Entry

# A trie node's value is a record: an index into the tables of frequencies and tags. Built-in words
# with the same frequency and tag share a record, which keeps the tables small enough for the
# processor's cache. Each user entry has its own.
_ABSENT, _PREFIX, _FIRST_RECORD = 0, 1, 2

# Indexes of the tags that the tagger gives by rule. UNTAGGED marks a user's word with no tag.
UNKNOWN, UNTAGGED, NUMERAL, ENGLISH = range(4)
_RULE_TAGS = ("x", "x", "m", "eng")

_CODE_POINTS = 0x110000
_NOT_GIVEN = -1


class Lexicon(NamedTuple):
    graph: Graph
    alphabet: np.ndarray  # the code point of each label, from FIRST_LABEL on
    freqs: np.ndarray  # by record, as are the next two
    tags: np.ndarray
    forced: np.ndarray  # words of frequency 0, which the HMM may not join; empty if there are none
    tag_names: tuple[str, ...]
    total: int


@locked_cache
def built_in() -> Lexicon:
    tables = jieba_data.cached_tables("lexicon", _build_tables)
    return Lexicon(
        Graph(tables["labels"], tables["nodes"], tables["log_freqs"]),
        tables["alphabet"],
        tables["freqs"],
        tables["tags"],
        np.zeros(0, np.bool_),
        tuple(tables["tag_names"].tolist()),
        int(tables["total"][0]),
    )


def indexed_tags(known: Sequence[str], wanted: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """`known` extended by the new tags in `wanted`, and the index in it of each wanted tag."""
    names = (*known, *sorted(set(wanted) - set(known)))
    index = {name: at for at, name in reversed(list(enumerate(names)))}
    return names, np.array([index[name] for name in wanted], np.uint16)


def _build_tables() -> Arrays:
    words, word_freqs, word_tags = jieba_data.read_dictionary()
    tag_names, tags = indexed_tags(_RULE_TAGS, word_tags)
    texts = texts_of(words)
    pairs, records = np.unique(np.array(word_freqs, np.int64) << 16 | tags, return_inverse=True)
    pairs = np.concatenate([np.zeros(_FIRST_RECORD, np.int64), pairs])

    in_blocks = _block_characters(texts, word_freqs)
    labels = np.full(LAST_HAN + 2, BREAK, np.uint16)
    labels[in_blocks] = np.arange(len(in_blocks)) + FIRST_LABEL
    alphabet, spelling, nodes = _add_paths(in_blocks, np.zeros(1, np.int64), texts, len(pairs))
    _set_records(nodes, spelling, texts.offsets, records + _FIRST_RECORD)
    return {
        "labels": labels,
        "nodes": nodes,
        "log_freqs": np.array([math.log(n) if n else -np.inf for n in (pairs >> 16).tolist()]),
        "alphabet": alphabet,
        "freqs": pairs >> 16,
        "tags": pairs.astype(np.uint16),
        "tag_names": np.array(tag_names),
        "total": np.array([sum(word_freqs)]),
    }


def _block_characters(words: Texts, freqs: list[int]) -> np.ndarray:
    """The characters that words can hold, commonest first, so that hot nodes lie together."""
    ascii_codes = codes_of(string.ascii_letters + string.digits + SYMBOLS)
    codes = np.concatenate([ascii_codes, np.arange(FIRST_HAN, LAST_HAN + 1, dtype=np.uint32)])
    uses = np.bincount(words.codes, np.repeat(freqs, np.diff(words.offsets)), LAST_HAN + 1)
    return codes[np.argsort(-uses[codes], kind="stable")]


def _add_paths(
    alphabet: np.ndarray, nodes: np.ndarray, words: Texts, record_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add `words` to the trie. Returns the new alphabet, the words' labels and the new trie.

    Words that can never match go in too, since they bear on suggested frequencies.
    """
    alphabet = np.concatenate([alphabet, np.setdiff1d(words.codes, alphabet)])
    labels = np.zeros(_CODE_POINTS, np.int32)
    labels[alphabet] = np.arange(len(alphabet)) + FIRST_LABEL
    spelling = labels[words.codes]
    label_count = len(alphabet) + FIRST_LABEL
    return alphabet, spelling, with_words(nodes, spelling, words.offsets, label_count, record_count)


def with_entries(entries: Sequence[Entry]) -> Lexicon:
    """The built-in dictionary after `jieba.add_word` of each entry in turn."""
    base = built_in()
    if not entries:
        return base
    words = texts_of([entry.word for entry in entries])
    record_count = len(base.freqs) + len(entries)
    alphabet, spelling, nodes = _add_paths(base.alphabet, base.graph.nodes, words, record_count)
    graph = Graph(base.graph.labels, nodes, np.resize(base.graph.log_freqs, record_count))
    given = [_NOT_GIVEN if entry.freq is None else entry.freq for entry in entries]
    freqs = np.concatenate([base.freqs, np.array(given, np.int64)])
    tag_names, given_tags = indexed_tags(base.tag_names, [entry.tag or "x" for entry in entries])
    given_tags[[not entry.tag for entry in entries]] = UNTAGGED
    tags = np.concatenate([base.tags, given_tags])
    forced = np.zeros(record_count, np.bool_)
    total = _add_entries(graph, freqs, tags, forced, base.total, words, spelling)
    return Lexicon(
        graph, alphabet, freqs, tags, forced if forced.any() else forced[:0], tag_names, total
    )


@kernel
def _set_records(
    nodes: np.ndarray, spelling: np.ndarray, offsets: np.ndarray, records: np.ndarray
) -> None:
    for word in range(len(records)):
        _set_record(nodes, spelling, offsets[word], offsets[word + 1], records[word])


@step
def _set_record(
    nodes: np.ndarray, spelling: np.ndarray, start: int, stop: int, record: int
) -> None:
    slot = 0
    for at in range(start, stop):
        slot = slot_of(nodes[slot], spelling[at])
        if at == stop - 1 or value_of(nodes[slot]) == _ABSENT:
            set_value(nodes, slot, record if at == stop - 1 else _PREFIX)


@kernel
def _add_entries(
    graph: Graph,
    freqs: np.ndarray,
    tags: np.ndarray,
    forced: np.ndarray,
    total: int,
    words: Texts,
    spelling: np.ndarray,
) -> int:
    """Add the user's entries in order, since each affects the next. Returns the new total."""
    route = new_route(words.offsets)
    count = len(words.offsets) - 1
    for index in range(count):
        record = len(freqs) - count + index
        start, stop = words.offsets[index], words.offsets[index + 1]
        if freqs[record] == _NOT_GIVEN:
            word, labels = words.codes[start:stop], spelling[start:stop]
            freqs[record] = _suggested_freq(graph, freqs, total, word, labels, route)
        earlier = find(graph.nodes, spelling, start, stop)
        if tags[record] == UNTAGGED and earlier >= _FIRST_RECORD:
            tags[record] = tags[earlier]
        forced[record] = forced[earlier] or freqs[record] == 0
        graph.log_freqs[record] = math.log(freqs[record]) if freqs[record] else -np.inf
        _set_record(graph.nodes, spelling, start, stop, record)
        total += freqs[record]
    return total


@step
def _suggested_freq(
    graph: Graph, freqs: np.ndarray, total: int, word: np.ndarray, labels: np.ndarray, route: Route
) -> int:
    """`jieba.suggest_freq`: just enough for the word to outscore its pieces, without the HMM."""
    find_route(graph, math.log(total), word, route)
    probability, at = 1.0, 0
    while at < len(word):
        end = _end_of_piece(word, route, at)
        probability *= _freq_of(find(graph.nodes, labels, at, end), freqs) / total
        at = end
    present = _freq_of(find(graph.nodes, labels, 0, len(word)), freqs)
    return max(int(probability * total) + 1, present)


@step
def _freq_of(record: int, freqs: np.ndarray) -> int:
    return 1 if record == _ABSENT else freqs[record]


@step
def _end_of_piece(word: np.ndarray, route: Route, at: int) -> int:
    end = at
    while route.lengths[end] == 1 and class_of(word[end]) & (LETTER | DIGIT):
        end += 1
    return max(end, end_of_token(word, route, at))
