"""Bytes to text. Detection, decoding and the second try are all resiliparse's."""

import codecs
import io
import re
from typing import BinaryIO, TextIO

from wenlei.errors import InputError

# Files labelled with the older names hold characters that only their supersets have.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
# The detector's answers that can hold Chinese. On a few bytes it also names Greek or Thai pages.
_CHINESE = {"GB18030": "gb18030", "BIG5": "cp950", "UTF-16": "utf-16", "UTF-32": "utf-32"}
_SAMPLE_BYTES = 1 << 20
# The detector is slow on GB18030, and sure of it after 256 bytes that are not ASCII.
_ENOUGH = re.compile(rb"(?:[\x00-\x7f]*+[\x80-\xff]){256}")


def to_text(data: bytes, encoding: str | None = None) -> str:
    """The text of a file, without its BOM. Undecodable bytes become U+FFFD."""
    from resiliparse.parse.encoding import bytes_to_str

    enough = _ENOUGH.match(data)
    codec = _codec(enough[0] if enough else data, encoding)
    # GB18030 accepts nearly all Big5, so it is no second try for a damaged Big5 file.
    others = () if encoding else ("gb18030",) if codec == "utf-8" else ("utf-8",)
    text = bytes_to_str(data, codec, errors="replace", fallback_encodings=others)
    return text.removeprefix("\ufeff")


def open_text(stream: BinaryIO, encoding: str | None = None) -> TextIO:
    """The text of a file of any size. Line ends, and a large file's BOM, are left in it."""
    head = stream.read(_SAMPLE_BYTES)
    if len(head) < _SAMPLE_BYTES:
        return io.StringIO(to_text(head, encoding), newline="")
    stream.seek(0)
    codec = _codec(head, encoding)
    marks = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    if codec in ("utf-16", "utf-32") and not head.startswith(marks):
        raise InputError(
            f"A file in {codec} has no byte order mark. Give --encoding {codec}-le or {codec}-be."
        )
    return io.TextIOWrapper(stream, codec, errors="replace", newline="")


def codec_named(encoding: str) -> str:
    """Python's codec for what a user gave as `--encoding`."""
    try:
        "".encode(encoding)  # Also refuses codecs that are not for text, such as base64.
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            f"--encoding must be an encoding such as utf-8, gb18030 or big5, not {encoding!r}."
        ) from None
    return _SUPERSETS.get(name, name)


def _codec(data: bytes, encoding: str | None) -> str:
    from resiliparse.parse.encoding import detect_encoding

    if encoding:
        return codec_named(encoding)
    return _CHINESE.get((detect_encoding(data, html5_compatible=False) or "").upper(), "utf-8")
