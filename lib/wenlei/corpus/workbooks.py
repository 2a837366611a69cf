"""Excel and OpenDocument workbooks."""

from wenlei.column_names import position
from wenlei.corpus import grids
from wenlei.corpus.columns import Request
from wenlei.corpus.files import File
from wenlei.corpus.rows import Table, cell_text
from wenlei.corpus.sheets import Sheet, read_sheets
from wenlei.errors import InputError


def read_workbook(file: File, request: Request) -> Table | None:
    """The sheet that `--sheet` names, or the only one that holds documents."""
    file.check_fits_memory(instead="CSV")
    wanted = request.settings.sheet
    sheets = read_sheets(file.location.read_bytes(), file.shown, wanted)
    if wanted is not None and position(list(sheets), wanted) is None:
        raise InputError(f"{file.shown}: no sheet {wanted!r}. Its sheets are: {', '.join(sheets)}.")
    tables, filled = _tables(sheets, request, file)
    # A sheet of notes may also read as a table, but as one with no header.
    headed = {name: table for name, table in tables.items() if table.columns.names[0] != "1"}
    # However, a sheet that is as wide as the table may be its continuation.
    widths = {len(table.columns.names) for table in headed.values()}
    if headed:
        tables = {n: t for n, t in tables.items() if len(t.columns.names) in widths}
    if len(tables) > 1:
        names = ", ".join(tables)
        raise InputError(f"{file.shown}: several sheets hold tables ({names}); give --sheet.")
    skipped = [f"{file.shown} (sheet {name})" for name in filled if name not in tables]
    return next((table._replace(skipped=skipped) for table in tables.values()), None)


def _tables(
    sheets: dict[str, Sheet], request: Request, file: File
) -> tuple[dict[str, Table], list[str]]:
    """The sheets that read as tables, and the names of all that are not empty."""
    tables, problems = {}, {}
    for name, sheet in sheets.items():
        rows = ((number, [cell_text(value) or "" for value in row]) for number, row in sheet)
        try:
            if table := grids.read_grid(rows, request, file):
                tables[name] = table
        except InputError as problem:
            problems[name] = problem
    if problems and not tables:
        raise next(iter(problems.values()))
    return tables, [*tables, *problems]
