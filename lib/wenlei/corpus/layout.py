"""What a set of files is: tables, or documents in class folders."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from wenlei.corpus import classes, columns, grids
from wenlei.corpus.archives import Unpacker
from wenlei.corpus.columns import Request
from wenlei.corpus.files import ARCHIVES, TABLES, File, Listing, unreadable
from wenlei.errors import InputError
from wenlei.text.decoding import to_text

_SIDE_NAMES = re.compile(
    r"_(SUCCESS|COMMITTED|temporary|(common_|spark_)?metadata|delta_log|(started|committed)_.*"
    r"|rejected|claim|csv-parts|kept-.*|(run|files)\.json|report\.html|accuracy\.svg|best\.toml"
    r"|comparison\.csv)"
)
_MANY_ROWS = 20
_SAMPLED_FILES = 20
_MAX_STRAY_FILES = 3
_WORKBOOK_MEMBER = re.compile(rb"\[Content_Types\]|xl/|docProps/")
_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "excel",
    b"\x1f\x8b\x08": "compressed",
    b"\xfd7zXZ": "compressed",
    b"%PDF": "binary",
}


@dataclass
class Layout:
    """Tables, groups of Parquet files, labelled documents, and files that are none of these."""

    tables: list[File] = field(default_factory=list)
    parquet: list[list[File]] = field(default_factory=list)
    documents: list[tuple[str | None, File]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def arrange(listings: Sequence[Listing], request: Request, unpacker: Unpacker) -> Layout:
    """Sort all files of all inputs, opening archives on the way."""
    layout = Layout()
    folders: list[Listing] = []
    waiting = _gathered(_without_repeats(listings), request)
    firsts = [file for each in waiting if not each.is_file for file in each.files[:1]]
    are_several_folders = classes.are_in_classes(firsts)
    while waiting:
        listing = _without_hidden(waiting.pop(0), layout.skipped)
        files = [unpacker.decompress(f) if f.format == "compressed" else f for f in listing.files]
        in_classes = are_several_folders or classes.are_in_classes(files)
        tables = _tables_among(replace(listing, files=files), request, layout.skipped, in_classes)
        if tables is None:
            folders.append(replace(listing, files=files))
            continue
        tables = [_identified(file, request, unpacker) for file in tables]
        waiting[:0] = [unpacker.unpack(file) for file in tables if file.format in ARCHIVES]
        layout.tables += [file for file in tables if file.format not in (*ARCHIVES, "parquet")]
        if parquet := [file for file in tables if file.format == "parquet"]:
            layout.parquet.append(parquet)
    for folder in folders:
        layout.documents += classes.labelled(folder, len(folders) > 1, request, layout.skipped)
    if folders and request.needs_labels and not layout.tables and not layout.parquet:
        classes.check(layout.documents, folders[0].shown)
    return layout


def _without_repeats(listings: Sequence[Listing]) -> list[Listing]:
    """A file that two inputs both name is read once."""
    seen: set[str] = set()
    kept = []
    for listing in listings:
        files = [file for file in listing.files if file.location.uri not in seen]
        seen.update(file.location.uri for file in files)
        if files or not listing.files:
            kept.append(replace(listing, files=files))
    return kept


def _gathered(listings: list[Listing], request: Request) -> list[Listing]:
    """The shell turns `corpus/*/*.txt` into many files, which are read as the glob would be."""
    files = [file for listing in listings if listing.is_file for file in listing.files]
    folders = {file.name.rpartition("/")[0] for file in files}
    is_plain = all(file.format in ("text", "documents", "binary") for file in files)
    if request.settings.input_format or not is_plain or not 1 < len(folders) < len(files):
        return listings
    files = [replace(file, folders=tuple(file.name.split("/")[:-1])) for file in files]
    others = [listing for listing in listings if not listing.is_file]
    return [Listing(f"{files[0].shown} and the other files", files), *others]


def _without_hidden(listing: Listing, skipped: list[str]) -> Listing:
    """A name with a leading dot may be a tool's or a class such as `.NET`, so the user is told."""
    if listing.is_file:
        return listing
    hidden = {f.shown for f in listing.files if any(step[0] == "." for step in _steps(f))}
    skipped += sorted(hidden)
    return replace(listing, files=[file for file in listing.files if file.shown not in hidden])


def _steps(file: File) -> tuple[str, ...]:
    return (*file.folders, file.base_name)


