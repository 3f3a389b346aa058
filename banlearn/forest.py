"""The arcs between attributes, which are known by their positions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from banlearn.errors import BanlearnError

Arc = tuple[int, int]  # (parent, child)


@dataclass(frozen=True)
class Forest:
    """parents[i] is attribute i's parent besides the class, or None if it is a root."""

    parents: tuple[int | None, ...]

    @classmethod
    def without_arcs(cls, size: int) -> "Forest":
        return cls((None,) * size)

    @classmethod
    def of_arcs(cls, arcs: Iterable[Arc], names: Sequence[str]) -> "Forest":
        """The forest with those arcs, or an error that names the arcs that no BAN can have."""
        parents: list[int | None] = [None] * len(names)
        for parent, child in arcs:
            earlier = parents[child]
            if earlier is not None and earlier != parent:
                raise BanlearnError(
                    f"The arcs give {names[child]!r} two parents, {names[earlier]!r} and {names[parent]!r}, "
                    "but an attribute has at most one besides the class."
                )
            path = _lineage(parents, parent)
            if child in path:
                cycle = [*reversed(path[: path.index(child) + 1]), child]
                raise BanlearnError(f"The arcs form a cycle: {' -> '.join(repr(names[i]) for i in cycle)}.")
            parents[child] = parent
        return cls(tuple(parents))

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def roots(self) -> list[int]:
        return [node for node, parent in enumerate(self.parents) if parent is None]

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for child, parent in enumerate(self.parents):
            if parent is not None:
                children[parent].append(child)
        return children

    @cached_property
    def downward(self) -> list[int]:
        """The attributes depth first, each before its children."""
        order = []
        stack = self.roots[::-1]
        while stack:
            node = stack.pop()
            order.append(node)
            stack += self.children[node][::-1]
        return order

    @cached_property
    def upward(self) -> list[int]:
        """The attributes, each after its children."""
        return self.downward[::-1]

    @cached_property
    def arcs(self) -> list[Arc]:
        """Tree by tree, from the roots down."""
        return [(parent, child) for child in self.downward if (parent := self.parents[child]) is not None]

    @cached_property
    def depths(self) -> list[int]:
        """The arcs between each attribute and its root."""
        depths = [0] * len(self)
        for parent, child in self.arcs:
            depths[child] = depths[parent] + 1
        return depths

    def ancestors(self, node: int) -> list[int]:
        """Its parent, and so on up to its root."""
        return _lineage(self.parents, node)[1:]

    def table_shape(self, node: int, n_levels: Sequence[int]) -> tuple[int, int]:
        """(the parent's levels, the node's own). A root's table has a parent axis of length 1."""
        parent = self.parents[node]
        return 1 if parent is None else n_levels[parent], n_levels[node]

    def rooted_at(self, roots: Iterable[int]) -> "Forest":
        """The same links, turned so that each of those attributes is the root of its tree."""
        parents = list(self.parents)
        for root in roots:
            for parent, child in pairwise(_lineage(self.parents, root)):
                parents[child] = parent
            parents[root] = None
        return Forest(tuple(parents))

    def placed(self, places: Sequence[int], size: int) -> "Forest":
        """The same arcs among `size` attributes, where attribute i is now at places[i]."""
        parents: list[int | None] = [None] * size
        for parent, child in self.arcs:
            parents[places[child]] = int(places[parent])
        return Forest(tuple(parents))


def _lineage(parents: Sequence[int | None], node: int) -> list[int]:
    """The node, its parent, and so on up to its root."""
    path = [node]
    while (parent := parents[path[-1]]) is not None:
        path.append(parent)
    return path
