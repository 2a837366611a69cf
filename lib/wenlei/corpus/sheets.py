"""A workbook's cells, read in a subprocess with a memory limit.

calamine holds a sheet as the whole rectangle around its cells, so one stray cell far from the
table takes gigabytes. It aborts the process if it cannot allocate them.
"""

import io
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from wenlei.column_names import position
from wenlei.errors import InputError

# The numbers and the values of the rows that are not empty.
Sheet = list[tuple[int, list[Any]]]

_LEAST_MEMORY = 1 << 30
_MEMORY_PER_BYTE = 100


def read_sheets(content: bytes, shown: str, only: str | None) -> dict[str, Sheet]:
    """Every sheet by its name. If one is named or numbered as `only`, the others are left empty."""
    memory = _LEAST_MEMORY + _MEMORY_PER_BYTE * len(content)
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, str(memory), only or ""],
        input=content,
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode == 0:
        return pickle.loads(done.stdout)
    said = done.stderr.decode(errors="replace").strip()
    if "memory" in said.lower() or not said:
        raise InputError(
            f"{shown}: this workbook takes more than {memory / 2**30:.1f} GB to open, as when a "
            "stray cell lies far from the table. Delete that cell (Ctrl+End finds it), or save "
            "the sheet as CSV."
        )
    raise InputError(f"{shown}: cannot read this workbook: {said.splitlines()[-1].rstrip('.')}.")


def _rows(workbook: Any, name: str) -> Sheet:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merges = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    values = sheet.to_python(skip_empty_area=False)
    filled = {at for at, row in enumerate(values) if row.count("") < len(row)}
    # One label is often merged down beside all its texts, and is stored in the top cell only.
    for (top, column), (bottom, _) in merges:
        for at in filled.intersection(range(top + 1, min(bottom + 1, len(values)))):
            if column < len(values[at]):
                values[at][column] = values[top][column]
    return [(at + 1, values[at]) for at in sorted(filled)]


def _limit_memory(most: int) -> None:
    # Windows has no such limit, and a lower one that is already set may stay.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def _main(memory: int, only: str) -> None:
    from python_calamine import CalamineError, CalamineWorkbook

    _limit_memory(memory)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        names = workbook.sheet_names
        wanted = [position(names, only)] if only else range(len(names))
        sheets = {x: _rows(workbook, x) if at in wanted else [] for at, x in enumerate(names)}
    except CalamineError as error:
        sys.exit(str(error))
    pickle.dump(sheets, sys.stdout.buffer)


if __name__ == "__main__":
    _main(int(sys.argv[1]), sys.argv[2])
