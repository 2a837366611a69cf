"""Finding the header and the columns in rows of cells, from a CSV file or a sheet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mean, median, median_low

from wenlei.corpus import columns
from wenlei.corpus.columns import Columns, Request
from wenlei.corpus.rows import Cells, Reason, Table, Unusable
from wenlei.errors import InputError

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20
_MAX_NAME_LENGTH = 60
# The share of the first rows that may each be alone in their class.
_STRAY_LABELS = 0.1

Grid = Sequence[Sequence[str]]
GridRow = tuple[int, list[str] | Unusable]


class Spaced(list[str]):
    """Cells with their line, which still has the spaces that the parser drops after delimiters."""

    def __init__(self, cells: list[str], line: str) -> None:
        super().__init__(cells)
        self.line = line


def read_grid(
    rows: Iterable[GridRow],
    request: Request,
    file: str,
    source: str,
    delimiter: str = "",
    typed: bool = False,
) -> Table | None:
    """The table in `rows`, or None if they are all empty. `file` is its name in messages.

    In `typed` rows, a delimiter may be mere punctuation.
    """
    filled = (row for row in rows if _is_filled(row[1]))
    head = list(islice(filled, SAMPLE_ROWS))
    if not head:
        return None
    grid = [[] if isinstance(cells, Unusable) else cells for _, cells in head]
    at = find_header(grid, request)
    if at is None:
        header, chosen = None, _guess_columns(grid, request, file)
        if typed and delimiter in (",", ";") and _may_be_clauses(grid, chosen, request):
            raise InputError(
                f"{file}: each line may be one text with {delimiter!r} in it, or several columns. "
                "Give --input-format lines, or the text's column number with --text-column."
            )
    else:
        header, head = grid[at], head[at + 1 :]
        chosen = _named_columns(header, grid[at + 1 :], request, file)
    # Some exporters end every row with a delimiter.
    full = max(median_low(map(len, grid[at:])), len(header or ()), len(chosen.names))
    return Table(chosen, _fit(chain(head, filled), chosen, header, source, delimiter, full))


def find_header(grid: Grid, request: Request) -> int | None:
    """The row of column names. Rows above it are a title, notes or an export date."""
    if request.settings.header == "no":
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
    if any(len(cell) > _MAX_NAME_LENGTH for cell in row):
        return 0
    known = [place for place, cell in enumerate(row) if columns.is_column_name(cell, request)]
    if len(known) != 1:
        return len(known)
    # One known name may be data: 评论 is a class of news, and 内容 a whole line of a list.
    comes_again = any(o != row and o[known[0] : known[0] + 1] == [row[known[0]]] for o in grid)
    follows_data = sum(_width(above) >= _width(row) for above in grid[:at]) > 2
    too_narrow = _width(row) == 1 and at > 0 and usual_width(below) > 1
    return 0 if comes_again or follows_data or too_narrow else 1


def _named_columns(header: Sequence[str], below: Grid, request: Request, file: str) -> Columns:
    """The columns under a header. One usual name in it may be a class, such as 评论."""
    names = _names(header, below)
    known = sum(columns.is_column_name(name, request) for name in names)
    if known > 1 or len(names) == 1 or request.settings.header:
        return columns.choose(names, request, file)
    try:
        chosen = columns.choose(names, request, file)
    except InputError as problem:
        raise InputError(f"{problem} If that row is data, give --header no.") from None
    has_sentence = any(len(name) >= 10 and not name.isascii() for name in names)
    is_label = chosen.roles["text"] in label_like(below, len(names))
    if has_sentence and is_label and not request.given("text"):
        raise InputError(f"{file}: the first row may be data. Give --header no or --header yes.")
    return chosen


def _names(header: Sequence[str], below: Grid) -> list[str]:
    """Column names. R leaves the first one out, above its row names."""
    names = [cell.strip() for cell in header[: _width(header)]]
    firsts = [row[0] for row in below if len(row) == len(header) + 1]
    numbered = len(firsts) == len(below) > 1 and firsts[:2] == ["1", "2"]
    return ["", *names] if numbered else names


def _guess_columns(grid: Grid, request: Request, file: str) -> Columns:
    """With no header, the longest column is the text, and the one that repeats is the label."""
    width = max(_headless_width(grid), 1)
    grid = [row for row in grid if _width(row) == width]
    names = [str(at + 1) for at in range(width)]
    roles = columns.named_roles(names, request)
    lengths = {at: mean(map(len, _values(grid, at) or [""])) for at in range(width)}
    free = [at for at in range(width) if at not in roles.values() and lengths[at]]
    repeating = [at for at in label_like(grid, width) if at in free]
    if "text" not in roles and free:
        unique = [at for at in free if at not in repeating]
        # Long class names beside short reviews are told apart by repeating; ids are no text.
        worded = [at for at in unique if not all(v.isascii() for v in _values(grid, at))]
        roles["text"] = max(worded or free, key=lambda at: lengths[at])
    others = [at for at in free if at != roles.get("text")]
    labels = [at for at in repeating if at in others]
    if not labels and request.needs_labels and len(others) == 1:
        # Few rows, or many classes, repeat little. A value for each of many rows is an id.
        is_id = len(set(_values(grid, others[0]))) == len(grid) > 50
        labels = [] if is_id else others
    if "label" not in roles and len(labels) == 1:
        roles["label"] = labels[0]
    if request.settings.header is None and _starts_with_names(grid, roles):
        raise InputError(
            f"{file}: the first row ({', '.join(grid[0])[:60]}) may be a header. Name its columns "
            "with --text-column and --label-column, or give --header no."
        )
    if request.needs_labels and width == 1:
        raise InputError(
            f"{file}: found texts but no labels. Put a tab between each text and its label, "
            "or use one folder per class."
        )
    shown = f"{file} (no header found)"
    return columns.complete(names, roles, request, shown)


def _may_be_clauses(grid: Grid, chosen: Columns, request: Request) -> bool:
    """Whether a column beside the text holds words that are too varied to be labels."""
    described = any(map(request.given, columns.ROLES)) or request.settings.input_format
    if request.needs_labels or request.keep or described:
        return False
    for at in set(range(len(chosen.names))) - {chosen.roles["text"]}:
        counts = Counter(_values(grid, at))
        alone = sum(count == 1 and not value.isascii() for value, count in counts.items())
        if alone > max(_STRAY_LABELS * len(grid), 2):
            return True
    return False


def _headless_width(grid: Grid) -> int:
    """Rows of many lengths have unquoted delimiters in a final text: the short ones are right."""
    counts = Counter(len(row) for row in grid if row)
    if max(counts.values(), default=0) >= 0.6 * counts.total():
        return usual_width(grid)
    return min((n for n in counts if counts[n] >= 0.15 * counts.total()), default=min(counts))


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
    is_alone = first not in labels and len(set(labels)) < len(labels)
    is_only_word = not first.isdigit() and all(label.strip("-").isdigit() for label in labels)
    return is_only_word or (is_alone and length <= min(20, 0.6 * median(lengths)))


def _fit(
    rows: Iterable[GridRow],
    chosen: Columns,
    header: Sequence[str] | None,
    source: str,
    delimiter: str,
    full: int,
) -> Iterator[tuple[str, Cells | Unusable]]:
    width = len(chosen.names)
    for number, cells in rows:
        # Files that were joined end to end repeat their header.
        if cells == header or (cells == [""] and width > 1):
            continue
        if not isinstance(cells, Unusable) and len(cells) != width:
            cells = _resize(cells, chosen, delimiter, full)
        yield f"{source}:{number}", cells


def _resize(cells: list[str], chosen: Columns, delimiter: str, full: int) -> list[str] | Unusable:
    width, text_at = len(chosen.names), chosen.roles["text"]
    used = _width(cells)
    # A delimiter in the text pushes the cells after it along, also when the last one is empty.
    is_shifted = delimiter and len(cells) > full and used > text_at + 1
    if used <= width and text_at < len(cells) and not is_shifted:
        return (cells + [""] * width)[:width]
    if used > width and text_at == width - 1 and delimiter:
        # Hand-written files leave the delimiters in a final text unquoted.
        typed = cells.line.rstrip("\r\n").split(delimiter) if isinstance(cells, Spaced) else cells
        rest = (typed if len(typed) == len(cells) else cells)[text_at + 1 : used]
        return [*cells[:text_at], delimiter.join([cells[text_at], *rest])]
    if used > width and not delimiter:
        return cells[:width]  # In a sheet, notes beside the table shift nothing.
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
