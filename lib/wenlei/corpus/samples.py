"""The first rows of a CSV file or a sheet, and the statistics used to guess its layout."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

SAMPLE_ROWS = 200
# This is Excel's limit.
MAX_COLUMNS = 16_384
MAX_TITLE_ROWS = 20
_MAX_LABEL_LENGTH = 30

Grid = Sequence[Sequence[str]]


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def usual_width(grid: Grid) -> int:
    """The commonest number of cells in a row, and the larger of equally common ones."""
    counts = Counter(map(filled_width, grid))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def column_values(grid: Grid, at: int) -> list[str]:
    return [row[at].strip() for row in grid if at < len(row) and row[at].strip()]


def label_like(grid: Grid, width: int) -> list[int]:
    """The columns whose values are short and repeat."""
    found = []
    for at in range(width):
        values = column_values(grid, at)
        short = values and median(map(len, values)) <= _MAX_LABEL_LENGTH
        if short and len(set(values)) <= 0.8 * len(values):
            found.append(at)
    return found
