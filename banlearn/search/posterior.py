"""The probability of each arc, summed over every structure."""

import numpy as np
from scipy.special import logsumexp

from banlearn.search.forests import NONE


def arc_posteriors(weights: np.ndarray) -> np.ndarray:
    """p[i, j]: the probability of the arc i → j, when a structure's is proportional to exp(its total weight).

    The matrix-tree theorem gives the sum Z over structures as a determinant, which rounding ruins at large gains.
    So nodes are eliminated one by one in log space, which never subtracts, and Z is the product of their inflows.
    Running that backwards gives ∂ ln Z / ∂ weight, which is the arc's probability.
    """
    size = weights.shape[1]
    start = np.full((size + 1, size + 1), -np.inf)  # node 0 is the parent of the roots
    start[0, 1:], start[1:, 1:] = weights[NONE], weights[:NONE]
    w, inflow = start.copy(), np.zeros(size + 1)

    def detours(k: int) -> np.ndarray:
        """The weight of going i → k → j."""
        return (w[:k, k] - inflow[k])[:, None] + w[k, :k]

    for k in range(size, 0, -1):
        inflow[k] = logsumexp(w[:k, k])
        np.logaddexp(w[:k, :k], detours(k), out=w[:k, :k])
    final = np.where(np.isfinite(w), w, 0)
    p = np.zeros_like(w)  # of each arc as it stood when one of its ends was eliminated
    for k in range(1, size + 1):
        through = p[:k, :k] * np.exp(detours(k) - final[:k, :k])
        p[k, :k] = through.sum(0)
        p[:k, k] = through.sum(1) + (1 - through.sum()) * np.exp(w[:k, k] - inflow[k])
    return np.clip(p * np.exp(start - final), 0, 1)[1:, 1:]
