"""Hill climbing from random structures."""

import numpy as np

from banlearn.search.forests import NONE, lineage

RESTARTS = 10


def greedy(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    nodes = np.arange(weights.shape[1])
    peaks = (_climb(weights, _random_structure(weights, rng)) for _ in range(RESTARTS))
    return max(peaks, key=lambda parents: weights[parents, nodes].sum())


def _random_structure(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = weights.shape[1]
    required = np.isinf(weights[NONE])
    parents = np.where(required, weights.argmax(0), NONE)
    for child in rng.permutation(np.flatnonzero(~required)):
        parent = int(rng.integers(NONE, size))
        if np.isfinite(weights[parent, child]) and child not in lineage(parents, parent):
            parents[child] = parent
    return parents


def _climb(weights: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Sweep over the attributes until no move helps any."""
    while sum(_reparent(weights, parents, j) + _reverse(weights, parents, j) for j in range(len(parents))):
        pass
    return parents


def _reparent(weights: np.ndarray, parents: np.ndarray, child: int) -> bool:
    """Add, remove or replace the child's arc: take the best parent, or none, that closes no cycle."""
    column = weights[:, child]
    better = np.flatnonzero(column > column[parents[child]])
    for row in better[np.argsort(-column[better], kind="stable")].tolist():
        parent = NONE if row == len(parents) else row
        if child not in lineage(parents, parent):
            parents[child] = parent
            return True
    return False


def _reverse(weights: np.ndarray, parents: np.ndarray, child: int) -> bool:
    """Turn the child's arc round. The child becomes a root, or takes over its parent's parent."""
    parent = parents[child]
    if parent == NONE:
        return False
    above = max((NONE, parents[parent]), key=lambda node: weights[node, child])
    if weights[child, parent] + weights[above, child] <= weights[parent, child] + weights[parents[parent], parent]:
        return False
    parents[parent], parents[child] = child, above
    return True
