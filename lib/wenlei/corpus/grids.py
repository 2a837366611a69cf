"""Finding the header and the columns in rows of cells, from a CSV file or a sheet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mean, median, median_low
from typing import NamedTuple

from wenlei import column_names
from wenlei.corpus import columns
from wenlei.corpus.columns import Columns, Request
from wenlei.corpus.files import File
from wenlei.corpus.rows import Cells, GridRow, Reason, Table, Unusable
from wenlei.errors import InputError

SAMPLE_ROWS = 200
# As many as a sheet of Excel has.
_MAX_COLUMNS = 16_384
_MAX_TITLE_ROWS = 20
_MAX_NAME_LENGTH = 60
# The share of the first rows that may each be alone in their class.
_STRAY_LABELS = 0.1
_TOTALS = ("total", "sum", "合计", "总计", "合計", "總計")

Grid = Sequence[Sequence[str]]


def read_grid(
    rows: Iterable[GridRow],
    request: Request,
    file: File,
    delimiter: str = "",
    typed: bool = False,
    more: Grid = (),
) -> Table | None:
    """The table in `rows`, or None if they are all empty.

    In `typed` rows, a delimiter may be mere punctuation. `more` rows of the same table, from its
    other files, help to tell columns that have no header.
    """
    filled = (row for row in rows if _is_filled(row[1]))
    head = list(islice(filled, SAMPLE_ROWS))
    grid = [[] if isinstance(cells, Unusable) else cells for _, cells in head]
    if not head:
        return None
    if median_low(map(len, grid)) > _MAX_COLUMNS:
        raise InputError(
            f"{file.shown} has more than {_MAX_COLUMNS:,} columns. Save just those that are "
            "needed or, if each line is one text, give --input-format lines."
        )
    at = find_header(grid, request)
    if at is None:
        header, at = None, _title_rows(grid, [number for number, _ in head])
        if at:
            request.warn(f"{file.shown}: lines up to {head[at - 1][0]} are taken for a title.")
        head, chosen = (
            head[at:],
            _guess_columns(grid[at:], more, request, file, is_sheet=not delimiter),
        )
        if typed and delimiter in (",", ";") and _may_be_clauses(grid, chosen, request):
            raise InputError(
                f"{file.shown}: each line may be one text with {delimiter!r} in it, or several "
                "columns. Give --input-format lines, or the text's number with --text-column."
            )
    else:
        header, head = grid[at], head[at + 1 :]
        chosen = _named_columns(header, grid[at + 1 :], request, file)
    added = [value for name, value in file.partitions.items() if name not in (header or ())]
    width = len(chosen.names) - len(added)
    # Some exporters end every row with a delimiter.
    full = max(median_low(map(len, grid[at:])), len(header or ()), width)
    shape = _Shape(width, full, chosen.roles["text"], delimiter)
    return Table(chosen, _fit(chain(head, filled), shape, header, added, file, request))


class _Shape(NamedTuple):
    """A table's rows have `width` cells, or `full` with empty ones at the end."""

    width: int
    full: int
    text_at: int
    delimiter: str


def find_header(grid: Grid, request: Request) -> int | None:
    """The row of column names. Rows above it are a title, notes or an export date."""
    if request.settings.header == "no" or not grid:
        return None
    scores = [_header_score(grid, at, request) for at in range(min(len(grid), _MAX_TITLE_ROWS))]
    if max(scores, default=0) > 0:
        at = scores.index(max(scores))
        # Chinese names may stand above English ones.
        return at + 1 if scores[at + 1 : at + 2] == [scores[at]] and scores[at] > 1 else at
    if request.settings.header == "yes":
        width = usual_width(grid)
        return next((at for at, row in enumerate(grid) if _width(row) >= width), 0)
    return None


def usual_width(grid: Grid) -> int:
    """The commonest number of cells in a row, and the larger of equally common ones."""
    counts = Counter(map(_width, grid))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def label_like(grid: Grid, width: int) -> list[int]:
    """The columns whose values are short and come again."""
    found = []
    for at in range(width):
        values = _values(grid, at)
        short = values and median(map(len, values)) <= _MAX_NAME_LENGTH / 2
        if short and len(set(values)) <= 0.8 * len(values):
            found.append(at)
    return found


