"""Counts of every pair of attributes by class: taken from rows on demand, or stored so that chunks add up."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, isqrt
from typing import Protocol

import numpy as np
from scipy import sparse

from banlearn import limits
from banlearn.data import kernels
from banlearn.data.backend import choose_kernels
from banlearn.data.rows import Rows
from banlearn.data.weights import Weighing
from banlearn.threads import thread_map

BLOCK_CELLS = 2**18  # a block of counts and its temporaries stay in cache
MOST_PLANES = 8  # above this many levels, a bit plane per level costs more than `bincount`


class Counts(Protocol):
    """What scores and tables are made from. Each count is over the rows where its attributes are present."""

    @property
    def n_levels(self) -> list[int]: ...

    @property
    def classes(self) -> np.ndarray:
        """n[c]"""

    @property
    def groups(self) -> list[np.ndarray]:
        """The attributes, split into groups that have the same number of levels."""

    def single(self, i: int) -> np.ndarray:
        """n[c, a] for attribute i."""

    def pair(self, i: int, j: int) -> np.ndarray:
        """n[c, a, b] for attributes i and j."""

    def block(self, g: int, h: int) -> np.ndarray:
        """n[c, a, b, i, j] for each attribute i of group g and j of group h."""

    def as_rows(self, weighing: Weighing) -> "Counts":
        """With the weights scaled as `Weighing.as_rows` does."""


def block_indices(counts: Counts) -> Iterator[tuple[int, int]]:
    size = len(counts.groups)
    return ((g, h) for g in range(size) for h in range(g, size))


def _grouped(keys: Sequence[Hashable], most: Sequence[int]) -> list[np.ndarray]:
    """Attributes with equal keys, in even groups of at most most[i] each."""
    members = defaultdict(list)
    for i, key in enumerate(keys):
        members[key].append(i)
    return [part for same in members.values() for part in np.array_split(same, -(-len(same) // max(1, most[same[0]])))]


class RowCounts:
    """Counts a block at a time, so that the whole tensor never has to exist."""

    def __init__(self, rows: Rows, threads: int = 1) -> None:
        self.rows, self.n_levels = rows, rows.n_levels
        self._gaps = [bool(len(codes) and codes.min() < 0) for codes in rows.codes]
        side = isqrt(BLOCK_CELLS // rows.n_classes)
        # A long table needs enough blocks to share out among threads, yet `scatter` needs a few columns to bundle.
        sizes = [min(side // r, max(64 // r, 8)) if len(rows) > 100_000 else side // r for r in self.n_levels]
        self.groups = _grouped(list(zip(self.n_levels, self._gaps, strict=True)), sizes)
        self._kernels = choose_kernels(self._seconds())
        self._planes: dict[int, np.ndarray] = {}
        self._singles: dict[int, np.ndarray] = {}
        if rows.weights is None and len(rows) >= 256 * rows.n_classes:
            self._order = kernels.ClassOrder(rows.labels, rows.n_classes)
            self.classes = self._order.sizes.astype(float)
            few = [g for g, group in enumerate(self.groups) if self.n_levels[group[0]] <= MOST_PLANES]
            self._planes = dict(zip(few, thread_map(self._pack, few, threads), strict=True))
        elif rows.weights is None:
            self.classes = np.bincount(rows.labels, minlength=rows.n_classes).astype(float)
        else:
            self.classes = np.bincount(rows.labels, rows.weights, rows.n_classes)
        self._place = {int(i): (g, k) for g, group in enumerate(self.groups) for k, i in enumerate(group)}

    def as_rows(self, weighing: Weighing) -> "RowCounts":
        return (
            self if weighing.whole else RowCounts(replace(self.rows, weights=weighing.as_rows(self.rows.row_weights)))
        )

    def _seconds(self) -> float:
        """A rough estimate of numpy's time, from a nanosecond or so per word of a pair of planes."""
        planes = sum(min(r, MOST_PLANES) - 1 if self.rows.weights is None else MOST_PLANES for r in self.n_levels)
        return 1.5e-9 * planes**2 / 2 * len(self.rows) / 64

    def _pack(self, g: int) -> np.ndarray:
        """The group's bit planes. Without gaps the last level needs none: it follows from the margins."""
        group = self.groups[g]
        r, complete = self.n_levels[group[0]], not self._gaps[group[0]]
        planes = self._order.planes([self.rows.codes[i] for i in group], r - complete)
        n = self._order.totals(planes).astype(float)
        if complete:
            n = np.concatenate([n, self.classes[:, None, None] - n.sum(2, keepdims=True)], axis=2)
        self._singles.update(zip(group.tolist(), n.swapaxes(0, 1), strict=True))
        return planes

    def single(self, i: int) -> np.ndarray:
        if i not in self._singles:
            rows, r = self.rows, self.n_levels[i] + 1
            cells = rows.labels.astype(np.intp) * r + 1 + rows.codes[i]
            self._singles[i] = np.bincount(cells, rows.weights, rows.n_classes * r).reshape(-1, r)[:, 1:].astype(float)
        return self._singles[i]

    def pair(self, i: int, j: int) -> np.ndarray:
        (g, k), (h, m) = self._place[i], self._place[j]
        return self._count(g, h, slice(k, k + 1), slice(m, m + 1), upper=False)[..., 0, 0]

    def block(self, g: int, h: int) -> np.ndarray:
        return self._count(g, h, slice(None), slice(None), upper=g == h)

    def _count(self, g: int, h: int, some: slice, others: slice, upper: bool) -> np.ndarray:
        left, right = self.groups[g][some], self.groups[h][others]
        cells = self.n_levels[left[0]] * self.n_levels[right[0]]
        if g in self._planes and h in self._planes and cells <= 49:
            return self._from_planes(self._planes[g][some], self._planes[h][others], left, right, upper)
        if cells <= 25 and len(left) * len(right) >= 32 and len(self.rows) < 30_000:
            return np.ascontiguousarray(kernels.product(self.rows, left, right))
        n = np.ascontiguousarray(kernels.scatter(self.rows, left, right, upper, self._kernels.histogram))
        return np.where(np.tri(len(left), k=-1, dtype=bool), n.transpose(0, 2, 1, 4, 3), n) if upper else n

    def _from_planes(
        self, a: np.ndarray, b: np.ndarray, left: np.ndarray, right: np.ndarray, upper: bool
    ) -> np.ndarray:
        r, s, p, q, words = self.n_levels[left[0]], self.n_levels[right[0]], a.shape[1], b.shape[1], a.shape[2]
        bits = self._kernels.popcount(a.reshape(-1, words), b.reshape(-1, words), self._order.bounds, upper)
        if upper:
            bits = np.triu(bits) + np.triu(bits, 1).swapaxes(1, 2)
        n = np.empty((len(bits), r, s, len(left), len(right)))
        n[:, :p, :q] = bits.reshape(len(bits), len(left), p, len(right), q).transpose(0, 2, 4, 1, 3)
        if p < r:
            n[:, p, :q] = self._margins(right)[:, :q, None, :] - n[:, :p, :q].sum(1)
        if q < s:
            n[:, :, q] = self._margins(left)[..., None] - n[:, :, :q].sum(2)
        return n

    def _margins(self, attributes: np.ndarray) -> np.ndarray:
        return np.array([self._singles[i] for i in attributes.tolist()]).transpose(1, 2, 0)


