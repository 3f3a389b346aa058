"""Counting kernels in numpy. n[c, a, b, i, j] counts the rows of class c where left[i] is a and right[j] is b."""

from collections.abc import Callable
from math import log, prod

import numpy as np

from banlearn.data.codes import code_type
from banlearn.data.rows import Rows

TILE_WORDS = 65_536  # a tile of ANDed words stays in the L2 cache
RUN_WORDS = 1_023  # the most words whose set bits fit a uint16
RUN_ROWS = 131_072
SHORT_CELLS = 2**16 - 1  # a table this small is indexed by uint16

Histogram = Callable[[np.ndarray, int, np.ndarray, np.ndarray | None, int], np.ndarray]


class ClassOrder:
    """Rows sorted by class, each class padded to whole 64-bit words."""

    def __init__(self, labels: np.ndarray, n_classes: int) -> None:
        order = np.argsort(labels, kind="stable")
        ends = np.searchsorted(labels[order], np.arange(n_classes, dtype=code_type(n_classes)), "right")
        self.sizes = np.diff(ends, prepend=0)
        self.bounds = np.append(0, np.cumsum((self.sizes + 63) // 64))
        self._rows = np.zeros(64 * self.bounds[-1], np.intp)
        real = np.zeros(len(self._rows), bool)
        for start, size, end in zip(64 * self.bounds[:-1], self.sizes, ends, strict=True):
            self._rows[start : start + size] = order[end - size : end]
            real[start : start + size] = True
        self._real = np.packbits(real).view(np.uint64)

    def planes(self, columns: list[np.ndarray], n_planes: int) -> np.ndarray:
        """planes[i, a]: a bit per row, set where columns[i] is a."""
        planes = np.empty((len(columns), n_planes, len(self._real)), np.uint64)
        step = max(1, 8 * TILE_WORDS // max(1, len(self._rows)))
        for start in range(0, len(columns), step):
            batch = np.stack(columns[start : start + step]).take(self._rows, axis=1)
            for level in range(n_planes):
                planes[start : start + step, level] = np.packbits(batch == level, axis=1).view(np.uint64) & self._real
        return planes

    def totals(self, planes: np.ndarray) -> np.ndarray:
        """n[c, i, a]: the set bits of each plane, by class."""
        bits = np.bitwise_count(planes)
        return np.stack([bits[..., low:high].sum(-1) for low, high in zip(self.bounds, self.bounds[1:], strict=False)])


def popcount(left: np.ndarray, right: np.ndarray, bounds: np.ndarray, upper: bool) -> np.ndarray:
    """n[c, s, t]: the bits that planes left[s] and right[t] share in class c. If `upper`, only t ≥ s is sure."""
    n = np.zeros((len(bounds) - 1, len(left), len(right)))
    for c in range(len(n)):
        for low in range(bounds[c], bounds[c + 1], RUN_WORDS):
            words = slice(low, min(low + RUN_WORDS, bounds[c + 1]))
            a, b = left[:, None, words], np.ascontiguousarray(right[:, words])
            step = max(1, TILE_WORDS // max(1, b.size))
            for s in range(0, len(left), step):
                t = s if upper else 0
                n[c, s : s + step, t:] += np.bitwise_count(a[s : s + step] & b[t:]).sum(-1, np.uint16)
    return n


def scatter(rows: Rows, left: np.ndarray, right: np.ndarray, upper: bool, histogram: Histogram) -> np.ndarray:
    """The kernel for many levels: a histogram of each pair. If `upper`, only j ≥ i is sure.

    Where the table stays small, one call counts a column against several others, and sums part them again.
    """
    n_classes, r, s = rows.n_classes, rows.n_levels[left[0]] + 1, rows.n_levels[right[0]] + 1  # slot 0 takes the gaps
    if r < s:
        return scatter(rows, right, left, upper, histogram).transpose(0, 2, 1, 4, 3)
    width = max(1, int(log(max(min(len(rows) // 16, SHORT_CELLS) / (n_classes * r), 1), s)))
    n = np.zeros((len(left), len(right), n_classes, r, s))
    dtype = np.uint16 if n_classes * r * s <= SHORT_CELLS else np.intp
    class_starts = rows.labels.astype(dtype) * r
    firsts = [class_starts + (rows.codes[i] + 1).astype(dtype) for i in left]
    for start in range(0, len(right), width):
        bundle = right[start : start + width]
        packed: np.ndarray = np.zeros(len(rows), dtype)
        for j in bundle:
            packed *= s
            packed += (rows.codes[j] + 1).astype(dtype)
        shape = (n_classes * r, *[s] * len(bundle))
        for i, first in enumerate(firsts[: start + width] if upper else firsts):
            joint = histogram(first, s ** len(bundle), packed, rows.weights, prod(shape)).reshape(shape)
            for k in range(len(bundle)):
                n[i, start + k] = np.einsum(joint, range(len(shape)), [0, k + 1]).reshape(n_classes, r, s)
    return n.transpose(2, 3, 4, 0, 1)[:, 1:, 1:]


def histogram(high: np.ndarray, base: int, low: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    """Count the values of high·base + low, in runs that stay in cache."""
    step, total = max(RUN_ROWS, 8 * size), np.zeros(size)
    for start in range(0, len(low), step):
        run = slice(start, start + step)
        total += np.bincount(high[run] * base + low[run], None if weights is None else weights[run], size)
    return total


def product(rows: Rows, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A product of one-hot matrices: the kernel for many short columns that bits can't count."""
    r, s = rows.n_levels[left[0]], rows.n_levels[right[0]]
    n = np.zeros((rows.n_classes, r * len(left), s * len(right)))
    for start in range(0, len(rows), 4096):
        run = slice(start, start + 4096)
        a, b = (
            (np.stack([rows.codes[i][run] for i in group]) == np.arange(size)[:, None, None]).reshape(
                size * len(group), -1
            )
            for group, size in ((left, r), (right, s))
        )
        for c in np.unique(rows.labels[run]):
            mine = rows.labels[run] == c
            weights = 1.0 if rows.weights is None else rows.weights[run][mine]
            n[c] += (a[:, mine] * weights) @ b[:, mine].T.astype(float)
    return n.reshape(rows.n_classes, r, len(left), s, len(right)).transpose(0, 1, 3, 2, 4)
