"""Bytes to text, with resiliparse to detect the encoding and to try fallback encodings."""

import codecs
import io
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import BinaryIO, TextIO

from wenlei.errors import InputError

# Files labelled with the older names hold characters that only their supersets have.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
# The detector's answers that can hold Chinese. On a few bytes it also guesses Greek or Thai.
_CHINESE = {"GB18030": "gb18030", "BIG5": "cp950", "UTF-16": "utf-16", "UTF-32": "utf-32"}
_SAMPLE_BYTES = 1 << 20
_TWO_BYTE_CODECS = ("gb18030", "cp950")
_MAX_SAMPLES = 200
_ASCII = bytes(range(128))
# The detector is slow on GB18030, and sure of it after 256 bytes that are not ASCII.
_ENOUGH = re.compile(rb"(?:[\x00-\x7f]*+[\x80-\xff]){256}")


class UnknownEncoding(InputError):
    """The bytes could be either GB18030 or Big5."""


def to_text(
    data: bytes, encoding: str | None = None, usual: Callable[[], str | None] = lambda: None
) -> str:
    """The text of a file, without its BOM. Undecodable bytes become U+FFFD.

    `usual` gives the `shared_codec` of the file's neighbours, which settles a file that is too
    short to tell by itself. With none, such a file raises `UnknownEncoding`.
    """
    from resiliparse.parse.encoding import bytes_to_str

    enough = _ENOUGH.match(data)
    codec = _codec(enough[0] if enough else data, encoding)
    if not (encoding or enough or data.isascii()) and codec in ("utf-8", "gb18030"):
        codec = _codec_of_few_bytes(data, codec, usual)
    # GB18030 accepts nearly all Big5, so it is not a fallback for a damaged Big5 file.
    others = () if encoding else ("gb18030",) if codec == "utf-8" else ("utf-8",)
    text = bytes_to_str(data, codec, errors="replace", fallback_encodings=others)
    return text.removeprefix("\ufeff")


def shared_codec(samples: Iterable[bytes]) -> str | None:
    """GB18030 or Big5, judged by all those `samples` together that are not UTF-8.

    None if they are too few to tell, or if a tenth of them are clearly in the other one.
    """
    others = [x for x in islice(samples, _MAX_SAMPLES) if not (_decodes(x, "utf-8") or b"\0" in x)]
    codec = _codec(b"\n".join(each[:200] for each in others), None)
    verdicts = [each for x in others if (each := _codec(x[:200], None)) in _TWO_BYTE_CODECS]
    is_mixed = sum(each != codec for each in verdicts) > max(len(verdicts) / 10, 1)
    return codec if codec in _TWO_BYTE_CODECS and not is_mixed else None


def open_text(stream: BinaryIO, encoding: str | None = None, newline: str = "") -> TextIO:
    """The text of a file of any size. Line ends, and a large file's BOM, are left in it."""
    sample = head = stream.read(_SAMPLE_BYTES)
    if len(head) < _SAMPLE_BYTES:
        return io.StringIO(to_text(head, encoding), newline=newline)
    while sample.isascii() and not encoding and (more := stream.read(_SAMPLE_BYTES)):
        sample = more if more.isascii() else more.lstrip(_ASCII) + stream.read(_SAMPLE_BYTES)
    stream.seek(0)
    codec = _codec(sample, encoding)
    marks = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    if codec in ("utf-16", "utf-32") and not head.startswith(marks):
        raise InputError(
            f"A file in {codec} has no byte order mark. Give --encoding {codec}-le or {codec}-be."
        )
    return io.TextIOWrapper(stream, codec, errors="replace", newline=newline)


def codec_named(encoding: str) -> str:
    """Python's codec for what a user gave as `--encoding`."""
    try:
        "".encode(encoding)  # Also refuses codecs that are not for text, such as base64.
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding must be an encoding such as utf-8, gb18030 or big5, not {encoding!r}."
        ) from None
    return _SUPERSETS.get(name, name)


def _codec(data: bytes, encoding: str | None) -> str:
    from resiliparse.parse.encoding import detect_encoding

    if encoding:
        return codec_named(encoding)
    return _CHINESE.get((detect_encoding(data, html5_compatible=False) or "").upper(), "utf-8")


def _codec_of_few_bytes(data: bytes, guess: str, usual: Callable[[], str | None]) -> str:
    """The codec of a text so short that the detector's `guess` is unreliable."""
    if _decodes(data, "utf-8"):
        # Some GBK, such as 学习, is also UTF-8 for letters that no Chinese text consists of.
        is_odd = max(data) < 0xE0 and not re.search(b"[A-Za-z]", data)
        return (is_odd and usual()) or "utf-8"
    if (shared := usual()) and guess in ("utf-8", shared) and _decodes(data, shared):
        return shared
    is_doubted = shared == "cp950" or (guess == "utf-8" and not _decodes(data, "gb2312"))
    if is_doubted and _decodes(data, "cp950"):
        raise UnknownEncoding("the text is too short to tell GB18030 from Big5. Save it as UTF-8.")
    return guess


def _decodes(data: bytes, codec: str) -> bool:
    """Whether `data` is text in this codec, apart from a last character that is cut off."""
    try:
        return bool(codecs.getincrementaldecoder(codec)().decode(data)) or not data
    except UnicodeDecodeError:
        return False