def _header_score(grid: Grid, at: int, request: Request) -> int:
    row, below = grid[at], grid[at + 1 :]
    if len(row) > _MAX_COLUMNS or any(len(cell) > _MAX_NAME_LENGTH for cell in row):
        return 0
    likely = sum(_is_likely_name(cell, request) for cell in set(row))
    is_first = all(_width(above) < _width(row) for above in grid[:at])
    if likely > 1 and is_first and not _comes_again_as_data(row, grid):
        return likely
    names = {cell for cell in set(row) if columns.is_column_name(cell, request)}
    known = [place for place, cell in enumerate(row) if cell in names]
    if len(known) != 1:
        return len(known)
    # One known name may be data: 评论 is a class of news, and 内容 a whole line of a list.
    comes_again = any(o != row and o[known[0] : known[0] + 1] == [row[known[0]]] for o in grid)
    follows_data = sum(_width(above) >= _width(row) for above in grid[:at]) > 2
    too_narrow = _width(row) == 1 and at > 0 and usual_width(below) > 1
    return 0 if comes_again or follows_data or too_narrow else 1


def _is_likely_name(cell: str, request: Request) -> bool:
    return columns.is_column_name(cell, request) or column_names.has_usual_ending(cell)


def _comes_again_as_data(row: Sequence[str], grid: Grid) -> bool:
    """Whether other rows have one of this row's cells too, as they would a class like 垃圾分类."""
    pairs = (pair for other in grid if other != row for pair in zip(row, other, strict=False))
    return any(ours == theirs and ours.strip() for ours, theirs in pairs)


def _named_columns(header: Sequence[str], below: Grid, request: Request, file: File) -> Columns:
    """The columns under a header. One usual name in it may be a class, such as 评论."""
    names = _names(header, below)

    def sample() -> columns.Sample:
        return {at: _values(below, at) for at in range(len(names))}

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


def _names(header: Sequence[str], below: Grid) -> list[str]:
    """Column names. R leaves the first one out, above its row names."""
    names = [cell.strip() for cell in header[: _width(header)]]
    firsts = [row[0] for row in below if len(row) == len(header) + 1]
    numbered = len(firsts) == len(below) > 1 and firsts[:2] == ["1", "2"]
    return ["", *names] if numbered else names


def _title_rows(grid: Grid, numbers: Sequence[int]) -> int:
    """How many rows of one cell stand above a table with no header, and nowhere in it."""
    count = next((at for at, row in enumerate(grid) if _width(row) != 1), 0)
    table = grid[count:]
    # A long table may end in a footer.
    body = table[:-1] if len(table) > 10 else table
    if not 0 < count <= _MAX_TITLE_ROWS or any(len(row) == 1 for row in body):
        return 0
    if numbers[count] > numbers[count - 1] + 1 and not any(_width(row) == 1 for row in table):
        return count  # An empty row sets it apart.
    # A spreadsheet pads a title with empty cells. So does a row that lacks all but its first.
    firsts, seconds = _values(table, 0), _values(table, 1)
    starts_with_text = sum(map(len, firsts)) > sum(map(len, seconds))
    padded = [row[0].strip() for row in grid[:count] if len(row) > 1]
    return 0 if any(starts_with_text or x in firsts or x.isdecimal() for x in padded) else count


