"""A double-array trie in one int64 array.

Words are spelt in labels, small numbers that stand for characters. A node packs its own label,
its base and a value. Its child for a label is in slot `base + label`, if that slot holds the
same label: no two nodes share a base, so the label proves whose child it is. Slot 0 is the root.
An empty slot is 0, which also serves as a node with no children and no value.
"""

import numpy as np

from wenlei.errors import InputError
from wenlei.jit.kernels import kernel, step

_BASE_BITS, _LABEL_BITS, _VALUE_BITS = 24, 18, 21
_BASE_MASK = (1 << _BASE_BITS) - 1
_LABEL_MASK = (1 << _LABEL_BITS) - 1
_VALUE_MASK = (1 << _VALUE_BITS) - 1
_VALUE_SHIFT = _BASE_BITS + _LABEL_BITS

# Label 0 is that of empty slots. No word holds BREAK, so every walk stops at it.
BREAK, FIRST_LABEL = 1, 2


@step
def slot_of(node: int, label: int) -> int:
    """Where the child of `node` is, if it has one for `label`."""
    return (node & _BASE_MASK) + label


@step
def child(nodes: np.ndarray, node: int, label: int) -> int:
    """The child of `node` for `label`, or 0."""
    found = nodes[np.uintp(slot_of(node, label))]
    return found if found >> _BASE_BITS & _LABEL_MASK == label else 0


@step
def value_of(node: int) -> int:
    return node >> _VALUE_SHIFT & _VALUE_MASK


@step
def set_value(nodes: np.ndarray, slot: int, value: int) -> None:
    nodes[slot] = nodes[slot] & (1 << _VALUE_SHIFT) - 1 | value << _VALUE_SHIFT


@step
def find(nodes: np.ndarray, labels: np.ndarray, start: int, stop: int) -> int:
    """The value of the word `labels[start:stop]`, or 0."""
    node = nodes[0]
    for at in range(start, stop):
        node = child(nodes, node, labels[np.uintp(at)])
        if node == 0:
            break
    return value_of(node)


def with_words(
    nodes: np.ndarray, labels: np.ndarray, offsets: np.ndarray, label_count: int, value_count: int
) -> np.ndarray:
    """A copy of a trie that has a path for each word. New nodes have the value 0."""
    _check_size(label_count <= _LABEL_MASK and value_count <= _VALUE_MASK)
    growing = _GrowingTrie(nodes, label_count)
    at, stops = offsets[:-1], offsets[1:]
    slots = np.zeros(len(at), np.int64)
    while (going := at < stops).any():
        at, stops, slots = at[going], stops[going], slots[going]
        slots = growing.descend(slots, labels[at])
        at = at + 1
    return growing.nodes[: growing.end + label_count].copy()


def _check_size(fits: bool) -> None:
    if not fits:
        raise InputError("The user dictionary is too large: keep it under a million words.")


class _GrowingTrie:
    """Adds one level at a time. A node that gains children moves them all to fresh slots."""

    def __init__(self, nodes: np.ndarray, label_count: int) -> None:
        # Pages of zeros cost nothing until they are written.
        self.nodes = np.zeros(_BASE_MASK + 1, np.int64)
        self.taken_bases = np.zeros(_BASE_MASK + 1, np.bool_)
        self.nodes[: len(nodes)] = nodes
        self.label_count = label_count
        self.first_base = self.end = int(np.flatnonzero(nodes).max(initial=0)) + 1

    def descend(self, parents: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The slot of each parent's child, which is made if it is missing."""
        missing = self._labels(self._bases(parents) + labels) != labels
        if missing.any():
            self._add(np.unique(parents[missing] << _LABEL_BITS | labels[missing]))
        return self._bases(parents) + labels

    def _bases(self, slots: np.ndarray) -> np.ndarray:
        return self.nodes[slots] & _BASE_MASK

    def _labels(self, slots: np.ndarray) -> np.ndarray:
        return self.nodes[slots] >> _BASE_BITS & _LABEL_MASK

    def _add(self, edges: np.ndarray) -> None:
        parents, family = np.unique(edges >> _LABEL_BITS, return_inverse=True)
        old_children, old_family = self._take_children(parents)
        children = np.concatenate([(edges & _LABEL_MASK) << _BASE_BITS, old_children])
        family = np.concatenate([family, old_family])
        sizes = np.bincount(family)
        bases = np.empty(len(parents), np.int64)
        self.end = _place_families(
            self.nodes,
            self.taken_bases,
            children[np.argsort(family, kind="stable")],
            np.concatenate([[0], np.cumsum(sizes)]),
            np.argsort(-sizes, kind="stable"),
            bases,
            self.first_base,
            self.end,
            self.label_count,
        )
        _check_size(self.end > 0)
        self.nodes[parents] = self.nodes[parents] & ~_BASE_MASK | bases

    def _take_children(self, parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Remove the parents' children. Returns them, and the index of each one's parent."""
        bases = self._bases(parents)
        if not bases.any():
            return bases[:0], bases[:0]
        parent_of_base = np.zeros(self.end, np.int32)
        parent_of_base[bases] = np.arange(1, len(parents) + 1)
        parent_of_base[0] = 0
        labels = self.nodes[: self.end] >> _BASE_BITS & _LABEL_MASK
        family = parent_of_base[np.arange(self.end) - labels]
        slots = np.flatnonzero((family > 0) & (labels > 0))
        children = self.nodes[slots]
        self.nodes[slots] = 0
        return children, family[slots] - 1


@kernel
def _place_families(
    nodes: np.ndarray,
    taken_bases: np.ndarray,
    children: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    bases: np.ndarray,
    first_base: int,
    end: int,
    label_count: int,
) -> int:
    """Find a base for each parent's children (a family).

    The search goes on from the last family's base, so it is linear. It starts again each time
    the families' size has halved, so that small ones fill the gaps that large ones left.
    Returns the end of the used slots, or 0 if the trie is full.
    """
    base, swept_size = first_base, len(children) * 2
    for family in order:
        start, stop = offsets[family], offsets[family + 1]
        if (stop - start) * 2 <= swept_size:
            base, swept_size = first_base, stop - start
        while taken_bases[base] or not _fits(nodes, base, children, start, stop):
            base += 1
        if base + 2 * label_count >= len(nodes):
            return 0
        taken_bases[base] = True
        bases[family] = base
        for at in range(start, stop):
            slot = base + (children[at] >> _BASE_BITS & _LABEL_MASK)
            nodes[slot] = children[at]
            end = max(end, slot + 1)
    return end


@step
def _fits(nodes: np.ndarray, base: int, children: np.ndarray, start: int, stop: int) -> bool:
    at = start
    while at < stop and nodes[base + (children[at] >> _BASE_BITS & _LABEL_MASK)] == 0:
        at += 1
    return at == stop
