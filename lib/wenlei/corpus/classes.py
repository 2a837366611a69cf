"""The classes that the names of folders and files give to documents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

from wenlei.column_names import is_usual
from wenlei.corpus.columns import Request
from wenlei.corpus.files import ARCHIVES, TABLES, File, Listing, format_of
from wenlei.errors import InputError

_NOTES = re.compile(
    r"(readme.*|licen[cs]e.*|copying|notice|说明|class(es)?|labels?|categories|vocab|stop_?words\w*"
    r"|停用词表?)"
    r"(\.(txt|md|rst))?|dataset_infos?\.json",
    re.IGNORECASE,
)
_ENGLISH_SPLIT = (
    r"(train(ing)?|test(ing)?|dev(elop(ment)?)?|e?val|valid(ation)?|hold_?out|unlabell?ed|unsup)"
)
_CHINESE_SPLIT = "(训练|测试|验证|訓練|測試|驗證)"
# A word for a split, such as train or test, anywhere in a name.
_SPLIT = re.compile(
    rf"(?<![a-z]){_ENGLISH_SPLIT}(set|data)?(?![a-z])|{_CHINESE_SPLIT}集?", re.IGNORECASE
)
# A name that is such a word and no more. 测试 and training alone may well be classes.
_ONLY_SPLIT = re.compile(
    rf"(?!(training|development)$)({_ENGLISH_SPLIT}[ _-]?)+(set|data|corpus|\d+)?"
    rf"|{_CHINESE_SPLIT}(集|数据|语料|样本|文本|文件|數據|語料)",
    re.IGNORECASE,
)
_LONGEST_CLASS_NAME = 20
_MAX_CLASS_FILES = 50


def is_note(file: File) -> bool:
    """Whether a file is named like a description of a corpus."""
    return _NOTES.fullmatch(file.base_name) is not None


def are_in_classes(files: Sequence[File]) -> bool:
    """Whether text files lie in several folders, other than partitions and splits."""
    texts = (x for x in files if x.format in ("text", "xml") and not (is_note(x) or x.is_part))
    folders = {file.folder for file in texts if "/_rejected/" not in file.name}
    names = [folder.rpartition("/")[2] for folder in folders]
    return len(folders) > 1 and not all(_SPLIT.search(name) or "=" in name for name in names)


def labelled(
    listing: Listing, is_one_of_several: bool, request: Request, skipped: list[str]
) -> list[tuple[str | None, File]]:
    """Each document with its class: the first folder at which the files' paths differ."""
    depth = max(len(file.folders) for file in listing.files)
    files = []
    for file in listing.files:
        is_beside = len(file.folders) < depth or depth == 0
        if is_beside and not listing.is_file and (is_note(file) or file.format in TABLES):
            skipped.append(file.shown)
        elif file.base_name != "_SUCCESS":
            files.append(file)
    for level in range(depth):
        names = {file.folders[level] for file in files if len(file.folders) > level}
        if len(names) > 1 and not _are_partitions(names, request):
            if level + 1 < depth and all(map(_SPLIT.search, names)):
                raise _splits_error(sorted(names), listing.shown)
            return [(f.folders[level] if len(f.folders) > level else None, f) for f in files]
    # The shell turns `corpus/*` into one input for each class.
    is_class = is_one_of_several or request.needs_labels
    return [(_parent_name(file) if is_class else None, file) for file in files]


def with_partition_values(
    documents: list[tuple[str | None, File]], request: Request
) -> list[tuple[str | None, File]]:
    """Folders such as dt=2026-03-01 give no class, and label=体育 gives its value."""
    names = {label for label, _ in documents if label}
    if _shared_key(names) is None:
        return documents
    if _are_partitions(names, request):
        return [(None, file) for _, file in documents]
    return [(label and unquote(label.partition("=")[2]), file) for label, file in documents]


