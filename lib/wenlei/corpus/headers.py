"""Finding the row of column names in a CSV file or a sheet."""

from collections.abc import Sequence

from wenlei import column_names
from wenlei.corpus import columns
from wenlei.corpus.columns import Columns, Request
from wenlei.corpus.files import File
from wenlei.corpus.samples import (
    MAX_COLUMNS,
    MAX_TITLE_ROWS,
    Grid,
    column_values,
    filled_width,
    label_like,
    usual_width,
)
from wenlei.errors import InputError

_MAX_NAME_LENGTH = 60


def find_header(grid: Grid, request: Request) -> int | None:
    """The row of column names. Rows above it are a title, notes or an export date."""
    if request.settings.header == "no" or not grid:
        return None
    scores = [_header_score(grid, at, request) for at in range(min(len(grid), MAX_TITLE_ROWS))]
    if max(scores, default=0) > 0:
        at = scores.index(max(scores))
        # Chinese names may stand above English ones.
        return at + 1 if scores[at + 1 : at + 2] == [scores[at]] and scores[at] > 1 else at
    if request.settings.header == "yes":
        width = usual_width(grid)
        return next((at for at, row in enumerate(grid) if filled_width(row) >= width), 0)
    return None


def named_columns(header: Sequence[str], below: Grid, request: Request, file: File) -> Columns:
    """The columns under a header. Refuses a header that may be data, since 评论 is a class too."""
    names = _names(header, below)

    def sample() -> columns.Sample:
        return {at: column_values(below, at) for at in range(len(names))}

    is_named = any(request.given(role) in names for role in column_names.ROLES)
    is_sure = sum(_is_likely_name(name, request) for name in names) > 1 or len(names) == 1
    has_sentence = any(len(name) >= 10 and not name.isascii() for name in names)
    may_be_data = has_sentence and not (is_named or is_sure or request.settings.header)
    try:
        chosen = columns.choose(names, request, file.shown, list(file.partitions), sample)
    except InputError as problem:
        advice = " If that row is data, give --header no." * may_be_data
        raise InputError(f"{problem}{advice}") from None
    if may_be_data and chosen.roles["text"] in label_like(below, len(names)):
        raise InputError(
            f"{file.shown}: the first row may be data. Give --header no if it is, "
            "and --header yes if it names the columns."
        )
    return chosen


def _header_score(grid: Grid, at: int, request: Request) -> int:
    row, below = grid[at], grid[at + 1 :]
    if len(row) > MAX_COLUMNS or any(len(cell) > _MAX_NAME_LENGTH for cell in row):
        return 0
    likely = sum(_is_likely_name(cell, request) for cell in set(row))
    is_first = all(filled_width(above) < filled_width(row) for above in grid[:at])
    if likely > 1 and is_first and not _repeats_in_data(row, grid):
        return likely
    names = {cell for cell in set(row) if columns.is_column_name(cell, request)}
    known = [place for place, cell in enumerate(row) if cell in names]
    if at == 0 and len(row) == 1 and row[0].isascii() and likely:
        known = [0]
    if len(known) != 1:
        return len(known)
    # One known name may be data: 评论 is a class of news, and 内容 a whole line of a list.
    follows_data = sum(filled_width(above) >= filled_width(row) for above in grid[:at]) > 2
    if follows_data or _repeats_in_data(row, grid):
        return 0
    if filled_width(row) > 1 or (width := usual_width(below)) <= 1:
        return 1
    # One cell above wider rows is a title, or the header of texts that contain the delimiter.
    is_table = all(len(each) == width for each in below) and label_like(below, width)
    return 0 if at > 0 or is_table else 1


def _is_likely_name(cell: str, request: Request) -> bool:
    return columns.is_column_name(cell, request) or column_names.has_usual_ending(cell)


def _repeats_in_data(row: Sequence[str], grid: Grid) -> bool:
    """Whether other rows have one of this row's cells too, as they would a class like 垃圾分类."""
    pairs = (pair for other in grid if other != row for pair in zip(row, other, strict=False))
    return any(ours == theirs and ours.strip() for ours, theirs in pairs)


def _names(header: Sequence[str], below: Grid) -> list[str]:
    """Column names. R leaves the first one out, above its row names."""
    names = [cell.strip() for cell in header[: filled_width(header)]]
    firsts = [row[0] for row in below if len(row) == len(header) + 1]
    numbered = len(firsts) == len(below) > 1 and firsts[:2] == ["1", "2"]
    return ["", *names] if numbered else names
