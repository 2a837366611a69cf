"""CSV, TSV and plain lines."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from wenlei.corpus import columns, grids
from wenlei.corpus.columns import Request
from wenlei.corpus.files import File
from wenlei.corpus.grids import Grid, GridRow
from wenlei.corpus.rows import GARBLED_SHARE, Reason, Table, Unusable
from wenlei.errors import InputError
from wenlei.text.decoding import open_text

_DELIMITERS = "\t,;|"
# The delimiter of the widely copied Toutiao headlines, which have no quoting.
_TOUTIAO = "_!_"
_TOUTIAO_ROW = re.compile(r"\d+_!_\d+(_!_((?!_!_).)*){3}", re.DOTALL)
_SAMPLE_CHARACTERS = 1 << 20
_REMEMBERED_LINES = 5000
_MAX_LABEL_LENGTH = 30
_FENCE = re.compile(r"```[a-z]*\s*")
# Stands in for a line that is too long to hold. No decoder gives a lone surrogate.
OVERLONG = "\ud800"


def read_delimited(file: File, request: Request) -> Table | None:
    """A table whose delimiter is found from its first rows; with none, a document per line."""
    limit = request.settings.max_document_bytes
    head, lines = peek_lines(file, request)
    if _is_toutiao(head, file.format, request):
        # Id, class number, class name, headline and keywords, which may be the longer.
        settings = request.settings.defaulting(id_column="1", label_column="3", text_column="4")
        request = replace(request, settings=settings.but(header="no"))
        split = _line_rows(lines, lambda line: line.split(_TOUTIAO))
        return grids.read_grid(split, request, file.shown, file.name, _TOUTIAO)
    delimiter = _find_delimiter(head, file.format, request)
    if delimiter is None:
        rows = _line_rows(lines, lambda line: [line])
        request = replace(request, settings=request.settings.but(header="no"))
        return grids.read_grid(rows, request, file.shown, file.name)
    records = _records(lines, delimiter, limit)
    # A program that quotes some cells would have quoted a text with a delimiter in it.
    typed = not any(line.startswith('"') or f'{delimiter}"' in line for line in head)
    return grids.read_grid(records, request, file.shown, file.name, delimiter, typed)


def peek_lines(file: File, request: Request) -> tuple[list[str], Iterator[str]]:
    """The first lines of a text file, and all its lines."""
    lines = _lines(file, request)
    head, size = [], 0
    for line in lines:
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
    return head, chain(head, lines)


def is_filler(line: str) -> bool:
    """Whether a line is blank, or the fence around a table that was pasted from Markdown."""
    return not line.strip() or _FENCE.fullmatch(line) is not None


def _is_toutiao(head: list[str], format: str, request: Request) -> bool:
    rows = [_TOUTIAO_ROW.fullmatch(line) is not None for line in head if line.strip()]
    unnamed = format != "lines" and request.settings.input_format is None
    return unnamed and 2 * sum(rows) > len(rows) and rows[0]


def _line_rows(lines: Iterable[str], split: Callable[[str], list[str]]) -> Iterator[GridRow]:
    for number, line in enumerate(lines, 1):
        if line is OVERLONG:
            yield number, Unusable(Reason.TOO_LONG)
        elif not is_filler(line):
            yield number, split(line.rstrip("\r\n"))


def _lines(file: File, request: Request) -> Iterator[str]:
    # Twice the limit leaves room for the other cells of a row.
    limit = 2 * request.settings.max_document_bytes + _SAMPLE_CHARACTERS
    with file.open() as stream, open_text(stream, request.settings.encoding) as text:
        while line := text.readline(limit):
            if len(line) < limit:
                # Files joined end to end have BOMs inside, and DOS ends a file with Ctrl-Z.
                yield line.lstrip("\ufeff\x1a")
                continue
            while line and line[-1] not in "\r\n":
                line = text.readline(limit)
            yield OVERLONG


def _find_delimiter(head: list[str], format: str, request: Request) -> str | None:
    if format == "lines":
        return None
    limit = request.settings.max_document_bytes
    delimiters = "\t" if request.settings.input_format == "tsv" else _DELIMITERS
    samples = {each: _sample(head, each, limit) for each in delimiters}
    headers = {
        each: grid[at]
        for each, grid in samples.items()
        if (at := grids.find_header(grid, request)) is not None
        # Among plain lines, one that says 内容 is a document, unless it is the first.
        and (at == 0 or len(grid[at]) > 1 or format != "text")
    }
    for each in sorted(headers, key=lambda each: -len(columns.named_roles(headers[each], request))):
        if len(headers[each]) > 1:
            return each
    for each, grid in samples.items():
        if each not in headers and _is_table(grid, each, format, request):
            return each
    if format == "text" and not headers:
        return None
    return "\t" if format == "tsv" else ","


def _is_table(grid: Grid, delimiter: str, format: str, request: Request) -> bool:
    """Whether rows with no header are split by a delimiter, not just by their punctuation."""
    split = [row for row in grid if len(row) > 1]
    if not split or len(split) < 0.6 * len(grid):
        return False
    expected = request.needs_labels or request.given("text") is not None
    if delimiter == "\t" or (expected and format != "text"):
        return True
    # Many reviews open with the same few words and a comma, which then look like labels.
    if format == "text" and not (expected or request.given("label") or request.keep):
        return False
    return len(split) >= 0.9 * len(grid) and bool(grids.label_like(split, grids.usual_width(split)))


def _sample(head: list[str], delimiter: str, limit: int) -> Grid:
    rows = (cells for _, cells in _records(iter(head), delimiter, limit))
    filled = (row for row in rows if not isinstance(row, Unusable) and any(map(str.strip, row)))
    return list(islice(filled, grids.SAMPLE_ROWS))


class _Feed:
    """Lines for the CSV parser, which can be given again when a quote turns out to be text."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines
        self.again: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self.again.popleft() if self.again else next(self.lines)
        self.taken.append(line)
        return line


