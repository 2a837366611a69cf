"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# A whole number that a spreadsheet shows as typed: from 12 digits on, it shows 1.23457E+11.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,10}")
# What it would turn into a number, a date, a time or a truth value: 01, 1.0, 1e3, 3-4, 50%, true.
_CONVERTED = re.compile(
    r"(?=[\s.($¥￥]*\d)[\d\s.,:/%$¥￥()年月日eE+-]{1,255}|true|false", re.IGNORECASE | re.DOTALL
)


def write_rows(stream: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write UTF-8 with the byte order mark, without which Excel assumes the local code page."""
    line = io.StringIO()
    writer = csv.writer(line)

    def encoded(row: Sequence[Any]) -> bytes:
        line.seek(0)
        line.truncate()
        writer.writerow(map(cell, row))
        return line.getvalue().encode(errors="replace")

    stream.write("\ufeff".encode() + encoded(header))
    for row in rows:
        stream.write(encoded(row))


def cell(value: Any) -> Any:
    """`value`, spelled so that a spreadsheet neither runs nor changes it."""
    if value is None or isinstance(value, bool | float):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if not isinstance(value, str | int):
        return value
    text = str(value)
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    if _FORMULA.match(text):
        return "'" + text
    # CSV has no types. A formula that is only a string shows just the string, and this one
    # can hold neither a quote nor a name.
    return f'="{text}"' if _CONVERTED.fullmatch(text) else text
