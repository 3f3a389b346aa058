"""The numba versions of the counting kernels. Importing this module loads numba."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

RUN_WORDS = 1024  # of every plane stay in cache together


def _kernel(function: Callable[..., Any]) -> Any:
    # Threads call these without the GIL; numba's own parallel loops die after a fork.
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # a read-only install has nowhere to cache
        return numba.njit(function, nogil=True)


@intrinsic
def _set_bits(_typing: Any, _word: Any) -> Any:
    return numba.uint64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@_kernel
def popcount(left: np.ndarray, right: np.ndarray, bounds: np.ndarray, upper: bool) -> np.ndarray:
    n = np.zeros((len(bounds) - 1, len(left), len(right)))
    for c in range(len(n)):
        for low in range(bounds[c], bounds[c + 1], RUN_WORDS):
            high = min(low + RUN_WORDS, bounds[c + 1])
            for s in range(len(left)):
                a = left[s, low:high]
                for t in range(s if upper else 0, len(right)):
                    b = right[t, low:high]
                    shared = np.uint64(0)
                    for w in range(len(a)):
                        shared += _set_bits(a[w] & b[w])  # type: ignore[call-arg]
                    n[c, s, t] += shared
    return n


@_kernel
def histogram(high: np.ndarray, base: int, low: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    total = np.zeros(size)
    for row in range(len(low)):
        total[np.uint64(high[row] * base + low[row])] += 1.0 if weights is None else weights[row]
    return total