@dataclass(frozen=True)
class StoredCounts:
    """tensor[c, s, t] counts the rows of class c that have both states s and t, all attributes' levels end to end."""

    n_levels: list[int]
    classes: np.ndarray
    tensor: np.ndarray

    @classmethod
    def of(cls, rows: Rows, threads: int = 1) -> "StoredCounts":
        limits.check_stored_counts(rows.n_levels, rows.n_classes)
        # Attributes with alike numbers of levels are counted as one group, with a few levels that stay empty.
        padded = [r if r <= MOST_PLANES else 4 * ceil(r / 4) for r in rows.n_levels]
        counts, size = RowCounts(replace(rows, n_levels=padded), threads), sum(rows.n_levels)
        tensor = np.zeros((rows.n_classes, size + 1, size + 1))  # the empty levels share the last place
        starts = np.cumsum([0, *rows.n_levels])

        def states(group: np.ndarray) -> np.ndarray:
            places = starts[group] + np.arange(padded[group[0]])[:, None]
            return np.where(places < starts[group + 1], places, size)

        def fill(pair: tuple[int, int]) -> None:
            s, t = states(counts.groups[pair[0]])[:, None, :, None], states(counts.groups[pair[1]])[None, :, None, :]
            tensor[:, s, t] = tensor[:, t, s] = counts.block(*pair)

        list(thread_map(fill, block_indices(counts), threads))
        return cls(rows.n_levels, counts.classes, tensor[:, :-1, :-1])

    def __add__(self, other: "StoredCounts") -> "StoredCounts":
        return StoredCounts(self.n_levels, self.classes + other.classes, self.tensor + other.tensor)

    def as_rows(self, weighing: Weighing) -> "StoredCounts":
        return StoredCounts(self.n_levels, weighing.as_rows(self.classes), weighing.as_rows(self.tensor))

    def remapped(
        self, maps: list[np.ndarray], levels: list[int], classes: np.ndarray, n_classes: int
    ) -> "StoredCounts":
        """The same rows under a new schema, where level a of attribute i is maps[i][a] and class c is classes[c]."""
        limits.check_stored_counts(levels, n_classes)
        new = np.array(
            [start + k for start, codes in zip(np.cumsum([0, *levels]), maps, strict=False) for k in codes], int
        )
        move = sparse.csr_array((np.ones(len(new)), (new, np.arange(len(new)))), (sum(levels), len(new)))
        tensor, sizes = np.zeros((n_classes, sum(levels), sum(levels))), np.zeros(n_classes)
        for old, c in enumerate(classes):
            tensor[c], sizes[c] = move @ (move @ self.tensor[old]).T, self.classes[old]
        return StoredCounts(levels, sizes, tensor)

    @cached_property
    def groups(self) -> list[np.ndarray]:
        return _grouped(self.n_levels, [isqrt(BLOCK_CELLS // len(self.classes)) // r for r in self.n_levels])

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *self.n_levels])

    def single(self, i: int) -> np.ndarray:
        return self.pair(i, i).sum(1)

    def pair(self, i: int, j: int) -> np.ndarray:
        return self.tensor[:, self._starts[i] : self._starts[i + 1], self._starts[j] : self._starts[j + 1]]

    def block(self, g: int, h: int) -> np.ndarray:
        left, right = self.groups[g], self.groups[h]
        s, t = (self._starts[group] + np.arange(self.n_levels[group[0]])[:, None] for group in (left, right))
        return np.ascontiguousarray(self.tensor[:, s[:, None, :, None], t[None, :, None, :]])
