"""The words and tags of `jieba.posseg`: dictionary words, and an HMM for what is left over."""

from typing import NamedTuple

import numpy as np

from wenlei.jit.kernels import kernel, step
from wenlei.segmenter.lexicon import ENGLISH, NUMERAL, UNKNOWN
from wenlei.segmenter.routes import (
    DIGIT,
    DOT,
    HAN,
    LETTER,
    PERCENT,
    SYMBOL,
    Graph,
    Route,
    class_of,
    end_of_singles,
    end_of_token,
    find_route,
    is_word,
    new_route,
    skip,
    starts_run,
)
from wenlei.segmenter.tag_model import TagModel
from wenlei.segmenter.tag_path import Trellis, new_trellis, search
from wenlei.segmenter.trie import BREAK, find


class Tagger(NamedTuple):
    graph: Graph
    log_total: float
    word_tags: np.ndarray  # by the trie's value; UNKNOWN for what is not in it
    model: TagModel
    state_tags: np.ndarray


class _Output(NamedTuple):
    """Where one text's tokens go."""

    origin: int
    ends: np.ndarray
    tags: np.ndarray


def for_tagging(graph: Graph) -> Graph:
    """Unlike `jieba.cut`, the tagger ends a block at `%` and `-`."""
    labels = graph.labels.copy()
    labels[[ord("%"), ord("-")]] = BREAK
    return graph._replace(labels=labels)


@kernel
def tag_texts(
    tagger: Tagger,
    codes: np.ndarray,
    offsets: np.ndarray,
    ends: np.ndarray,
    token_offsets: np.ndarray,
    tags: np.ndarray,
) -> int:
    """Fill `ends`, `token_offsets` and `tags`, and return the number of tokens."""
    route, trellis = new_route(offsets), new_trellis(codes, offsets)
    count = token_offsets[0] = 0
    for row in range(len(offsets) - 1):
        text = codes[offsets[row] : offsets[row + 1]]
        find_route(tagger.graph, tagger.log_total, text, route)
        count = _tag_route(tagger, trellis, text, route, _Output(offsets[row], ends, tags), count)
        token_offsets[row + 1] = count
    return count


@step
def _emit(output: _Output, count: int, end: int, tag: int) -> int:
    output.ends[np.uintp(count)] = output.origin + end
    output.tags[np.uintp(count)] = tag
    return count + 1


@step
def _tag_route(
    tagger: Tagger, trellis: Trellis, text: np.ndarray, route: Route, output: _Output, count: int
) -> int:
    at = run_end = 0
    while at < len(text):
        if starts_run(route, at) and at >= run_end:
            run_end = end_of_singles(route, at)
            # As in jieba, a dictionary word that the route split does not go to the HMM.
            if not is_word(tagger.graph, route, at, run_end):
                count = _tag_unknown(tagger, trellis, text, at, run_end, output, count)
                at = run_end
                continue
        end = end_of_token(text, route, at)
        tag = tagger.word_tags[find(tagger.graph.nodes, route.labels, at, end)]
        count = _emit(output, count, end, tag)
        at = end
    return count


@step
def _tag_unknown(
    tagger: Tagger,
    trellis: Trellis,
    text: np.ndarray,
    at: int,
    stop: int,
    output: _Output,
    count: int,
) -> int:
    while at < stop:
        end = skip(text, at, stop, HAN)
        if end > at:
            last = search(tagger.model, trellis, text, at, end)
            count = _emit_path(tagger, trellis, last, at, end, output, count)
        else:
            end, tag = _ascii_token(text, at, stop)
            count = _emit(output, count, end, tag)
        at = end
    return count


@step
def _ascii_token(text: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    first = class_of(text[at])
    if first & (DIGIT | DOT):
        return skip(text, at, stop, DIGIT | DOT), NUMERAL
    if first == LETTER:
        return skip(text, at, stop, LETTER | DIGIT), ENGLISH
    return skip(text, at, stop, PERCENT | SYMBOL), UNKNOWN


@step
def _emit_path(
    tagger: Tagger, trellis: Trellis, state: int, start: int, stop: int, output: _Output, count: int
) -> int:
    """Emit the words of the best path, backwards. The last word may lack an end state."""
    first = count
    for at in range(stop - 1, start - 1, -1):
        if at == stop - 1 or tagger.model.closes_word[state]:
            count = _emit(output, count, at + 1, tagger.state_tags[state])
        state = trellis.sources[at - start, state]
    for index in range((count - first) // 2):
        left, right = first + index, count - 1 - index
        output.ends[left], output.ends[right] = output.ends[right], output.ends[left]
        output.tags[left], output.tags[right] = output.tags[right], output.tags[left]
    return count
