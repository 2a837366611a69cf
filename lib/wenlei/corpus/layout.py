"""What a set of files is: tables, or documents in class folders."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from wenlei.corpus.archives import Unpacker
from wenlei.corpus.columns import Request
from wenlei.corpus.files import File, Listing, unreadable
from wenlei.errors import InputError
from wenlei.text.decoding import to_text

_TABLES = ("csv", "tsv", "json", "excel", "parquet")
_ARCHIVES = ("zip", "tar")
_NOTES = re.compile(
    r"(readme.*|licen[cs]e.*|copying|notice|说明|class(es)?|labels?|categories|vocab|stop_?words)"
    r"(\.(txt|md|rst))?|dataset_infos?\.json",
    re.IGNORECASE,
)
_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_SPLITS |= {"训练集", "测试集", "验证集"}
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
    waiting = _without_repeats(listings)
    while waiting:
        listing = waiting.pop(0)
        files = [unpacker.decompress(f) if f.format == "compressed" else f for f in listing.files]
        tables = _tables_among(replace(listing, files=files), request, layout.skipped)
        if tables is None:
            folders.append(replace(listing, files=files))
            continue
        tables = [_identified(file, request, unpacker) for file in tables]
        waiting[:0] = [unpacker.unpack(file) for file in tables if file.format in _ARCHIVES]
        layout.tables += [file for file in tables if file.format not in (*_ARCHIVES, "parquet")]
        if parquet := [file for file in tables if file.format == "parquet"]:
            layout.parquet.append(parquet)
    for folder in folders:
        layout.documents += _labelled(folder, len(folders) > 1, request, layout.skipped)
    if folders and request.needs_labels and not layout.tables and not layout.parquet:
        _check_classes(layout.documents, folders[0].shown)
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


def _tables_among(listing: Listing, request: Request, skipped: list[str]) -> list[File] | None:
    """The files to read as tables, or None if these are documents."""
    wanted = request.settings.input_format
    if not listing.files:
        raise InputError(f"{listing.shown} holds no files.")
    if listing.is_file:
        format = listing.files[0].format
        is_document = format not in _ARCHIVES and (wanted or format) == "documents"
        return None if is_document else listing.files
    if wanted == "documents":
        return None
    files = [file for file in listing.files if not _is_side_file(file) and not _is_note(file)]
    texts = [file for file in files if file.format in ("text", "documents")]
    tables = [file for file in files if file.format in (*_TABLES, *_ARCHIVES)]
    tables += texts if wanted else _text_tables(texts)
    is_stray = len(texts) <= _MAX_STRAY_FILES and not any(file.folders for file in texts)
    if not tables or (len(tables) < len(texts) / 2 and not is_stray):
        return None
    read = {file.name for file in tables}
    skipped += [f.shown for f in listing.files if f.name not in read and not _is_side_file(f)]
    return sorted(tables, key=lambda file: file.name)


def _text_tables(texts: list[File]) -> list[File]:
    """The tables among files of no telling name. Many files are judged together, by a few."""
    sample = texts[:: len(texts) // _SAMPLED_FILES + 1]
    tables = [file for file in sample if _looks_like_table(file)]
    if 2 * len(tables) <= len(sample):
        return []
    return tables if sample == texts else texts


def _is_side_file(file: File) -> bool:
    """Among tables, `_SUCCESS`, `_rejected/` and `_temporary/` are not part of the data."""
    return any(step.startswith("_") and "=" not in step for step in (*file.folders, file.base_name))


def _is_note(file: File) -> bool:
    return _NOTES.fullmatch(file.base_name) is not None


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
    if format in _ARCHIVES:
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


def _labelled(
    listing: Listing, is_one_of_several: bool, request: Request, skipped: list[str]
) -> list[tuple[str | None, File]]:
    """Each document with its class: the first folder at which the files' paths part."""
    depth = max(len(file.folders) for file in listing.files)
    files = []
    for file in listing.files:
        is_beside = len(file.folders) < depth or depth == 0
        if is_beside and not listing.is_file and (_is_note(file) or file.format in _TABLES):
            skipped.append(file.shown)
        elif file.base_name != "_SUCCESS":
            files.append(file)
    for level in range(depth):
        classes = {file.folders[level] for file in files if len(file.folders) > level}
        if len(classes) > 1:
            _check_not_splits(classes, level + 1 < depth, listing)
            return [(f.folders[level] if len(f.folders) > level else None, f) for f in files]
    # The shell turns `corpus/*` into one input for each class.
    is_class = is_one_of_several or request.needs_labels
    return [(_parent_name(file) if is_class else None, file) for file in files]


def _parent_name(file: File) -> str:
    return file.name.rpartition("/")[0].rpartition("/")[2] or file.location.parent.name


def _check_not_splits(names: set[str], is_deeper: bool, listing: Listing) -> None:
    if is_deeper and {name.lower() for name in names} <= _SPLITS:
        raise InputError(
            f"{listing.shown}: the folders {', '.join(sorted(names))} look like parts of a corpus, "
            "not classes. Name the one to read, such as its training folder."
        )


def _check_classes(documents: list[tuple[str | None, File]], shown: str) -> None:
    if len({label for label, _ in documents if label}) < 2:
        raise InputError(
            f"{shown} holds documents, but not in two or more class folders. Name the folder "
            "above the class folders or, if the files are tables, give --input-format."
        )
