from itertools import pairwise

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from wenlei.text.codepoints import decode, encode

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def strings_of(texts):
    bounds = pairwise(texts.offsets)
    return ["".join(map(chr, texts.codes[start:stop])) for start, stop in bounds]


@seeded
@given(st.lists(st.none() | st.text()), st.integers(0, 9), st.booleans())
def test_decode_equals_python_and_encode_undoes_it(rows, skipped, large):
    strings = pa.array(rows, pa.large_string() if large else pa.string())
    texts = decode(pa.chunked_array([strings[skipped:], strings]))
    expected = [row or "" for row in rows[skipped:] + rows]
    assert strings_of(texts) == expected
    assert encode(texts.codes, texts.offsets[1:].astype(np.int32)).to_pylist() == expected
    assert texts.codes.flags.writeable


awkward_bytes = st.sampled_from(b"a\x80\x90\xa0\xbf\xc0\xc3\xe0\xe4\xed\xf0\xf4\xff")


@seeded
@given(st.lists(st.lists(awkward_bytes).map(bytes)))
def test_each_invalid_byte_is_replaced_within_its_own_row(rows):
    escaped = [row.decode(errors="surrogateescape") for row in rows]
    replacements = dict.fromkeys(range(0xDC80, 0xDD00), 0xFFFD)
    texts = decode(pa.array(rows, pa.binary()).view(pa.string()))
    assert strings_of(texts) == [row.translate(replacements) for row in escaped]


def test_bytes_behind_a_null_are_not_text():
    buffers = [b"\x02", np.array([0, 2, 4], np.int32), b"abcd"]
    strings = pa.Array.from_buffers(pa.string(), 2, list(map(pa.py_buffer, buffers)))
    assert strings_of(decode(strings)) == ["", "cd"]
