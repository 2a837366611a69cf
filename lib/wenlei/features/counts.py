"""Each document's term counts, as compressed sparse rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wenlei.jit.kernels import kernel


class TermCounts(NamedTuple):
    """Entries `offsets[d]:offsets[d + 1]` are the distinct terms of document d.

    `places` is the sum of the position factors of a term's occurrences, in tenths. `words` is
    the number of words in each document, whether or not they have a column.
    """

    offsets: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    places: np.ndarray
    words: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.words)

    def take(
        self, rows: np.ndarray | None = None, columns: np.ndarray | None = None
    ) -> "TermCounts":
        """These rows, in this order, with each column c renamed `columns[c]` or, at -1, dropped."""
        rows = np.arange(self.rows) if rows is None else rows.astype(np.int64)
        if columns is None:
            columns = np.arange(self.columns.max(initial=-1) + 1, dtype=np.int32)
        entries = _take(*self[:4], rows, columns.astype(np.int32, copy=False))
        return TermCounts(*entries, self.words[rows])

    def narrowed(self) -> "TermCounts":
        """For travel: most counts fit a byte or two. Kernels take the `widened` form."""
        times, places = (x.astype(np.min_scalar_type(x.max(initial=0))) for x in self[2:4])
        return self._replace(counts=times, places=places)

    def widened(self) -> "TermCounts":
        times, places = (x.astype(np.int32) for x in self[2:4])
        return self._replace(counts=times, places=places)

    @staticmethod
    def room_for(lengths: np.ndarray) -> "TermCounts":
        """Rows with so many entries each, for `put` to fill."""
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        columns, counts, places = (np.empty(offsets[-1], np.int32) for _ in range(3))
        return TermCounts(offsets, columns, counts, places, np.empty(len(lengths), np.int32))

    def put(
        self, places: np.ndarray, part: "TermCounts", rows: np.ndarray, columns: np.ndarray
    ) -> None:
        """Fill the rows at `places` with these `rows` of `part`, renaming its columns."""
        self.words[places] = part.words[rows]
        _put(self.offsets[places], self[1:4], rows, part[:4], columns)


def stack(parts: Sequence[TermCounts]) -> TermCounts:
    """The rows of all parts, which must share their columns."""
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    none = np.empty(0, np.int32)
    arrays = (np.concatenate([none, *(part[field] for part in parts)]) for field in range(1, 5))
    return TermCounts(np.cumsum(lengths), *arrays)


@kernel
def tally(
    columns: np.ndarray, places: np.ndarray, bounds: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Merge each document's occurrences by column. Column -1 is passed over."""
    offsets = np.zeros(len(bounds), np.int64)
    out = np.empty(len(columns), np.int32)
    counts, sums = np.empty_like(out), np.empty_like(out)
    # A column's latest entry. Stale values fail the check below, so it needs no clearing.
    latest = np.empty(width, np.uint32)
    size = 0
    for row in range(len(bounds) - 1):
        first = size
        for at in range(bounds[row], bounds[row + 1]):
            column = columns[np.uint64(at)]
            if column < 0:
                continue
            entry = latest[np.uint32(column)]
            if not (first <= entry < size and out[entry] == column):
                entry = latest[np.uint32(column)] = np.uint32(size)
                out[entry], counts[entry], sums[entry] = column, 0, 0
                size += 1
            counts[entry] += 1
            sums[entry] += places[np.uint64(at)]
        offsets[row + 1] = size
    return offsets, out[:size], counts[:size], sums[:size]


@kernel
def _take(
    offsets: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    renamed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    room = 1
    for row in rows:
        room += offsets[row + 1] - offsets[row]
    new_offsets = np.zeros(len(rows) + 1, np.int64)
    out = np.empty(room, np.int32)
    new_counts, new_places = np.empty_like(out), np.empty_like(out)
    size = 0
    for new_row, row in enumerate(rows):
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            # Written whether kept or not: a branch here would be mispredicted half the time.
            column, entry = renamed[np.uint32(columns[at])], np.uint64(size)
            out[entry], new_counts[entry], new_places[entry] = column, counts[at], places[at]
            size += column >= 0
        new_offsets[new_row + 1] = size
    return new_offsets, out[:size], new_counts[:size], new_places[:size]


@kernel
def _put(
    starts: np.ndarray, out: tuple, rows: np.ndarray, part: tuple, renamed: np.ndarray
) -> None:
    offsets, columns, counts, places = part
    for number, row in enumerate(rows):
        to = np.uint64(starts[number])
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            out[0][to] = renamed[np.uint32(columns[at])]
            out[1][to], out[2][to] = counts[at], places[at]
            to += np.uint64(1)
