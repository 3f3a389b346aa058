"""The normaliser C(n, r) of the normalised maximum likelihood of n draws from r levels."""

from functools import cache

import numpy as np
from scipy.special import gammaln, xlogy

EXACT_ROWS = 1_000


def log_normaliser(n: np.ndarray, r: int) -> np.ndarray:
    """ln C(n, r), by Kontkanen and Myllymäki's recurrence C(n, k + 2) = C(n, k + 1) + (n / k)·C(n, k)."""
    if r == 1:
        return np.zeros(np.shape(n))
    sizes, places = np.unique(n, return_inverse=True)
    ratio = _binary(sizes)  # C(n, k + 1) / C(n, k), which can't overflow
    total = np.log(ratio)
    for k in range(1, r - 1):
        ratio = 1 + sizes / (k * ratio)
        total += np.log(ratio)
    return total[places].reshape(np.shape(n))


def _binary(n: np.ndarray) -> np.ndarray:
    """C(n, 2): summed exactly for small n (interpolated for fractional weights), else from its asymptotic series."""
    m = np.maximum(n, EXACT_ROWS)
    series = np.sqrt(np.pi * m / 2) * (1 + 1 / (12 * m) + 1 / (288 * m**2)) + 2 / 3 - 4 / (135 * m)
    return np.where(n > EXACT_ROWS, series, np.interp(n, np.arange(EXACT_ROWS + 1), _exact_binary()))


@cache
def _exact_binary() -> np.ndarray:
    def normaliser(n: int) -> float:
        h = np.arange(n + 1)
        ways = gammaln(n + 1) - gammaln(h + 1) - gammaln(n - h + 1)
        return np.exp(ways + xlogy(h, h / n) + xlogy(n - h, 1 - h / n)).sum()

    return np.array([1.0] + [normaliser(n) for n in range(1, EXACT_ROWS + 1)])
