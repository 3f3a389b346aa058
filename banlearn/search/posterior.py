"""The probability of each arc, summed over every structure."""

import numpy as np


def arc_posteriors(payoffs: np.ndarray) -> np.ndarray:
    """p[i, j]: the probability of the arc i → j, when a structure's is proportional to exp(its total payoff).

    The matrix-tree theorem gives the sum Z over structures as a determinant, which rounding ruins at large gains.
    So nodes are eliminated one by one in log space, which never subtracts, and Z is the product of their inflows.
    Running that backwards gives ∂ ln Z / ∂ payoff, which is the arc's probability.
    """
    size = payoffs.shape[1]
    start = np.full((size + 1, size + 1), -np.inf)
    start[:, 1:] = np.roll(payoffs, 1, axis=0)  # the top becomes node 0, which is never eliminated
    flows = start.copy()
    inflows = np.zeros(size + 1)

    def detours(k: int) -> np.ndarray:
        """The flow of going i → k → j."""
        return (flows[:k, k] - inflows[k])[:, None] + flows[k, :k]

    for k in range(size, 0, -1):
        inflows[k] = np.logaddexp.reduce(flows[:k, k])
        np.logaddexp(flows[:k, :k], detours(k), out=flows[:k, :k])

    final = np.where(np.isfinite(flows), flows, 0)
    p = np.zeros_like(flows)  # of each arc as it stood when one of its ends was eliminated
    for k in range(1, size + 1):
        through_k = p[:k, :k] * np.exp(detours(k) - final[:k, :k])
        p[k, :k] = through_k.sum(0)
        p[:k, k] = through_k.sum(1) + (1 - through_k.sum()) * np.exp(flows[:k, k] - inflows[k])
    return np.clip(p * np.exp(start - final), 0, 1)[1:, 1:]
