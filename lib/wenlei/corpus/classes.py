"""The classes that folders give to documents."""

import re
from collections.abc import Sequence

from wenlei.corpus.columns import Request
from wenlei.corpus.files import ARCHIVES, TABLES, File, Listing, format_of
from wenlei.errors import InputError

_NOTES = re.compile(
    r"(readme.*|licen[cs]e.*|copying|notice|说明|class(es)?|labels?|categories|vocab|stop_?words)"
    r"(\.(txt|md|rst))?|dataset_infos?\.json",
    re.IGNORECASE,
)
_SPLIT = re.compile(
    r"(?<![a-z])(train(ing)?|test(ing)?|dev|val(id(ation)?)?)(set|data)?(?![a-z])"
    r"|训练|测试|验证|訓練|測試|驗證",
    re.IGNORECASE,
)


def is_note(file: File) -> bool:
    """Whether a file is named like a description of a corpus."""
    return _NOTES.fullmatch(file.base_name) is not None


def are_in_classes(files: Sequence[File]) -> bool:
    """Whether text files lie in several folders, other than those for training and testing."""
    texts = (file for file in files if file.format == "text" and not is_note(file))
    folders = {file.name.rpartition("/")[0] for file in texts if "/_rejected/" not in file.name}
    return len(folders) > 1 and not all(_SPLIT.search(f.rpartition("/")[2]) for f in folders)


def labelled(
    listing: Listing, is_one_of_several: bool, request: Request, skipped: list[str]
) -> list[tuple[str | None, File]]:
    """Each document with its class: the first folder at which the files' paths part."""
    depth = max(len(file.folders) for file in listing.files)
    files = []
    for file in listing.files:
        is_beside = len(file.folders) < depth or depth == 0
        if is_beside and not listing.is_file and (is_note(file) or file.format in TABLES):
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
    name = file.name.rpartition("/")[0].rpartition("/")[2] or file.location.parent.name
    if format_of(name) in ARCHIVES:
        return name.rpartition(".")[0].removesuffix(".tar")
    return name


def _check_not_splits(names: set[str], is_deeper: bool, listing: Listing) -> None:
    if is_deeper and all(map(_SPLIT.search, names)):
        raise InputError(
            f"{listing.shown}: the folders {', '.join(sorted(names))} look like parts of a corpus, "
            "not classes. Name the one to read, such as its training folder."
        )


def check(documents: list[tuple[str | None, File]], shown: str) -> None:
    """Refuse documents that have too few classes to learn from."""
    if len({label for label, _ in documents if label}) < 2:
        raise InputError(
            f"{shown} holds documents, but not in two or more class folders. Name the folder "
            "above the class folders or, if the files are tables, give --input-format."
        )