def _guess_columns(own: Grid, more: Grid, request: Request, file: File, is_sheet: bool) -> Columns:
    """With no header, the longest column is the text, and the one that repeats is the label."""
    # A sheet pads all its rows to the longest. In a text file, an empty last cell is a cell.
    size = _width if is_sheet else len
    width = _headless_width([size(row) for row in (*own, *more) if row])
    own, more = ([row for row in rows if size(row) == width] for rows in (own, more))
    grid = [*own, *more]
    names = [*(str(at + 1) for at in range(width)), *file.partitions]
    roles = columns.named_roles(names, request)
    lengths = {at: mean(map(len, _values(grid, at) or [""])) for at in range(width)}
    free = [at for at in range(width) if at not in roles.values() and lengths[at]]
    repeating = set(label_like(grid, width))
    if "text" not in roles and free:
        unique = [at for at in free if at not in repeating]
        # Long class names beside short reviews are told apart by repeating; ids are no text.
        worded = [at for at in unique if not all(v.isascii() for v in _values(grid, at))]
        roles["text"] = max(worded or free, key=lambda at: lengths[at])
    others = [at for at in free if at != roles.get("text")]
    labels = [at for at in others if at in repeating]
    # A column that never changes holds no labels, unless nothing else does.
    labels = [at for at in labels if len(set(_values(grid, at))) > 1] or labels
    if not labels and request.needs_labels and len(others) == 1:
        # Few rows, or many classes, repeat little. A value for each of many rows is an id.
        is_id = len(set(_values(grid, others[0]))) == len(grid) > 50
        labels = [] if is_id else others
    if "label" not in roles and len(labels) == 1:
        roles["label"] = labels[0]
    in_file = {role: at for role, at in roles.items() if at < width}
    first_row = ", ".join(own[0] if own else [])[:60]
    # Spark and Hive write no header unless asked, and then it is in every file.
    may_have_header = not more or (own and own[0] in more)
    if request.settings.header is None and may_have_header and _starts_with_names(own, in_file):
        raise InputError(
            f"{file.shown}: the first row ({first_row}) may be a header. If it is, give its names "
            "to --text-column and --label-column. If it is a document, give --header no."
        )
    if request.needs_labels and width == 1 and "label" not in roles:
        raise InputError(
            f"{file.shown}: found texts but no labels. Put a tab between each text and its label, "
            "name another --delimiter, or use a folder or a file for each class."
        )
    return columns.complete(names, roles, request, f"{file.shown} (no header in: {first_row})")


def _may_be_clauses(grid: Grid, chosen: Columns, request: Request) -> bool:
    """Whether a column beside the text holds words that are too varied to be labels."""
    described = any(map(request.given, column_names.ROLES)) or request.describes_tables
    if request.needs_labels or request.keep or described:
        return False
    for at in set(range(len(chosen.names))) - {chosen.roles["text"]}:
        counts = Counter(_values(grid, at))
        alone = sum(count == 1 and not value.isascii() for value, count in counts.items())
        if alone > max(_STRAY_LABELS * len(grid), 2):
            return True
    return False


def _headless_width(widths: list[int]) -> int:
    """Rows of many lengths have unquoted delimiters in a final text: the short ones are right."""
    counts = Counter(max(width, 1) for width in widths)
    for least in (0.6, 0.15, 0):
        if common := [width for width in counts if counts[width] >= least * len(widths)]:
            return min(common)
    return 1


def _starts_with_names(grid: Grid, roles: dict[str, int]) -> bool:
    """Whether the first row has a very short text, and a label or id unlike the others."""
    if "text" not in roles or len(grid) < 4:
        return False
    length, *lengths = (len(row[roles["text"]]) for row in grid)
    if "label" not in roles:
        others = (at for at in range(_width(grid[0])) if at != roles["text"])
        digits = ([any(map(str.isdigit, row[at])) for row in grid] for at in others)
        heads_numbers = any(not top and all(rest) for top, *rest in digits)
        return length <= 20 and (heads_numbers or length < min(12, median(lengths) / 3))
    first, *labels = (row[roles["label"]] for row in grid)
    labels = [label for label in labels if label]
    if not (first and labels):
        return False
    is_alone = first not in labels and len(set(labels)) < len(labels)
    is_only_word = not first.isdigit() and all(label.strip("-").isdigit() for label in labels)
    return is_only_word or (is_alone and length <= min(20, 0.6 * median(lengths)))


def _fit(
    rows: Iterable[GridRow],
    shape: _Shape,
    header: Sequence[str] | None,
    added: Cells,
    file: File,
    request: Request,
) -> Iterator[tuple[str, Cells | Unusable]]:
    # Files that were joined end to end repeat their header, and their byte order mark.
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
    used = _width(cells)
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


def _width(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _values(grid: Grid, at: int) -> list[str]:
    return [row[at].strip() for row in grid if at < len(row) and row[at].strip()]
