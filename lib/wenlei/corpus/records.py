"""JSON Lines, JSON arrays, and other rows that come as dictionaries."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from wenlei.corpus import columns, grids
from wenlei.corpus.columns import Request
from wenlei.corpus.delimited import OVERLONG, is_filler, peek_lines
from wenlei.corpus.files import File
from wenlei.corpus.rows import Cells, Reason, Table, Unusable, cell_text
from wenlei.errors import InputError
from wenlei.text.decoding import to_text

# Numbers stay as they were typed: 1.0 and 1 are two labels, and long ids keep their digits.
_JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)


def read_json(file: File, request: Request) -> Table | None:
    """JSON Lines, an array, or an object that holds one array of records or the columns."""
    head, lines = peek_lines(file, request)
    first = [line for line in head if _is_data(line)][:20]
    if not first:
        return None
    values: Iterable[tuple[int, Any]]
    if _is_json_lines(first):
        values = ((at, _parse_line(line)) for at, line in enumerate(lines, 1) if _is_data(line))
    else:
        values = enumerate(_parse_whole(file, request), 1)
    return read_records(values, request, file)


def read_records(values: Iterable[tuple[int, Any]], request: Request, file: File) -> Table | None:
    """Numbered dictionaries as a table, with the keys of the first ones as its columns."""
    records = ((at, {"text": value} if isinstance(value, str) else value) for at, value in values)
    head = list(islice(records, 10 * grids.SAMPLE_ROWS))
    if not head:
        return None
    names = list(dict.fromkeys(k for _, each in head if isinstance(each, dict) for k in each))
    if not names:
        raise InputError(f'{file.shown}: expected records such as {{"label": ..., "text": ...}}.')
    chosen = columns.choose(names, request, file.shown)
    label = chosen.name("label")
    labels = (each.get(label) for _, each in head if isinstance(each, dict))
    if not request.insists_on_labels and any(map(_is_several, labels)):
        chosen = chosen.without("label")
    used = {*chosen.roles.values(), *chosen.kept}
    wanted = [name if at in used else None for at, name in enumerate(names)]
    rows = (
        (
            f"{file.name}:{at}",
            _cells(record, wanted, chosen.name("label"), chosen.name("text"), request),
        )
        for at, record in chain(head, records)
    )
    return Table(chosen, rows)


def _is_several(value: Any) -> bool:
    return isinstance(value, list | dict) and not (
        isinstance(value, list) and len(value) < 2 and all(isinstance(v, str) for v in value)
    )


def _is_data(line: str) -> bool:
    return line.startswith("{") or not (is_filler(line) or line.startswith(("//", "#")))


def _is_json_lines(lines: list[str]) -> bool:
    values = [_parse_line(line) for line in lines]
    if len(lines) == 1:
        return isinstance(values[0], dict) and not (_arrays_in(values[0]) or _table_in(values[0]))
    return not lines[0].lstrip().startswith("[") and (
        2 * sum(isinstance(value, dict) for value in values) >= len(values)
    )


def _parse_line(line: str) -> Any:
    if line is OVERLONG:
        return Unusable(Reason.TOO_LONG)
    try:
        return _JSON.decode(line.strip().removesuffix(","))
    except (ValueError, RecursionError):
        return Unusable(Reason.MALFORMED, line.strip())


def _parse_whole(file: File, request: Request) -> list[Any]:
    file.check_fits_memory(instead="JSON Lines")
    text = to_text(file.location.read_bytes(), request.settings.encoding).rstrip()
    values, end = [], 0
    try:
        # Tools such as jq write indented records one after another.
        while end < len(text):
            while text[end].isspace():
                end += 1
            value, end = _JSON.raw_decode(text, end)
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.shown}: this is not valid JSON: {error}.") from None
    if len(values) == 1 and isinstance(values[0], dict):
        arrays = _arrays_in(values[0])
        return arrays[0] if len(arrays) == 1 else _table_in(values[0]) or values
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _arrays_in(value: dict[str, Any]) -> list[list[Any]]:
    return [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]


def _table_in(value: dict[str, Any]) -> list[Any]:
    """The records of an object that holds a list for each column, or is from pandas' `to_json`."""
    parts = list(value.values())
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for key in value):
            return parts
        if all(part.keys() == parts[0].keys() for part in parts):
            return [{name: value[name][key] for name in value} for key in parts[0]]
    # One record of `segment` may be nothing but a list of words.
    are_lists = all(isinstance(part, list) for part in parts) and list(value) != ["tokens"]
    if are_lists and len(set(map(len, parts))) == 1 and not _arrays_in(value):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return []


def _cells(
    record: Any, names: Sequence[str | None], label: str | None, text: str | None, request: Request
) -> Cells | Unusable:
    if isinstance(record, Unusable):
        return record
    if not isinstance(record, dict):
        return Unusable(Reason.MALFORMED, _dump(record))
    cells = []
    for name in names:
        value = record.get(name)
        if isinstance(value, list | dict):
            words = isinstance(value, list) and all(isinstance(each, str) for each in value)
            if words and (name == text or (name == label and len(value) < 2)):
                value = " ".join(value)
            elif name == text or (name == label and request.insists_on_labels):
                return Unusable(Reason.MALFORMED, _dump(record))
            else:
                value = _dump(value)
        cells.append(to_text(value) if isinstance(value, bytes) else cell_text(value))
    return cells


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
