"""A forest as an array that holds each attribute's parent."""

from collections.abc import Sequence

import numpy as np

from banlearn.errors import BanlearnError

NONE = -1

Arc = tuple[int, int]


def parents_from(arcs: Sequence[Arc], names: Sequence[str]) -> np.ndarray:
    """Each attribute's parent, or an error that names the arcs that no BAN can have."""
    parents = np.full(len(names), NONE)
    for parent, child in arcs:
        if parents[child] not in (NONE, parent):
            raise BanlearnError(
                f"The arcs give {names[child]!r} two parents, {names[parents[child]]!r} and {names[parent]!r}, "
                "but an attribute has at most one besides the class."
            )
        path = lineage(parents, parent)
        if child in path:
            cycle = [*reversed(path[: path.index(child) + 1]), child]
            raise BanlearnError(f"The arcs form a cycle: {' -> '.join(repr(names[i]) for i in cycle)}.")
        parents[child] = parent
    return parents


def lineage(parents: np.ndarray, node: int) -> list[int]:
    """The node, its parent, and so on up to its root."""
    path = []
    while node != NONE:
        path.append(node)
        node = int(parents[node])
    return path


def children_of(parents: np.ndarray) -> list[list[int]]:
    """Each attribute's children. The last entry, at index NONE, lists the roots."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for child, parent in enumerate(parents.tolist()):
        children[parent].append(child)
    return children


def preorder(parents: np.ndarray) -> list[int]:
    """The attributes depth first, each before its children. Attributes on or below a cycle are left out."""
    children = children_of(parents)
    order, stack = [], children[NONE][::-1]
    while stack:
        order.append(node := stack.pop())
        stack += children[node][::-1]
    return order
