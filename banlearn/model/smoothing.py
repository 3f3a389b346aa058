"""From counts to probability tables. Arrays are laid out as in `banlearn.scores`, with one batch axis."""

from math import inf
from numbers import Real

import numpy as np

from banlearn.errors import BanlearnError

STRENGTHS = 2.0 ** np.arange(-2, 13)  # the weights, in rows, that a table's prior may have


def check_smoothing(smoothing: str | float) -> None:
    if smoothing != "hierarchical" and not (isinstance(smoothing, Real) and 0 <= float(smoothing) < inf):
        raise BanlearnError(f'`smoothing=` must be "hierarchical" or a pseudo-count of 0 or more; got {smoothing!r}.')


def class_probabilities(n: np.ndarray, smoothing: str | float) -> np.ndarray:
    extra = 1 / len(n) if isinstance(smoothing, str) else smoothing
    return (n + extra) / (n + extra).sum()


def additive(n: np.ndarray, pseudo_count: float) -> np.ndarray:
    r = n.shape[2]
    return _shrink(n, 1 / r, r * max(pseudo_count, 1e-100))[0]


def hierarchical(n: np.ndarray, naive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shrink P(x | parent, c) toward P(x | c), and that toward P(x).

    Returns the table, and each cell's probability as estimated without one of the cell's own rows.
    """
    table, left_out = _shrink(naive.sum(0, keepdims=True), 1 / n.shape[2], 1.0)
    for counts in (naive, n) if n.shape[1] > 1 else (naive,):
        strength = _best_strength(counts, left_out)
        table, left_out = _shrink(counts, table, strength)[0], _shrink(counts, left_out, strength)[1]
    return table, left_out


def _shrink(n: np.ndarray, prior: np.ndarray | float, strength: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The estimate from all rows, and the one that leaves out a row of the cell."""
    total, own = n.sum(2, keepdims=True), np.minimum(n, 1)
    return (n + strength * prior) / (total + strength), (n - own + strength * prior) / (total - own + strength)


def _best_strength(n: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each family's strength with the highest leave-one-out likelihood; the strongest, where they tie."""
    own = np.minimum(n, 1)
    others, total = n - own, n.sum(2, keepdims=True) - own
    fits = np.array([(n * np.log((others + s * prior) / (total + s))).sum((0, 1, 2)) for s in STRENGTHS[::-1]])
    return STRENGTHS[::-1][(fits >= fits.max(0) - 1e-7).argmax(0)]
