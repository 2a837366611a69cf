"""Excel and OpenDocument workbooks."""

from wenlei.corpus import columns, grids
from wenlei.corpus.columns import Request
from wenlei.corpus.files import File
from wenlei.corpus.rows import Table, cell_text
from wenlei.errors import InputError


def read_workbook(file: File, request: Request) -> Table | None:
    """The sheet that `--sheet` names, or the only one that holds documents."""
    from python_calamine import CalamineError, CalamineWorkbook

    file.check_fits_memory(instead="CSV")
    tables, problems = {}, []
    try:
        with file.open() as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        for name in _sheet_names(workbook.sheet_names, request, file):
            sheet = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            rows = (
                (at, cells)
                for at, row in enumerate(sheet, 1)
                if any(cells := [cell_text(value) or "" for value in row])
            )
            try:
                if table := grids.read_grid(rows, request, file.shown, file.name):
                    tables[name] = table
            except InputError as problem:
                problems.append(problem)
    except CalamineError as error:
        raise InputError(f"{file.shown}: cannot read this workbook: {error}.") from None
    # A sheet of notes also reads as a table, but as one with no header.
    headed = {name: table for name, table in tables.items() if table.columns.names[0] != "1"}
    tables = headed or tables
    if len(tables) > 1:
        sheets = ", ".join(tables)
        raise InputError(f"{file.shown}: several sheets hold tables ({sheets}); give --sheet.")
    if problems and not tables:
        raise problems[0]
    return next(iter(tables.values()), None)


def _sheet_names(names: list[str], request: Request, file: File) -> list[str]:
    wanted = request.settings.sheet
    if wanted is None:
        return names
    at = columns.position(names, wanted)
    if at is None:
        raise InputError(f"{file.shown}: no sheet {wanted!r}. Its sheets are: {', '.join(names)}.")
    return [names[at]]
