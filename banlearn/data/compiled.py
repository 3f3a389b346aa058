"""The numba versions of the counting kernels. Importing this module loads numba."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from banlearn.data.rows import Rows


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
        for low in range(bounds[c], bounds[c + 1], 1024):
            high = min(low + 1024, bounds[c + 1])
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
def _scatter(
    n: np.ndarray, labels: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray, upper: bool
) -> None:
    r, s = n.shape[3:]
    for i in range(len(left)):
        row_start = ((labels * r + left[i] + 1) * s + 1).astype(np.uint32)
        for j in range(i if upper else 0, len(right)):
            cells, b = n[i, j].ravel(), right[j]
            for row in range(len(b)):
                cells[np.uint32(row_start[row] + b[row])] += weights[row]


def scatter(rows: Rows, left: np.ndarray, right: np.ndarray, upper: bool) -> np.ndarray:
    n = np.zeros((len(left), len(right), rows.n_classes, rows.levels[left[0]] + 1, rows.levels[right[0]] + 1))
    for start in range(0, len(rows), 32_768):
        run = slice(start, start + 32_768)
        labels = rows.labels[run].astype(np.int64)
        a, b = (np.stack([rows.codes[i][run] for i in group], dtype=np.int16) for group in (left, right))
        _scatter(n, labels, a, b, np.ones(len(labels)) if rows.weights is None else rows.weights[run].copy(), upper)
    return n.transpose(2, 3, 4, 0, 1)[:, 1:, 1:]
