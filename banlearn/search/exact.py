"""The best of all structures, in O(d²)."""

import numpy as np

from banlearn.search.forests import NONE


def exact(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    undirected = not weights[NONE].any() and np.array_equal(weights[:NONE], weights[:NONE].T)
    return maximum_forest(weights[:NONE]) if undirected else maximum_branching(weights)


def maximum_forest(gains: np.ndarray) -> np.ndarray:
    """Prim's algorithm on the positive gains, starting a new tree when none is left."""
    size = len(gains)
    parents, best, outside = np.full(size, NONE), np.zeros(size), np.ones(size, bool)
    for _ in range(size):
        node = best.argmax()
        outside[node], best[node] = False, -np.inf
        closer = (gains[node] > best) & outside
        best[closer], parents[closer] = gains[node, closer], node
    return parents


def maximum_branching(weights: np.ndarray) -> np.ndarray:
    """Chu, Liu and Edmonds: give each node its best parent, and merge the nodes of any cycle into one."""
    size = weights.shape[1]
    # For each live node: the best weight from every attribute into it, and the attribute where that arc lands.
    incoming = {j: (weights[:, j], np.broadcast_to(j, size + 1)) for j in range(size)}
    owner = np.append(np.arange(size), NONE)  # the live node that holds each attribute
    chosen: dict[int, tuple[int, int]] = {}
    merged_into: dict[int, int] = {}
    settled, n_nodes = {NONE}, size
    for start in range(size):
        path: dict[int, None] = {}
        node = int(owner[start])
        while node not in settled:
            if node in path:
                cycle = [path.popitem()[0]]
                while cycle[-1] != node:
                    cycle.append(path.popitem()[0])
                node, n_nodes = n_nodes, n_nodes + 1
                merged_into.update(dict.fromkeys(cycle, int(node)))
                owner[np.isin(owner, cycle)] = node
                incoming[node] = _merge([incoming.pop(member) for member in cycle], owner == node)
            weight, lands = incoming[node]
            source = NONE if weight[NONE] == weight.max() else int(weight.argmax())
            chosen[node], path[node] = (source, int(lands[source])), None
            node = int(owner[source])
        settled.update(path)
    return _expand(chosen, merged_into, size)


def _merge(members: list[tuple[np.ndarray, np.ndarray]], inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An arc into a cycle is worth its weight less that of the cycle's arc which it replaces."""
    best, lands = np.full(len(inside), -np.inf), np.zeros(len(inside), np.int32)
    for weight, member_lands in members:
        relative = weight - weight.max()
        better = (relative > best) & ~inside
        best[better], lands[better] = relative[better], member_lands[better]
    return best, lands


def _expand(chosen: dict[int, tuple[int, int]], merged_into: dict[int, int], size: int) -> np.ndarray:
    """From the outermost node in: a node's arc displaces those of the nodes inside it where it lands."""
    parents, displaced = np.full(size, NONE), set()
    for node in sorted(chosen, reverse=True):
        if node not in displaced:
            source, inner = chosen[node]
            parents[inner] = source
            while inner != node:
                displaced.add(inner)
                inner = merged_into[inner]
    return parents
