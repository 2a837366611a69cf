"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from wenlei.corpus import columns, grids
from wenlei.corpus.columns import Request
from wenlei.corpus.files import File
from wenlei.corpus.rows import Table, cell_text
from wenlei.errors import InputError


def read_workbook(file: File, request: Request) -> Table | None:
    """The sheet that `--sheet` names, or the only one that holds documents."""
    file.check_fits_memory(instead="CSV")
    try:
        with file.open() as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        tables, filled = _tables(workbook, request, file)
    except CalamineError as error:
        raise InputError(f"{file.shown}: cannot read this workbook: {error}.") from None
    # A sheet of notes may also read as a table, but as one with no header.
    headed = {name: table for name, table in tables.items() if table.columns.names[0] != "1"}
    # One as wide as the table may be its continuation, though.
    widths = {len(table.columns.names) for table in headed.values()}
    if headed:
        tables = {n: t for n, t in tables.items() if len(t.columns.names) in widths}
    if len(tables) > 1:
        sheets = ", ".join(tables)
        raise InputError(f"{file.shown}: several sheets hold tables ({sheets}); give --sheet.")
    skipped = [f"{file.shown} (sheet {name})" for name in filled if name not in tables]
    return next((table._replace(skipped=skipped) for table in tables.values()), None)


def _tables(
    workbook: CalamineWorkbook, request: Request, file: File
) -> tuple[dict[str, Table], list[str]]:
    """The sheets that read as tables, and the names of all that are not empty."""
    tables, problems = {}, {}
    for name in _sheet_names(workbook.sheet_names, request, file):
        try:
            if table := grids.read_grid(_rows(workbook, name), request, file.shown, file.name):
                tables[name] = table
        except InputError as problem:
            problems[name] = problem
    if problems and not tables:
        raise next(iter(problems.values()))
    return tables, [*tables, *problems]


def _rows(workbook: CalamineWorkbook, name: str) -> Iterator[grids.GridRow]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merges = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    values = sheet.to_python(skip_empty_area=False)
    # One label is often merged down beside all its texts, and is stored in the top cell only.
    for (top, column), (bottom, _) in merges:
        for row in values[top + 1 : bottom + 1]:
            if column < len(row) and any(value != "" for value in row):
                row[column] = values[top][column]
    for number, row in enumerate(values, 1):
        if any(cells := [cell_text(value) or "" for value in row]):
            yield number, cells


def _sheet_names(names: list[str], request: Request, file: File) -> list[str]:
    wanted = request.settings.sheet
    if wanted is None:
        return names
    at = columns.position(names, wanted)
    if at is None:
        raise InputError(f"{file.shown}: no sheet {wanted!r}. Its sheets are: {', '.join(names)}.")
    return [names[at]]
