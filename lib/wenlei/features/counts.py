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
        """Select `rows`, and renumber each column c as `columns[c]`. Those at -1 are dropped."""
        rows = np.arange(self.rows) if rows is None else rows.astype(np.int64)
        if columns is None:
            columns = np.arange(self.columns.max(initial=-1) + 1, dtype=np.int32)
        entries = _take(self, rows, columns.astype(np.int32, copy=False))
        return TermCounts(*entries, self.words[rows])

    def narrowed(self) -> "TermCounts":
        """A copy in the smallest integer types, to store or send. Kernels need it `widened`."""
        return self._replace(counts=_narrowed(self.counts), places=_narrowed(self.places))

    def widened(self) -> "TermCounts":
        counts, places = self.counts.astype(np.int32), self.places.astype(np.int32)
        return self._replace(counts=counts, places=places)

    @staticmethod
    def room_for(lengths: np.ndarray) -> "TermCounts":
        """Uninitialised rows of the given lengths, for `put` to fill."""
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        columns, counts, places = (np.empty(offsets[-1], np.int32) for _ in range(3))
        return TermCounts(offsets, columns, counts, places, np.empty(len(lengths), np.int32))

    def put(
        self, places: np.ndarray, part: "TermCounts", rows: np.ndarray, columns: np.ndarray
    ) -> None:
        """Fill the rows at `places` with these `rows` of `part`, renaming its columns."""
        self.words[places] = part.words[rows]
        _put(self, places, part, rows, columns)


def _narrowed(values: np.ndarray) -> np.ndarray:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def stack(parts: Sequence[TermCounts]) -> TermCounts:
    """The rows of all parts, which must share their columns."""
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    none = np.empty(0, np.int32)
    return TermCounts(
        offsets=np.cumsum(lengths),
        columns=np.concatenate([none, *(part.columns for part in parts)]),
        counts=np.concatenate([none, *(part.counts for part in parts)]),
        places=np.concatenate([none, *(part.places for part in parts)]),
        words=np.concatenate([none, *(part.words for part in parts)]),
    )


@kernel
def tally(
    columns: np.ndarray, places: np.ndarray, bounds: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Merge each document's occurrences by column. Column -1 is skipped."""
    offsets = np.zeros(len(bounds), np.int64)
    # The loop has no branch, which would be mispredicted half the time. Entry 0 takes the skipped
    # occurrences, and `latest` holds each column's latest entry, after one for column -1.
    out, latest = np.empty(len(columns) + 1, np.int32), np.zeros(width + 1, np.uint32)
    counts, sums = np.zeros_like(out), np.zeros_like(out)
    size = 0
    for row in range(len(bounds) - 1):
        first = size
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            column = columns[at]
            known = latest[np.uint32(column + 1)]
            is_new = (known <= first) & (column >= 0)
            size += is_new
            entry = latest[np.uint32(column + 1)] = np.uint32(size if is_new else known)
            out[entry] = column
            counts[entry] += 1
            sums[entry] += places[at]
        offsets[row + 1] = size
    return offsets, out[1 : size + 1], counts[1 : size + 1], sums[1 : size + 1]


@kernel
def _take(
    source: TermCounts, rows: np.ndarray, renamed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    offsets, columns, counts, places, _ = source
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
    out: TermCounts, out_rows: np.ndarray, part: TermCounts, rows: np.ndarray, renamed: np.ndarray
) -> None:
    for number, row in enumerate(rows):
        to = np.uint64(out.offsets[out_rows[number]])
        for at in range(np.uint64(part.offsets[row]), np.uint64(part.offsets[row + 1])):
            out.columns[to] = renamed[np.uint32(part.columns[at])]
            out.counts[to], out.places[to] = part.counts[at], part.places[at]
            to += np.uint64(1)
