"""Whether a corpus's labels are classes that can be learnt."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from wenlei.errors import InputError, several_labels
from wenlei.settings import MOST_CLASSES

# Up to so many classes of one document may be a few examples, and are quick to learn anyway.
_MOST_LONE_CLASSES = 20
_SEPARATORS = ("|", ",;，；", "、", "/", "+", "&", " \t\n")
# What stands around each label where a list was written as text, as in ['a', 'b'].
_LIST_SIGNS = " []{}()'\""


def check_number(class_sizes: Mapping[str, int]) -> None:
    classes = len(class_sizes)
    if classes < 2:
        found = f"only one class, {min(class_sizes)!r}" if classes else "no labelled documents"
        raise InputError(f"The input has {found}, and at least two classes are needed.")
    if classes > MOST_CLASSES:
        raise InputError(
            f"The input has {classes:,} classes, and the limit is {MOST_CLASSES:,}. "
            "Is --label-column right?"
        )


def check_not_ids(class_sizes: Mapping[str, int]) -> None:
    """Refuse labels of which most documents have one to themselves."""
    alone, documents = sum(size == 1 for size in class_sizes.values()), sum(class_sizes.values())
    if alone > max(_MOST_LONE_CLASSES, documents / 2):
        raise InputError(
            f"{alone:,} of {documents:,} documents have a label that no other has, as if the "
            "labels were ids. Is --label-column right? To train on one example for each class, "
            "give --validation 0."
        )


def check_single(labels: Iterable[str]) -> None:
    """Refuse labels that are proved to be lists: one is made up of others, or reorders another."""
    names = sorted(labels)
    for separators in _SEPARATORS:
        if combined := _first_combination(names, re.compile(f"[{re.escape(separators)}]")):
            raise InputError(
                f"{several_labels(f'The label {combined!r}')} If it is the name of one class, "
                "give --label-separator none."
            )


def _first_combination(labels: list[str], separator: re.Pattern[str]) -> str | None:
    parts = {
        label: tuple(filter(None, (part.strip(_LIST_SIGNS) for part in separator.split(label))))
        for label in labels
    }
    # The distinct lists of parts, under each one's least part.
    lists: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for own in filter(None, parts.values()):
        lists[min(own)].add(own)
    for label, own in parts.items():
        if len(whole := set(own)) > 1:
            within = (x for part in whole for x in lists[part] if x != own and whole.issuperset(x))
            if whole == set().union(*within):
                return label
    return None