def _tables_among(
    listing: Listing, request: Request, skipped: list[str], in_classes: bool
) -> list[File] | None:
    """The files to read as tables, or None if these are documents."""
    wanted = request.settings.input_format
    if not listing.files:
        raise InputError(f"{listing.shown} holds no files.")
    if listing.is_file:
        format = listing.files[0].format
        is_document = format not in ARCHIVES and (wanted or format) == "documents"
        return None if is_document else listing.files
    if wanted == "documents":
        return None
    files = [
        file for file in listing.files if not _is_set_aside(file) and not classes.is_note(file)
    ]
    texts = [file for file in files if file.format in ("text", "documents")]
    tables = [file for file in files if file.format in (*TABLES, *ARCHIVES)]
    tables += texts if wanted else _text_tables(texts, request, in_classes)
    is_stray = len(texts) <= _MAX_STRAY_FILES and not any(file.folders for file in texts)
    if not tables or (len(tables) < len(texts) / 2 and not is_stray):
        return None
    read = {file.name for file in tables}
    skipped += [f.shown for f in listing.files if f.name not in read and not _is_side_file(f)]
    return sorted(tables, key=lambda file: file.name)


def _text_tables(texts: list[File], request: Request, in_classes: bool) -> list[File]:
    """The tables among files of no telling name. Many files are judged together, by a few."""
    sample = texts[:: len(texts) // _SAMPLED_FILES + 1]
    tables = [file for file in sample if _looks_like_table(file)]
    if in_classes and 2 * len(tables) > len(sample):
        tables = [file for file in tables if _is_no_document(file, request)]
    if 2 * len(tables) <= len(sample):
        return []
    return tables if sample == texts else texts


def _is_side_file(file: File) -> bool:
    """Whether Spark or wenlei wrote this beside its results."""
    return any(map(_SIDE_NAMES.fullmatch, _steps(file)))


def _is_set_aside(file: File) -> bool:
    """Among tables, tools mark what is not data with `_`. No tool calls it `_其他`."""
    marked = any(s[0] == "_" and s.isascii() and "=" not in s for s in _steps(file))
    return marked or _is_side_file(file)


def _is_no_document(file: File, request: Request) -> bool:
    """In what may be a class folder, tabs alone do not make a table."""
    head = _head(file, 1 << 18)
    grid = [line.strip().split("\t") for line in to_text(head).split("\n") if line.strip()]
    if head.startswith((b"PAR1", b'{"')) or len(columns.named_roles(grid[0], request)) > 1:
        return True
    if len(grid) >= _MANY_ROWS or grids.label_like(grid, grids.usual_width(grid)):
        raise InputError(
            f"{file.shown} may be a table, or one document in a class folder. "
            "Give --input-format tsv or --input-format documents."
        )
    return False


def _looks_like_table(file: File) -> bool:
    """Whether a file of no telling name is Parquet, JSON Lines or rows with tabs in them."""
    head = _head(file, 1 << 18)
    lines = [line.strip() for line in to_text(head).split("\n") if line.strip()]
    is_rows = len(lines) > 1 and sum("\t" in line for line in lines) >= 0.8 * len(lines)
    return head.startswith((b"PAR1", b'{"')) or is_rows


def _identified(file: File, request: Request, unpacker: Unpacker) -> File:
    """The file with its true format: names lie, as when a workbook is saved as `.csv`."""
    head = _head(file, 1 << 12)
    signed = next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)
    format = file.format
    if format in ARCHIVES:
        return file
    if signed == "compressed":
        return _identified(unpacker.decompress(file), request, unpacker)
    if format == "binary" or signed == "binary":
        raise InputError(
            f"{file.shown}: wenlei does not read this format. "
            "Use CSV, TSV, JSON, Excel, Parquet, text files, or a zip or tar archive of them."
        )
    if signed == "zip" and (format == "excel" or _WORKBOOK_MEMBER.search(head)):
        format = "excel"
    elif head[257:262] == b"ustar":
        format = "tar"
    elif signed or request.settings.input_format:
        format = signed or request.settings.input_format or format
    elif format == "excel":
        format = "csv"  # Many systems export tab-separated text under the name .xls.
    elif format == "text" and re.match(r'\s*(\[\s*)?\{\s*"', to_text(head)):
        format = "json"
    return replace(file, format=format)


def _head(file: File, size: int) -> bytes:
    try:
        with file.open() as stream:
            return stream.read(size)
    except OSError as error:
        raise unreadable(file.shown, error) from None
