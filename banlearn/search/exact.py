"""The best of all structures, in O(d²)."""

from dataclasses import dataclass

import numpy as np


def exact(payoffs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    gains, as_root = payoffs[:-1], payoffs[-1]
    undirected = not as_root.any() and np.array_equal(gains, gains.T)
    return maximum_forest(gains) if undirected else maximum_branching(payoffs)


def maximum_forest(gains: np.ndarray) -> np.ndarray:
    """Prim's algorithm on the positive gains, starting a new tree when none is left."""
    top = len(gains)
    parents = np.full(top, top)
    best_gains = np.zeros(top)  # of an arc from the forest so far
    outside = np.ones(top, bool)
    for _ in range(top):
        node = best_gains.argmax()
        outside[node] = False
        best_gains[node] = -np.inf
        closer = (gains[node] > best_gains) & outside
        best_gains[closer] = gains[node, closer]
        parents[closer] = node
    return parents


@dataclass(frozen=True)
class _Entrances:
    """For each possible parent, the payoff of its best arc into a node, and the attribute where that arc lands."""

    payoffs: np.ndarray
    landings: np.ndarray

    def best_arc(self) -> tuple[int, int]:
        """A tie goes to the top, which is last."""
        top = len(self.payoffs) - 1
        parent = top if self.payoffs[top] == self.payoffs.max() else int(self.payoffs.argmax())
        return parent, int(self.landings[parent])


def maximum_branching(payoffs: np.ndarray) -> np.ndarray:
    """Chu, Liu and Edmonds: give each node its best parent, and merge the nodes of any cycle into a new node."""
    top = payoffs.shape[1]
    entrances = {j: _Entrances(payoffs[:, j], np.broadcast_to(j, top + 1)) for j in range(top)}
    owners = np.arange(top + 1)  # the outermost node that holds each attribute
    arcs: dict[int, tuple[int, int]] = {}  # each node's best
    merged_into: dict[int, int] = {}
    reaches_top = {top}
    newest = top
    for start in range(top):
        path: dict[int, None] = {}  # an ordered set
        node = int(owners[start])
        while node not in reaches_top:
            if node in path:
                cycle = _pop_back_to(path, node)
                newest += 1
                node = newest
                merged_into.update((member, node) for member in cycle)
                owners[np.isin(owners, cycle)] = node
                entrances[node] = _merged([entrances.pop(member) for member in cycle], inside=owners == node)
            path[node] = None
            arcs[node] = entrances[node].best_arc()
            node = int(owners[arcs[node][0]])
        reaches_top.update(path)
    return _expanded(arcs, merged_into, top)


def _pop_back_to(path: dict[int, None], node: int) -> list[int]:
    popped = []
    while node in path:
        popped.append(path.popitem()[0])
    return popped


def _merged(members: list[_Entrances], inside: np.ndarray) -> _Entrances:
    """An arc into a cycle is worth its payoff less that of the cycle's arc which it replaces."""
    best = _Entrances(np.full(len(inside), -np.inf), np.zeros(len(inside), np.int32))
    for member in members:
        relative = member.payoffs - member.payoffs.max()
        better = (relative > best.payoffs) & ~inside
        best.payoffs[better] = relative[better]
        best.landings[better] = member.landings[better]
    return best


def _expanded(arcs: dict[int, tuple[int, int]], merged_into: dict[int, int], top: int) -> np.ndarray:
    """From the outermost node in: a node's arc displaces those of the nodes inside it where it lands."""
    parents = np.full(top, top)
    displaced = set()
    for node in sorted(arcs, reverse=True):
        if node in displaced:
            continue
        parent, inner = arcs[node]
        parents[inner] = parent
        while inner != node:
            displaced.add(inner)
            inner = merged_into[inner]
    return parents
