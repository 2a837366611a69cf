"""Numbering 64-bit keys: a hash table that works a whole array at a time."""

import numpy as np

from wenlei.jit.kernels import kernel, step

_KEY, _NUMBER = 0, 1


class KeyTable:
    """Numbers keys from 0 in order of first appearance. Keys must be hashes already."""

    def __init__(self, keys: np.ndarray | None = None) -> None:
        self.size = 0
        # A slot holds its key and its number plus one, so that zeros are an empty table.
        self._slots = np.zeros((1, 2), np.uint64)
        if keys is not None:
            self.add(keys)

    def add(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key's number, and the index in `keys` of each new key's first appearance."""
        needed = (self.size + len(keys)) * 3 // 2 + 1
        if needed > len(self._slots):
            self._slots = _regrown(self._slots, 1 << needed.bit_length())
        numbers, firsts = _add(self._slots, self.size, keys)
        self.size += len(firsts)
        return numbers, firsts

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's number, or -1."""
        return _find(self._slots, keys)


@step
def _slot_of(slots: np.ndarray, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot, _KEY] != key and slots[slot, _NUMBER] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _add(slots: np.ndarray, size: int, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int64)
    new = 0
    for at in range(len(keys)):
        slot = _slot_of(slots, keys[at])
        if slots[slot, _NUMBER] == 0:
            firsts[new] = at
            new += 1
            slots[slot, _KEY] = keys[at]
            slots[slot, _NUMBER] = size + new
        numbers[at] = np.int64(slots[slot, _NUMBER]) - 1
    return numbers, firsts[:new].copy()


@kernel
def _find(slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        numbers[at] = np.int64(slots[_slot_of(slots, keys[at]), _NUMBER]) - 1
    return numbers


@kernel
def _regrown(old: np.ndarray, capacity: int) -> np.ndarray:
    slots = np.zeros((capacity, 2), np.uint64)
    for at in range(len(old)):
        if old[at, _NUMBER] != 0:
            slot = _slot_of(slots, old[at, _KEY])
            slots[slot, _KEY] = old[at, _KEY]
            slots[slot, _NUMBER] = old[at, _NUMBER]
    return slots
