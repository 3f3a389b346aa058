"""Counts taken from the rows a block at a time, so that the whole tensor never has to exist."""

from dataclasses import replace

import numpy as np

from banlearn.counting import kernels
from banlearn.counting.backend import choose_kernels
from banlearn.counting.counts import in_bands, widest_band
from banlearn.data.rows import Rows
from banlearn.data.weights import Weighing
from banlearn.threads import thread_map

# Bit planes beat a histogram for few levels, once each class fills a few words.
MOST_PLANES = 8
MOST_PLANE_CELLS = 49
FEWEST_CLASS_ROWS = 256
# A product of one-hot matrices beats it for many short columns of few levels.
MOST_PRODUCT_CELLS = 25
FEWEST_PRODUCT_PAIRS = 32
MOST_PRODUCT_ROWS = 30_000
# A long table has narrow bands, for threads to share out; but a histogram needs a few columns to bundle.
LONG_ROWS = 100_000
NARROW_BAND_LEVELS = 64
NARROWEST_BAND = 8
SECONDS_PER_WORD = 1.5e-9  # numpy's time for a word of a pair of planes


class RowCounts:
    def __init__(self, rows: Rows, threads: int = 1) -> None:
        self.rows = rows
        self.n_levels = rows.n_levels
        self._has_gaps = [kernels.has_gaps(codes) for codes in rows.codes]
        keys = list(zip(self.n_levels, self._has_gaps, strict=True))
        self.bands = in_bands(keys, [self._band_width(r) for r in self.n_levels])
        self._places = {int(i): (g, k) for g, band in enumerate(self.bands) for k, i in enumerate(band)}
        self._kernels = choose_kernels(self._estimated_seconds())
        self._planes: dict[int, np.ndarray] = {}
        self._singles: dict[int, np.ndarray] = {}
        if rows.weights is None and len(rows) >= FEWEST_CLASS_ROWS * rows.n_classes:
            self._order = kernels.ClassOrder(rows.labels, rows.n_classes)
            self.classes = self._order.sizes.astype(float)
            few = [g for g, band in enumerate(self.bands) if self.n_levels[band[0]] <= MOST_PLANES]
            self._planes = dict(zip(few, thread_map(self._pack, few, threads), strict=True))
        else:
            self.classes = rows.class_counts()

    def as_rows(self, weighing: Weighing) -> "RowCounts":
        if weighing.whole:
            return self
        return RowCounts(replace(self.rows, weights=weighing.as_rows(self.rows.row_weights)))

    def as_observations(self, weighing: Weighing) -> "RowCounts":
        if weighing.whole:
            return self
        return RowCounts(replace(self.rows, weights=weighing.as_observations(self.rows.row_weights, self.rows.labels)))

    def single(self, i: int) -> np.ndarray:
        if i not in self._singles:
            self._singles[i] = self.rows.counts_by_class(i)
        return self._singles[i]

    def pair(self, i: int, j: int) -> np.ndarray:
        g, k = self._places[i]
        h, m = self._places[j]
        return self._count(g, h, slice(k, k + 1), slice(m, m + 1), symmetric=False)[..., 0, 0]

    def block(self, g: int, h: int) -> np.ndarray:
        return self._count(g, h, slice(None), slice(None), symmetric=g == h)

    def _band_width(self, n_levels: int) -> int:
        widest = widest_band(n_levels, self.rows.n_classes)
        if len(self.rows) <= LONG_ROWS:
            return widest
        return min(widest, max(NARROW_BAND_LEVELS // n_levels, NARROWEST_BAND))

    def _estimated_seconds(self) -> float:
        unweighted = self.rows.weights is None
        planes = sum(min(r, MOST_PLANES) - 1 if unweighted else MOST_PLANES for r in self.n_levels)
        return SECONDS_PER_WORD * planes**2 / 2 * len(self.rows) / kernels.WORD_BITS

    def _pack(self, g: int) -> np.ndarray:
        """The band's bit planes. Without gaps the last level needs none: it follows from the margins."""
        band = self.bands[g]
        complete = not self._has_gaps[band[0]]
        planes = self._order.planes([self.rows.codes[i] for i in band], self.n_levels[band[0]] - complete)
        n = self._order.totals(planes).astype(float)
        if complete:
            last_level = self.classes[:, None, None] - n.sum(2, keepdims=True)
            n = np.concatenate([n, last_level], axis=2)
        self._singles.update(zip(band.tolist(), n.swapaxes(0, 1), strict=True))
        return planes

    def _count(self, g: int, h: int, some: slice, others: slice, symmetric: bool) -> np.ndarray:
        """Some of band g against others of band h. Where the two are the same, only half needs counting."""
        left = self.bands[g][some]
        right = self.bands[h][others]
        cells = self.n_levels[left[0]] * self.n_levels[right[0]]
        if g in self._planes and h in self._planes and cells <= MOST_PLANE_CELLS:
            return self._from_planes(self._planes[g][some], self._planes[h][others], left, right, symmetric)
        many_short = len(left) * len(right) >= FEWEST_PRODUCT_PAIRS and len(self.rows) < MOST_PRODUCT_ROWS
        if cells <= MOST_PRODUCT_CELLS and many_short:
            return np.ascontiguousarray(kernels.product(self.rows, left, right))
        n = np.ascontiguousarray(kernels.scatter(self.rows, left, right, symmetric, self._kernels.histogram))
        if not symmetric:
            return n
        below_diagonal = np.tri(len(left), k=-1, dtype=bool)
        return np.where(below_diagonal, n.transpose(0, 2, 1, 4, 3), n)

    def _from_planes(
        self, left_planes: np.ndarray, right_planes: np.ndarray, left: np.ndarray, right: np.ndarray, symmetric: bool
    ) -> np.ndarray:
        _, p, words = left_planes.shape  # p and q levels have planes, out of r and s
        _, q, _ = right_planes.shape
        r = self.n_levels[left[0]]
        s = self.n_levels[right[0]]
        bits = self._kernels.popcount(
            left_planes.reshape(-1, words), right_planes.reshape(-1, words), self._order.bounds, symmetric
        )
        if symmetric:
            bits = np.triu(bits) + np.triu(bits, 1).swapaxes(1, 2)
        n = np.empty((len(bits), r, s, len(left), len(right)))
        n[:, :p, :q] = bits.reshape(len(bits), len(left), p, len(right), q).transpose(0, 2, 4, 1, 3)
        if p < r:
            n[:, p, :q] = self._margins(right)[:, :q, None, :] - n[:, :p, :q].sum(1)
        if q < s:
            n[:, :, q] = self._margins(left)[..., None] - n[:, :, :q].sum(2)
        return n

    def _margins(self, attributes: np.ndarray) -> np.ndarray:
        """n[c, a, i]"""
        return np.array([self._singles[i] for i in attributes.tolist()]).transpose(1, 2, 0)
