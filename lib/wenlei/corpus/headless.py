"""Guessing the columns of a table that has no header, from their values."""

from collections import Counter
from collections.abc import Sequence
from statistics import mean, median

from wenlei import column_names
from wenlei.corpus import columns
from wenlei.corpus.columns import Columns, Request
from wenlei.corpus.files import File
from wenlei.corpus.samples import (
    MAX_TITLE_ROWS,
    Grid,
    column_values,
    filled_width,
    label_like,
)
from wenlei.errors import InputError

# The share of the first rows that may each be alone in their class.
_STRAY_LABELS = 0.1


def title_rows(grid: Grid, numbers: Sequence[int]) -> int:
    """The number of title rows, which have one cell each, above a table with no header."""
    # pandas numbers the columns of a table that has no names for them, after its index.
    names = grid[0][1:] if grid[0][:1] == [""] else grid[0]
    if len(names) > 1 and list(names) == list(map(str, range(len(names)))):
        return 1
    count = next((at for at, row in enumerate(grid) if filled_width(row) != 1), 0)
    table = grid[count:]
    # A long table may end in a footer.
    body = table[:-1] if len(table) > 10 else table
    if not 0 < count <= MAX_TITLE_ROWS or any(len(row) == 1 for row in body):
        return 0
    # A spreadsheet pads a title with empty cells, as it does a row that has only its first.
    padded = [row[0].strip() for row in grid[:count] if len(row) > 1]
    if not padded:
        return count
    is_set_apart = numbers[count] > numbers[count - 1] + 1 or (count == 1 and len(table) >= 10)
    is_data = any(x in column_values(table, 0) or x.isdecimal() for x in padded)
    return count if is_set_apart and not is_data and all(filled_width(x) > 1 for x in body) else 0


def guess_columns(own: Grid, more: Grid, request: Request, file: File, is_sheet: bool) -> Columns:
    """With no header, the longest column is the text, and the one that repeats is the label."""
    # A sheet pads all its rows to the longest. In a text file, an empty last cell is a cell.
    size = filled_width if is_sheet else len
    width = _headless_width([size(row) for row in (*own, *more) if row])
    own, more = ([row for row in rows if size(row) == width] for rows in (own, more))
    grid = [*own, *more]
    names = [*(str(at + 1) for at in range(width)), *file.partitions]
    roles = columns.named_roles(names, request)
    lengths = {at: mean(map(len, column_values(grid, at) or [""])) for at in range(width)}
    free = [at for at in range(width) if at not in roles.values() and lengths[at]]
    repeating = set(label_like(grid, width))
    if "text" not in roles and free:
        unique = [at for at in free if at not in repeating]
        # Prefer values that neither repeat, as long class names do, nor are ASCII, as ids are.
        worded = [at for at in unique if not all(v.isascii() for v in column_values(grid, at))]
        roles["text"] = max(worded or free, key=lambda at: lengths[at])
    others = [at for at in free if at != roles.get("text")]
    labels = [at for at in others if at in repeating]
    # A column that never changes holds no labels, unless nothing else does.
    labels = [at for at in labels if len(set(column_values(grid, at))) > 1] or labels
    if not labels and request.needs_labels and len(others) == 1:
        # Labels may not repeat in a small sample, but a large one with no repeats holds ids.
        is_id = len(set(column_values(grid, others[0]))) == len(grid) > 50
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
            "name another --delimiter, or use a folder for each class. For a file for each class, "
            "give --input-format lines."
        )
    return columns.complete(names, roles, request, f"{file.shown} (no header in: {first_row})")


def may_be_clauses(grid: Grid, chosen: Columns, request: Request) -> bool:
    """Whether a column beside the text holds words that are too varied to be labels."""
    described = any(map(request.given, column_names.ROLES)) or request.describes_tables
    if request.needs_labels or request.keep or described:
        return False
    for at in set(range(len(chosen.names))) - {chosen.roles["text"]}:
        counts = Counter(column_values(grid, at))
        alone = sum(count == 1 and not value.isascii() for value, count in counts.items())
        if alone > max(_STRAY_LABELS * len(grid), 2):
            return True
    return False


def _headless_width(widths: list[int]) -> int:
    """The smallest common row width. Wider rows have unquoted delimiters in their text."""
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
        others = (at for at in range(filled_width(grid[0])) if at != roles["text"])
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