def check(documents: list[tuple[str | None, File]], shown: str, request: Request) -> None:
    """Refuse documents that have too few classes to learn from, or a split among them."""
    names = sorted({label for label, _ in documents if label})
    if len(names) < 2:
        raise InputError(
            f"{shown} holds documents, but not in two or more class folders. Name the folder "
            "above the class folders. If each file is a class with a document on each line, give "
            "--input-format lines, and if the files are tables, give their --input-format."
        )
    if request.settings.input_format == "documents":
        return
    if all(map(_SPLIT.search, names)) or {"训练", "测试"} <= set(names):
        raise _splits_error(names, shown)
    # Among Chinese class names, an English name that starts with such a word is a split.
    in_chinese = 2 * sum(name.isascii() for name in names) < len(names)
    suspects = [name for name in names if _SPLIT.match(name)]
    if splits := [x for x in suspects if _ONLY_SPLIT.fullmatch(x) or (in_chinese and x.isascii())]:
        raise InputError(
            f"{shown}: the folder {splits[0]} looks like a split of the corpus, not a class. Name "
            "the class folders, or one split that holds them. If it is a class, give "
            "--input-format documents."
        )
    for name in filter(_SPLIT.fullmatch, suspects):
        request.warn(f"The folder {name} is taken for a class, and not for a split of the corpus.")


def warn_of_splits(tables: Sequence[File], request: Request) -> None:
    """Warn if a folder's tables are several splits of a corpus, which are read as one."""
    paths = ("/".join([*file.folders, file.base_name]) for file in tables)
    splits = sorted({found[0].lower() for path in paths if (found := _SPLIT.search(path))})
    if request.needs_labels and len(splits) > 1:
        request.warn(
            f"The splits {', '.join(splits)} are read as one corpus. Name one to use just it."
        )


def named_after_classes(files: Sequence[File], request: Request, shown: str) -> list[File] | None:
    """Files of plain lines, each with the class that its name gives, if the names are classes."""
    names = [file.base_name.removesuffix(".gz").rsplit(".", 1)[0] for file in files]
    if len({file.folder for file in files}) > 1:
        names = list(map(_parent_name, files))
    elif len(set(names)) < len(names):
        # Here the suffixes differ, as in reviews.pos and reviews.neg.
        names = [file.base_name for file in files]
    if all(splits := [_SPLIT.search(name) for name in names]):
        if len({split[0].lower() for split in splits if split}) > 1:
            raise _splits_error(sorted(set(names)), shown)
        # All files are of one split, whose name is not part of the class: train_sports is sports.
        names = [_SPLIT.sub("", name, count=1).strip(" ._-") for name in names]
    elif any(_ONLY_SPLIT.fullmatch(name.rpartition(".")[2]) for name in names):
        raise _splits_error(sorted(set(names)), shown)
    unnumbered = [re.sub(r"[ _-]*\d+$", "", name) for name in names]
    if request.settings.input_format:
        # 体育_1 and 体育_2 are two files of one class.
        is_grouped = all(unnumbered) and 1 < len(set(unnumbered)) < len(set(names))
        names = unnumbered if is_grouped else names
    elif len(set(unnumbered)) < len(names) or not _could_be_classes(names):
        return None
    return [replace(file, label=name) for file, name in zip(files, names, strict=True)]


def _could_be_classes(names: list[str]) -> bool:
    """Many or long names suggest articles, and names such as x and y suggest columns."""
    are_columns = any(name.lower() in ("", "x", "y", "text", "label") for name in names)
    are_few = len(names) <= _MAX_CLASS_FILES and max(map(len, names)) <= _LONGEST_CLASS_NAME
    return are_few and not are_columns


def _shared_key(names: set[str]) -> str | None:
    """The key of folders that are all named `key=value`."""
    keys = {name.partition("=")[0] if "=" in name else None for name in names}
    return keys.pop() if len(keys) == 1 else None


def _are_partitions(names: set[str], request: Request) -> bool:
    key = _shared_key(names)
    return key is not None and not (key == request.given("label") or is_usual(key, "label"))


def _parent_name(file: File) -> str:
    name = file.folder.rpartition("/")[2] or file.location.parent.name
    if format_of(name) in ARCHIVES:
        return name.rpartition(".")[0].removesuffix(".tar")
    return name


def _splits_error(names: list[str], shown: str) -> InputError:
    return InputError(
        f"{shown}: {', '.join(names[:8])} look like parts of a corpus, not classes. "
        "Name the one split to read, such as its training folder, or name the classes themselves."
    )
