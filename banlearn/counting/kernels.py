"""Counting kernels in numpy. n[c, a, b, i, j] counts the rows of class c where left[i] is a and right[j] is b."""

from collections.abc import Callable
from itertools import pairwise
from math import log

import numpy as np

from banlearn.data.codes import code_type
from banlearn.data.rows import Rows

WORD_BITS = 64
TILE_WORDS = 262_144  # a tile of ANDed words stays in cache, and takes long enough for threads to overlap
RUN_WORDS = 1_023  # the most words whose set bits fit a uint16
RUN_ROWS = 131_072  # a histogram's temporaries stay in cache
PRODUCT_ROWS = 4_096  # and so do one-hot matrices
SHORT_CELLS = 2**16 - 1  # a table this small is indexed by uint16
ROWS_PER_CELL = 16  # a histogram with more cells would take longer to sum than to fill

Histogram = Callable[[np.ndarray, int, np.ndarray, np.ndarray | None, int], np.ndarray]


class ClassOrder:
    """Rows sorted by class, each class padded to whole words. Class c has the words from bounds[c] to bounds[c + 1]."""

    def __init__(self, labels: np.ndarray, n_classes: int) -> None:
        order = np.argsort(labels, kind="stable")
        ends = np.searchsorted(labels[order], np.arange(n_classes, dtype=code_type(n_classes)), "right")
        self.sizes = np.diff(ends, prepend=0)
        self.bounds = np.append(0, np.cumsum((self.sizes + WORD_BITS - 1) // WORD_BITS))
        self._rows = np.zeros(WORD_BITS * self.bounds[-1], np.intp)
        is_real = np.zeros(len(self._rows), bool)
        for start, size, end in zip(WORD_BITS * self.bounds[:-1], self.sizes, ends, strict=True):
            self._rows[start : start + size] = order[end - size : end]
            is_real[start : start + size] = True
        self._real_bits = np.packbits(is_real).view(np.uint64)

    def planes(self, columns: list[np.ndarray], n_planes: int) -> np.ndarray:
        """planes[i, a]: a bit per row, set where columns[i] is a."""
        planes = np.empty((len(columns), n_planes, len(self._real_bits)), np.uint64)
        step = max(1, 8 * TILE_WORDS // max(1, len(self._rows)))
        for start in range(0, len(columns), step):
            batch = np.stack(columns[start : start + step]).take(self._rows, axis=1)
            for level in range(n_planes):
                bits = np.packbits(batch == level, axis=1).view(np.uint64)
                planes[start : start + step, level] = bits & self._real_bits
        return planes

    def totals(self, planes: np.ndarray) -> np.ndarray:
        """n[c, i, a]: the set bits of each plane, by class."""
        bits = np.bitwise_count(planes)
        return np.stack([bits[..., low:high].sum(-1) for low, high in pairwise(self.bounds)])


def popcount(left: np.ndarray, right: np.ndarray, bounds: np.ndarray, upper: bool) -> np.ndarray:
    """n[c, s, t]: the bits that planes left[s] and right[t] share in class c. If `upper`, only t ≥ s is sure."""
    n = np.zeros((len(bounds) - 1, len(left), len(right)))
    for c in range(len(n)):
        for low in range(bounds[c], bounds[c + 1], RUN_WORDS):
            words = slice(low, min(low + RUN_WORDS, bounds[c + 1]))
            left_run = left[:, None, words]
            right_run = np.ascontiguousarray(right[:, words])
            step = max(1, TILE_WORDS // max(1, right_run.size))
            for s in range(0, len(left), step):
                t = s if upper else 0
                shared = left_run[s : s + step] & right_run[t:]
                n[c, s : s + step, t:] += np.bitwise_count(shared).sum(-1, np.uint16)
    return n


def scatter(rows: Rows, left: np.ndarray, right: np.ndarray, upper: bool, histogram: Histogram) -> np.ndarray:
    """The kernel for many levels: a histogram of each pair. If `upper`, only j ≥ i is sure.

    Where the table stays small, one histogram counts a column against a bundle of others, whose codes are the digits
    of one number. Summing over the rest of the bundle then gives each pair.
    """
    if rows.n_levels[left[0]] < rows.n_levels[right[0]]:
        return scatter(rows, right, left, upper, histogram).transpose(0, 2, 1, 4, 3)
    right_gaps = int(any(has_gaps(rows.codes[j]) for j in right))
    r = rows.n_levels[left[0]] + 1  # the first place takes the gaps
    s = rows.n_levels[right[0]] + right_gaps
    left_cells = rows.n_classes * r
    room = min(len(rows) // ROWS_PER_CELL, SHORT_CELLS) / left_cells
    bundle_size = max(1, int(log(max(room, 1), max(s, 2))))
    dtype = np.uint16 if left_cells * s <= SHORT_CELLS else np.intp
    class_starts = rows.labels.astype(dtype) * r
    left_codes = [class_starts + (rows.codes[i] + 1).astype(dtype) for i in left]
    n = np.zeros((len(left), len(right), s, left_cells))
    for start in range(0, len(right), bundle_size):
        bundle = right[start : start + bundle_size]
        digits: np.ndarray = np.zeros(len(rows), dtype)
        for j in bundle:
            digits *= s
            digits += (rows.codes[j] + right_gaps).astype(dtype)
        counted = left_codes[: start + bundle_size] if upper else left_codes
        size = s ** len(bundle) * left_cells
        joint = np.array([histogram(digits, left_cells, codes, rows.weights, size) for codes in counted])
        for k in range(start, start + len(bundle)):
            by_first_digit = joint.reshape(len(counted), s, -1, left_cells)
            by_first_digit.sum(2, out=n[: len(counted), k])
            joint = by_first_digit.sum(1)
    return n.reshape(len(left), len(right), s, rows.n_classes, r).transpose(3, 4, 2, 0, 1)[:, 1:, right_gaps:]


def has_gaps(codes: np.ndarray) -> bool:
    return bool(codes.min(initial=0) < 0)


def histogram(high: np.ndarray, base: int, low: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    """Count the values of high·base + low."""
    step = max(RUN_ROWS, 8 * size)
    total = np.zeros(size)
    for start in range(0, len(low), step):
        run = slice(start, start + step)
        total += np.bincount(high[run] * base + low[run], None if weights is None else weights[run], size)
    return total


def product(rows: Rows, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A product of one-hot matrices: the kernel for many short columns that bits can't count."""
    r = rows.n_levels[left[0]]
    s = rows.n_levels[right[0]]
    n = np.zeros((rows.n_classes, r * len(left), s * len(right)))
    for start in range(0, len(rows), PRODUCT_ROWS):
        run = slice(start, start + PRODUCT_ROWS)
        left_hot = _one_hot([rows.codes[i][run] for i in left], r)
        right_hot = _one_hot([rows.codes[j][run] for j in right], s)
        for c in np.unique(rows.labels[run]):
            in_class = rows.labels[run] == c
            weights = 1.0 if rows.weights is None else rows.weights[run][in_class]
            n[c] += (left_hot[:, in_class] * weights) @ right_hot[:, in_class].T.astype(float)
    return n.reshape(rows.n_classes, r, len(left), s, len(right)).transpose(0, 1, 3, 2, 4)


def _one_hot(columns: list[np.ndarray], n_levels: int) -> np.ndarray:
    """A row per level and column, the level slowest."""
    return (np.stack(columns) == np.arange(n_levels)[:, None, None]).reshape(n_levels * len(columns), -1)
