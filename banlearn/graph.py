"""The arcs between attributes, which are known by their positions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from banlearn.errors import BanlearnError

Arc = tuple[int, int]  # (parent, child)


@dataclass(frozen=True)
class Dag:
    """A directed acyclic graph, in which parents[i] are attribute i's parents besides the class."""

    parents: tuple[tuple[int, ...], ...]

    @classmethod
    def without_arcs(cls, size: int) -> "Dag":
        return cls(((),) * size)

    @classmethod
    def of_arcs(cls, arcs: Iterable[Arc], names: Sequence[str]) -> "Dag":
        """The graph with those arcs, or an error that names a cycle among them."""
        parents: list[set[int]] = [set() for _ in names]
        for parent, child in arcs:
            parents[child].add(parent)
        try:
            TopologicalSorter({child: each for child, each in enumerate(parents) if each}).prepare()
        except CycleError as error:
            cycle = " -> ".join(repr(names[i]) for i in error.args[1])
            raise BanlearnError(f"The arcs form a cycle: {cycle}.") from None
        return cls(tuple(tuple(sorted(each)) for each in parents))

    def __len__(self) -> int:
        return len(self.parents)

    def family(self, node: int) -> tuple[int, ...]:
        """Its parents and then itself, which is the order of its table's axes."""
        return (*self.parents[node], node)

    @property
    def most_parents(self) -> int:
        return max(map(len, self.parents), default=0)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                children[parent].append(child)
        return children

    @cached_property
    def order(self) -> list[int]:
        """The attributes depth first, each after all of its parents."""
        parents_left = [len(parents) for parents in self.parents]
        stack = [node for node in reversed(range(len(self))) if not parents_left[node]]
        order = []
        while stack:
            order.append(stack.pop())
            for child in reversed(self.children[order[-1]]):
                parents_left[child] -= 1
                if not parents_left[child]:
                    stack.append(child)
        return order

    @cached_property
    def arcs(self) -> list[Arc]:
        """From the roots down."""
        return [(parent, child) for child in self.order for parent in self.parents[child]]
