"""Counting kernels in numpy. Each gives n[c, a, b, i, j]: rows of class c where left[i] is a and right[j] is b."""

import numpy as np

from banlearn.data.rows import Rows

TILE_WORDS = 65_536  # a tile of ANDed words stays in the L2 cache
RUN_WORDS = 1_023  # the most words whose set bits fit a uint16
RUN_ROWS = 65_536


class ClassOrder:
    """Rows sorted by class, each class padded to whole 64-bit words."""

    def __init__(self, labels: np.ndarray, n_classes: int) -> None:
        order = np.argsort(labels, kind="stable")
        ends = np.searchsorted(labels[order], np.arange(n_classes, dtype=labels.dtype), "right")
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


def scatter(rows: Rows, left: np.ndarray, right: np.ndarray, upper: bool) -> np.ndarray:
    """One `bincount` per pair: the kernel for many levels. If `upper`, only j ≥ i is counted."""
    shape = (rows.n_classes, rows.levels[left[0]] + 1, rows.levels[right[0]] + 1)  # slot 0 takes the gaps
    cells = shape[0] * shape[1] * shape[2]
    n = np.zeros((len(left), len(right), cells))
    step = max(RUN_ROWS, 4 * cells)
    for start in range(0, len(rows), step):
        run = slice(start, start + step)
        weights = None if rows.weights is None else rows.weights[run]
        class_start = rows.labels[run].astype(np.intp) * shape[1] + 1
        for i, first in enumerate(left):
            row_start = (class_start + rows.codes[first][run]) * shape[2] + 1
            for j in range(i if upper else 0, len(right)):
                n[i, j] += np.bincount(row_start + rows.codes[right[j]][run], weights, cells)
    return n.reshape(len(left), len(right), *shape).transpose(2, 3, 4, 0, 1)[:, 1:, 1:]


def product(rows: Rows, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A product of one-hot matrices: the kernel for weighted rows with few levels, which bits can't count."""
    r, s = rows.levels[left[0]], rows.levels[right[0]]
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
