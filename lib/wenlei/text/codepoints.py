"""Strings to flat arrays of code points, and back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wenlei.jit.kernels import kernel, step

_REPLACEMENT = 0xFFFD
_LAST_CODE = 0x10FFFF


class Texts(NamedTuple):
    """Text `i` is `codes[offsets[i]:offsets[i + 1]]`."""

    codes: np.ndarray  # uint32[characters]
    offsets: np.ndarray  # int64[texts + 1]


def codes_of(text: str) -> np.ndarray:
    """The code points of one Python string, lone surrogates included."""
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)


def texts_of(strings: Sequence[str]) -> Texts:
    """The code points of Python strings."""
    return Texts(codes_of("".join(strings)), np.cumsum([0, *map(len, strings)], dtype=np.int64))


def strings_of(texts: Texts) -> pa.Array:
    """The texts as Arrow strings."""
    return encode(texts.codes, texts.offsets[1:].astype(np.int32))


def string_array(strings: Sequence[str]) -> pa.Array:
    """Like `pa.array`, which refuses lone surrogates and takes 0.12 s to import pandas."""
    return strings_of(texts_of(strings))


def decode(strings: pa.Array | pa.ChunkedArray) -> Texts:
    """The code points of Arrow strings. Null is empty, and each invalid byte is U+FFFD."""
    return Texts(*_decode(*utf8_of(strings)))


def utf8_of(strings: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of Arrow strings, and the strings' offsets into them. Null is empty."""
    if strings.type not in (pa.string(), pa.large_string()):
        if strings.type not in (pa.null(), pa.string_view()) and not _is_categorical(strings.type):
            raise TypeError(f"expected an Arrow array of strings, not of {strings.type}")
        strings = strings.cast(pa.large_string())
    if strings.null_count == len(strings):
        return np.frombuffer(b"", np.uint8), np.zeros(len(strings) + 1, np.int64)
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.cast(pa.large_string()).combine_chunks()
    if strings.null_count:  # Arrow allows a null to have bytes behind it.
        strings = strings.fill_null("")
    _, offsets, values = strings.buffers()
    width = np.dtype(np.int32 if strings.type == pa.string() else np.int64)
    bounds = np.frombuffer(offsets, width, len(strings) + 1, strings.offset * width.itemsize)
    data = np.frombuffer(values or b"", np.uint8)
    data.flags.writeable = False  # Numba would otherwise compile for writable buffers as well.
    return data, bounds.astype(np.int64)


def _is_categorical(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) and kind.value_type in (pa.string(), pa.large_string())


def encode(codes: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The strings `codes[:ends[0]]`, `codes[ends[0]:ends[1]]` and so on, as an Arrow array."""
    data = np.empty(4 * len(codes), np.uint8)
    offsets = np.zeros(len(ends) + 1, np.int32)
    _encode(codes, ends, data, np.empty(len(codes) + 1, np.int32), offsets)
    return pa.StringArray.from_buffers(
        len(ends), pa.py_buffer(offsets), pa.py_buffer(data[: offsets[-1]])
    )


@kernel
def _decode(data: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes = np.empty(bounds[-1] - bounds[0], np.uint32)
    offsets = np.zeros(len(bounds), np.int64)
    count = 0
    for row in range(len(bounds) - 1):
        at, stop = bounds[row], bounds[row + 1]
        while at < stop:
            code, width = _read_character(data, at, stop)
            codes[np.uintp(count)] = code
            count += 1
            at += width
        offsets[row + 1] = count
    return codes[:count], offsets


@step
def _read_character(data: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    lead = _byte(data, at)
    if lead & 0xF0 == 0xE0 and at + 2 < stop:
        code = (lead & 0x0F) << 12 | _payload(data, at + 1) << 6 | _payload(data, at + 2)
        if code >= 0x800 and code & 0xF800 != 0xD800:
            return code, 3
    elif lead < 0x80:
        return lead, 1
    elif lead & 0xE0 == 0xC0 and at + 1 < stop:
        code = (lead & 0x1F) << 6 | _payload(data, at + 1)
        if code >= 0x80:
            return code, 2
    elif lead & 0xF8 == 0xF0 and at + 3 < stop:
        code = (lead & 0x07) << 18 | _payload(data, at + 1) << 12
        code |= _payload(data, at + 2) << 6 | _payload(data, at + 3)
        if 0x10000 <= code <= _LAST_CODE:
            return code, 4
    return _REPLACEMENT, 1


@step
def _byte(data: np.ndarray, at: int) -> int:
    return np.int64(data[np.uintp(at)])  # type: ignore[return-value]


@step
def _payload(data: np.ndarray, at: int) -> int:
    """The six bits of a continuation byte, or -1, which makes the whole code negative."""
    bits = _byte(data, at) ^ 0x80
    return bits if bits < 0x40 else -1


@kernel
def _encode(
    codes: np.ndarray, ends: np.ndarray, data: np.ndarray, starts: np.ndarray, offsets: np.ndarray
) -> None:
    at = 0
    for index in range(len(codes)):
        starts[index] = at
        at += _write_character(codes[index], data, at)
    starts[len(codes)] = at
    for index in range(len(ends)):
        offsets[index + 1] = starts[np.uintp(ends[index])]


@step
def _write_character(code: int, data: np.ndarray, at: int) -> int:
    if 0x800 <= code < 0x10000:
        return _write_sequence(code, 0xE0, 3, data, at)
    if code < 0x80:
        return _write_sequence(code, 0x00, 1, data, at)
    if code < 0x800:
        return _write_sequence(code, 0xC0, 2, data, at)
    return _write_sequence(code, 0xF0, 4, data, at)


@step
def _write_sequence(code: int, lead: int, width: int, data: np.ndarray, at: int) -> int:
    data[np.uintp(at)] = lead | code >> 6 * (width - 1)
    for index in range(1, width):
        data[np.uintp(at + index)] = 0x80 | code >> 6 * (width - 1 - index) & 0x3F
    return width
