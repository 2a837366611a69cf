"""The data files of the installed jieba, read without running any of its code."""

import pickle
import zlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from wenlei.jit.cache import Arrays, cached_arrays
from wenlei.jit.kernels import fingerprint
from wenlei.jit.once import locked_cache

# What jieba's models give for a character that a state never emitted.
UNSEEN = -3.14e100


def _read(*parts: str) -> bytes:
    """A file of jieba's, through its loader, which can also read from a zip file."""
    spec: Any = find_spec("jieba")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("wenlei needs jieba's dictionary: pip install jieba==0.42.1")
    return spec.loader.get_data(str(Path(spec.origin).parent.joinpath(*parts)))


def read_dictionary() -> tuple[list[str], list[int], list[str]]:
    """Words, frequencies and tags."""
    fields = _read("dict.txt").decode().split()
    return fields[0::3], list(map(int, fields[1::3])), fields[2::3]


def read_model(package: str, name: str) -> Any:
    """One table of a hidden Markov model, which jieba ships as a pickle."""
    return pickle.loads(_read(package, f"{name}.p"))


def cached_tables(name: str, build: Callable[[], Arrays]) -> Arrays:
    """`build()`, kept until its code or jieba's dictionary changes."""
    key = f"{fingerprint(build.__code__.co_filename)}-{_dictionary_checksum():08x}"
    return cached_arrays(f"{name}-{key}", build)


@locked_cache
def _dictionary_checksum() -> int:
    return zlib.crc32(_read("dict.txt"))
