"""Rows of cells, from a CSV file or a sheet, as a table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_low
from typing import NamedTuple

from wenlei.corpus.columns import Request
from wenlei.corpus.files import File
from wenlei.corpus.headers import find_header, named_columns
from wenlei.corpus.headless import guess_columns, may_be_clauses, title_rows
from wenlei.corpus.rows import Cells, GridRow, Reason, Table, Unusable
from wenlei.corpus.samples import MAX_COLUMNS, SAMPLE_ROWS, Grid, filled_width
from wenlei.errors import InputError

_TOTALS = ("total", "sum", "合计", "总计", "合計", "總計")


def read_grid(
    rows: Iterable[GridRow],
    request: Request,
    file: File,
    delimiter: str = "",
    may_be_punctuation: bool = False,
    more: Grid = (),
) -> Table | None:
    """The table in `rows`, or None if they are all empty.

    `may_be_punctuation` says that the delimiter could be part of the text. `more` holds rows from
    the table's other files, which help to guess columns that have no header.
    """
    filled = ((number, cells) for number, cells in rows if _is_filled(cells))
    head = list(islice(filled, SAMPLE_ROWS))
    grid = [[] if isinstance(cells, Unusable) else cells for _, cells in head]
    if not head:
        return None
    if median_low(map(len, grid)) > MAX_COLUMNS:
        raise InputError(
            f"{file.shown} has more than {MAX_COLUMNS:,} columns. Save just those that are "
            "needed or, if each line is one text, give --input-format lines."
        )
    at = find_header(grid, request)
    if at is None:
        numbers = [number for number, _ in head]
        header, at = None, title_rows(grid, numbers)
        if at:
            request.warn(
                f"{file.shown}: lines up to {numbers[at - 1]} are taken for a title or a header."
            )
        head = head[at:]
        chosen = guess_columns(grid[at:], more, request, file, is_sheet=not delimiter)
        if may_be_punctuation and delimiter in (",", ";") and may_be_clauses(grid, chosen, request):
            raise InputError(
                f"{file.shown}: each line may be one text with {delimiter!r} in it, or several "
                "columns. Give --input-format lines, or the text's number with --text-column."
            )
    else:
        header, head = grid[at], head[at + 1 :]
        chosen = named_columns(header, grid[at + 1 :], request, file)
    added = [value for name, value in file.partitions.items() if name not in (header or ())]
    width = len(chosen.names) - len(added)
    # Some exporters end every row with a delimiter.
    full = max(median_low(map(len, grid[at:])), len(header or ()), width)
    shape = _Shape(width, full, chosen.roles["text"], delimiter)
    return Table(chosen, _fitted_rows(chain(head, filled), shape, header, added, file, request))


class _Shape(NamedTuple):
    """A table's rows have `width` cells, or `full` with empty ones at the end."""

    width: int
    full: int
    text_at: int
    delimiter: str


def _fitted_rows(
    rows: Iterable[GridRow],
    shape: _Shape,
    header: Sequence[str] | None,
    added: Cells,
    file: File,
    request: Request,
) -> Iterator[tuple[str, Cells | Unusable]]:
    # Concatenated files repeat their header, and their byte order mark.
    headers = [header, ["\ufeff" + header[0], *header[1:]]] if header else []
    cells: list[str] | Unusable = []
    for number, cells in rows:
        if cells in headers or (cells == [""] and shape.width > 1):
            continue
        if not isinstance(cells, Unusable) and len(cells) != shape.width:
            cells = _resize(cells, shape)
        whole = [*cells, *added] if added and isinstance(cells, list) else cells
        yield f"{file.name}:{number}", whole
    if isinstance(cells, list) and cells and cells[0].strip().lower() in _TOTALS:
        request.warn(f"{file.shown}: the last row ({cells[0]}) is read as a document, not a total.")


def _resize(cells: list[str], shape: _Shape) -> list[str] | Unusable:
    width, full, text_at, delimiter = shape
    used = filled_width(cells)
    # A delimiter in the text pushes the cells after it along, also when the last one is empty.
    is_shifted = delimiter and len(cells) > full and used > text_at + 1
    if used <= width and text_at < len(cells) and not is_shifted:
        return (cells + [""] * width)[:width]
    if used > width and not delimiter:
        return cells[:width]  # In a sheet, notes beside the table shift nothing.
    text = delimiter.join(cells[text_at:used])
    # Hand-written files leave the delimiters in a final text unquoted.
    if used > width and text_at == width - 1 and "\r" not in text:
        return [*cells[:text_at], text]
    return Unusable(Reason.MALFORMED, delimiter.join(cells))


def _is_filled(cells: list[str] | Unusable) -> bool:
    # A lone "" is how a one-column file holds an empty text.
    return isinstance(cells, Unusable) or any(map(str.strip, cells)) or cells == [""]