def _records(lines: Iterator[str], delimiter: str, limit: int) -> Iterator[GridRow]:
    """Each record with the number of its first line. A stray quote never swallows a row."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limit))
    feed = _Feed(lines)
    parser = csv.reader(feed, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    number, taken = 1, feed.taken
    seen: set[str] = set()
    while True:
        taken.clear()
        try:
            cells = next(parser)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is None or (len(taken) > 1 and _are_whole_rows(taken, delimiter, cells, seen)):
            feed.again.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = _split_loosely(taken[0], delimiter)
        if number <= _REMEMBERED_LINES:
            seen.update(cell.strip() for cell in cells if len(cell) <= _MAX_LABEL_LENGTH)
        if f"{delimiter} " in taken[0]:
            cells = grids.Spaced(cells, taken[0])
        if len(cells) > 1 or not is_filler(taken[0]):
            yield number, Unusable(Reason.TOO_LONG) if OVERLONG in taken else cells
        number += len(taken)


def _are_whole_rows(lines: list[str], delimiter: str, cells: list[str], seen: set[str]) -> bool:
    """Whether a quoted field is really rows, of which one starts with a quote."""
    width = len(cells)
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if width < 2 or any(len(row) < width for row in rows):
        return False
    if delimiter == "\t" and all(len(row) == width and row[0].strip() for row in rows):
        return True
    # Prose may have a comma on every line, so the lines must also have labels or ids in place.
    quoted = next((at for at, cell in enumerate(cells) if "\n" in cell or "\r" in cell), 0)
    places = [*range(quoted), *range(quoted + 1 - width, 0)]
    return any(_are_keys([row[at].strip() for row in rows], cells[at], seen) for at in places)


def _are_keys(values: list[str], own: str, seen: set[str]) -> bool:
    """Whether values are labels that other rows have, or ids that count up."""
    if not all(0 < len(value) <= _MAX_LABEL_LENGTH for value in values):
        return False
    if len(values) > 2 and values[0].isdecimal():
        first = int(values[0])
        if values == [str(first + at) for at in range(len(values))]:
            return True
    known = sum(value in seen or value == own.strip() for value in values)
    return known == len(values) or (known > 1 and 2 * len(set(values)) <= len(values))


def _split_loosely(line: str, delimiter: str) -> list[str]:
    """A line whose quoting breaks the rules: its quotes are text."""
    line = line.rstrip("\r\n")
    if delimiter != "\t":
        # Some exporters write a quote as \" and some put a space after the closing one.
        escape = "\\" if '\\"' in line else None
        tidied = io.StringIO(line.rstrip().replace(f'" {delimiter}', f'"{delimiter}'))
        try:
            return next(csv.reader(tidied, delimiter=delimiter, strict=True, escapechar=escape))
        except csv.Error:
            pass
    return line.split(delimiter)
