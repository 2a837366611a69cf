"""Files that are one document each."""

from collections.abc import Iterator, Sequence

from wenlei.corpus.columns import Columns, Request
from wenlei.corpus.files import File
from wenlei.corpus.rows import Cells, Reason, Table, Unusable
from wenlei.errors import InputError
from wenlei.text.decoding import to_text

_FIRST_READ = 1 << 16
_AT_ONCE = 256


def read_documents(labelled: Sequence[tuple[str | None, File]], request: Request) -> Table:
    """The files' texts, with the labels that their folders give them."""
    if request.keep:
        raise InputError(
            f"{labelled[0][1].shown}: a document file has no column {request.keep[0]!r} to keep."
        )
    roles = {"text": 1} | ({"label": 0} if any(label for label, _ in labelled) else {})
    return Table(Columns(("folder name", "file contents"), roles), _rows(labelled, request))


def _rows(
    labelled: Sequence[tuple[str | None, File]], request: Request
) -> Iterator[tuple[str, Cells | Unusable]]:
    for start in range(0, len(labelled), _AT_ONCE):
        batch = labelled[start : start + _AT_ONCE]
        for _, file in batch:
            file.will_read(_FIRST_READ)
        for label, file in batch:
            text = _text(file, request)
            yield file.name, text if isinstance(text, Unusable) else (label, text)


def _text(file: File, request: Request) -> str | Unusable:
    if file.format not in ("text", "documents"):
        return Unusable(Reason.NOT_TEXT)
    # UTF-16 may take twice the bytes of UTF-8, in which the limit is applied later.
    limit = 2 * request.settings.max_document_bytes
    try:
        with file.open() as stream:
            # Asking for the limit at once would allocate that much for every small file.
            data = stream.read(_FIRST_READ)
            if len(data) == _FIRST_READ:
                data += stream.read(limit)
    except (OSError, InputError):
        return Unusable(Reason.UNREADABLE)
    if len(data) > limit:
        return Unusable(Reason.TOO_LONG)
    return to_text(data, request.settings.encoding)
