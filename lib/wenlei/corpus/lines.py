"""The lines of a text file, in bounded memory."""

import re
from collections.abc import Iterator

from wenlei.corpus.columns import Request
from wenlei.corpus.files import File
from wenlei.corpus.rows import GARBLED_SHARE
from wenlei.errors import InputError
from wenlei.text.decoding import UnknownEncoding, open_text

_SAMPLE_CHARACTERS = 1 << 20
_FENCE = re.compile(r"```[a-z]*\s*")
# The sentinel for a line that is too long to hold. No decoder gives a lone surrogate.
OVERLONG = "\ud800"


def first_lines(file: File, request: Request) -> list[str]:
    """About a megabyte of lines, from which to detect a file's layout."""
    head, size = [], 0
    for line in read_lines(file, request):
        head.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(head) >= 20:
            break
    sample = "".join(line[:10_000] for line in head[:1000])
    if sample.count("\ufffd") + sample.count("\0") > 3 + GARBLED_SHARE * len(sample):
        raise InputError(
            f"{file.shown}: this is not text in {request.settings.encoding or 'a known encoding'}. "
            "If it is text, name its encoding with --encoding."
        )
    return head


def read_lines(file: File, request: Request, newline: str = "") -> Iterator[str]:
    """Each line with its end. The fence of a table that was pasted from Markdown is left blank."""
    # Twice the limit leaves room for the other cells of a row.
    limit = 2 * request.settings.max_document_bytes + _SAMPLE_CHARACTERS
    with file.open() as stream:
        try:
            text = open_text(stream, request.settings.encoding, newline)
        except UnknownEncoding as problem:
            raise InputError(f"{file.shown}: {problem} Or give --encoding.") from None
        line = text.readline(limit).lstrip("\ufeff")
        is_fenced = _FENCE.fullmatch(line) is not None
        # DOS ends a file with Ctrl-Z.
        while line and line != "\x1a":
            if len(line) < limit:
                yield "\n" if is_fenced and _FENCE.fullmatch(line) else line
            else:
                while line and line[-1] not in "\r\n":
                    line = text.readline(limit)
                yield OVERLONG
            line = text.readline(limit)
