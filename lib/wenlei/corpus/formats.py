"""Detecting a file's format from its first bytes, since a workbook may be named `.csv`."""

import re
from contextlib import suppress
from dataclasses import replace

from wenlei.corpus.archives import Unpacker
from wenlei.corpus.columns import Request
from wenlei.corpus.files import ARCHIVES, File
from wenlei.corpus.mail import is_mail
from wenlei.errors import InputError
from wenlei.text.decoding import UnknownEncoding, to_text

_SIGNATURES = {
    rb"PAR1": "parquet",
    # A stripe of binary data follows, which the name ORCL at the start of a text lacks.
    rb"ORC(\Z|(?s:.{0,8})[\x00-\x08\x0e-\x1f])": "orc",
    rb"PK\x03\x04": "zip",
    rb"\xd0\xcf\x11\xe0": "excel",
    rb"\x1f\x8b\x08|\xfd7zXZ|BZh\d1AY&SY": "compressed",
    rb"(?s:.{257})ustar": "tar",
}
_UNSUPPORTED_SIGNATURES = {
    rb"Obj\x01": "Avro",
    rb"SEQ[\x00-\x06]": "Hadoop's SequenceFile",
    rb"RCF\x01": "Hive's RCFile",
    rb"ARROW1": "Arrow IPC or Feather",
    rb"SQLite format": "SQLite",
    rb"\x28\xb5\x2f\xfd": "Zstandard",
    rb"%PDF": "PDF",
    rb"From \S+ +\w{3} \w{3} (?s:.*)\nFrom \S+ +\w{3} \w{3} ": "mbox",
}
_WORKBOOK_MEMBER = re.compile(rb"\[Content_Types\]|xl/|docProps/")
# Further into a zip file, those few bytes may be part of any member.
_FIRST_MEMBERS = 1 << 12
_PAGE = re.compile(r"\s*(<!--.{0,999}?-->\s*)?<(!doctype\s+html|html)[\s>]", re.I | re.DOTALL)
# Lines of HTML fragments open with these, and are documents like any others.
_INLINE_HTML = "a|b|br|div|em|font|h[1-6]|i|img|li|ol|p|section|span|strong|table|u|ul"
_FIRST_TAG = re.compile(r"\s*<(\?xml|!|[^\W\d][\w:.-]*)([^<>]*)>(\s*\n)?")
_MAX_COMPRESSIONS = 4
_FORMATS_READ = "CSV, TSV, JSON, Excel, Parquet, ORC, text files, or a zip or tar archive of them"


def identified(file: File, request: Request, unpacker: Unpacker) -> File:
    """A file that is to be read as a table, with its true format."""
    # Each read of a remote file is a round trip, and a Parquet file's footer is checked anyway.
    if file.format in ARCHIVES or (file.format == "parquet" and not file.location.is_local):
        return file
    for _ in range(_MAX_COMPRESSIONS):
        head = file.head(1 << 16)
        if (format := _first_match(_SIGNATURES, head)) != "compressed":
            break
        file = unpacker.decompress(file)
    unsupported = _first_match(_UNSUPPORTED_SIGNATURES, head)
    if unsupported or format == "compressed" or (file.format == "binary" and format != "orc"):
        name = unsupported or "." + file.name.rpartition(".")[2]
        raise InputError(
            f"{file.shown}: wenlei does not read this format ({name}). Use {_FORMATS_READ}."
        )
    if format == "zip" and (
        file.format == "excel" or _WORKBOOK_MEMBER.search(head[:_FIRST_MEMBERS])
    ):
        format = "excel"
    return replace(file, format=format or request.settings.input_format or _text_format(file, head))


def holds_rows(head: bytes) -> bool:
    """Whether these bytes start a binary table or mailbox, whether or not wenlei can read it."""
    unsupported = _first_match(_UNSUPPORTED_SIGNATURES, head)
    return _first_match(_SIGNATURES, head) in ("parquet", "orc") or unsupported not in (None, "PDF")


def is_xml(text: str) -> bool:
    """Whether a text is XML that is no web page."""
    first = _FIRST_TAG.match(text)
    if first is None or re.search(r"<html[\s>]", text.partition("<![CDATA[")[0], re.IGNORECASE):
        return False
    name, attributes, is_alone = first.groups()
    is_row = name != "?xml" and "\t" in text.lstrip().partition("\n")[0].strip()
    if is_row or (re.fullmatch(_INLINE_HTML, name, re.IGNORECASE) and not is_alone):
        return False
    # A text may open with a note such as <转载>, which nothing closes.
    return "=" in attributes or re.search(r"</[\w:.-]+>|/>", text) is not None


def refusal_of_xml(file: File) -> InputError:
    return InputError(
        f"{file.shown} is XML, whose records wenlei does not read. Convert it to CSV or JSON "
        "Lines. If each file or each line is one document, give --input-format documents or lines."
    )


def head_text(head: bytes) -> str:
    """A file's first bytes as text, in which at least the ASCII characters are right."""
    with suppress(UnknownEncoding):
        return to_text(head)
    return head.decode(errors="replace")


def _text_format(file: File, head: bytes) -> str:
    """The format of a file that has no binary signature."""
    text = head_text(head)
    if file.format == "xml" or is_xml(text):
        raise refusal_of_xml(file)
    if _PAGE.match(text) and file.format != "text":
        raise InputError(f"{file.shown} is a web page. Open it, and save its table as CSV.")
    if file.format == "text" and (_PAGE.match(text) or is_mail(head)):
        return "mail" if is_mail(head) else "documents"
    if file.format == "text" and re.match(r'\s*(\[\s*)?\{\s*"', text):
        return "json"
    # Many systems export tab-separated text under the name .xls.
    return "csv" if file.format == "excel" else file.format


def _first_match(signatures: dict[bytes, str], head: bytes) -> str | None:
    return next((name for pattern, name in signatures.items() if re.match(pattern, head)), None)
