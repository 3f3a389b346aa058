"""Hill climbing from random structures."""

import numpy as np

RESTARTS = 10


def greedy(payoffs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    attributes = np.arange(payoffs.shape[1])
    peaks = (_climb(payoffs, _random_structure(payoffs, rng)) for _ in range(RESTARTS))
    return max(peaks, key=lambda parents: payoffs[parents, attributes].sum())


def _closes_a_cycle(parents: np.ndarray, parent: int, child: int) -> bool:
    while parent not in (child, len(parents)):
        parent = int(parents[parent])
    return parent == child


def _random_structure(payoffs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top = payoffs.shape[1]
    has_required_arc = np.isinf(payoffs[top])
    parents = np.where(has_required_arc, payoffs.argmax(0), top)
    for child in rng.permutation(np.flatnonzero(~has_required_arc)):
        parent = int(rng.integers(top + 1))
        if np.isfinite(payoffs[parent, child]) and not _closes_a_cycle(parents, parent, child):
            parents[child] = parent
    return parents


def _climb(payoffs: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Sweep over the attributes until no move helps any."""
    moved = True
    while moved:
        moved = False
        for child in range(len(parents)):
            moved |= _reparent(payoffs, parents, child)
            moved |= _reverse(payoffs, parents, child)
    return parents


def _reparent(payoffs: np.ndarray, parents: np.ndarray, child: int) -> bool:
    """Add, remove or replace the child's arc: take the best parent, or the top, that closes no cycle."""
    offers = payoffs[:, child]
    better = np.flatnonzero(offers > offers[parents[child]])
    for parent in better[np.argsort(-offers[better], kind="stable")].tolist():
        if not _closes_a_cycle(parents, parent, child):
            parents[child] = parent
            return True
    return False


def _reverse(payoffs: np.ndarray, parents: np.ndarray, child: int) -> bool:
    """Turn the child's arc round. The child becomes a root, or takes over its parent's parent."""
    top = len(parents)
    parent = parents[child]
    if parent == top:
        return False
    grandparent = parents[parent]
    above = max((top, grandparent), key=lambda node: payoffs[node, child])
    if payoffs[child, parent] + payoffs[above, child] <= payoffs[parent, child] + payoffs[grandparent, parent]:
        return False
    parents[parent] = child
    parents[child] = above
    return True
