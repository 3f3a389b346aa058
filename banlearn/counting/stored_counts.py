"""The counts of all pairs of attributes, which add up across chunks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np

from banlearn import limits
from banlearn.counting.counts import block_indices, in_bands, widest_band
from banlearn.counting.row_counts import MOST_PLANES, RowCounts
from banlearn.data.moves import Moves
from banlearn.data.rows import Rows
from banlearn.data.weights import Weighing
from banlearn.errors import BanlearnError
from banlearn.threads import thread_map

PADDING_STEP = 4  # Many-level attributes are counted with a few empty levels, so that more of them share a band.
GIB_CELLS = 2**27  # So many counts take 1 GiB.
NOWHERE = -1  # The last cell of the store is a spare, for what is no pair of levels of different attributes.


def stored_cells(n_levels: Sequence[int], n_classes: int) -> int:
    """How many counts the pairs of different attributes have."""
    return n_classes * (sum(n_levels) ** 2 - sum(r * r for r in n_levels)) // 2


def check_store(n_levels: Sequence[int], n_classes: int) -> None:
    if (cells := stored_cells(n_levels, n_classes)) > limits.MAX_STORED_CELLS:
        raise BanlearnError(
            f"Fitting in chunks holds the counts of all pairs: {sum(n_levels):,} levels by {n_classes:,} classes need "
            f"{cells / GIB_CELLS:.1f} GiB and the limit is {limits.MAX_STORED_CELLS / GIB_CELLS:.0f} GiB. Lower "
            "`max_levels=` or `bins=`, drop columns, or fit the whole table in memory, which needs no such store."
        )


class Layout:
    """Where each count is stored. A level's *place* is its number among all attributes' levels, end to end.

    The pairs are stored as a *strip* for each attribute in turn: its levels against the places of all later attributes.
    So each pair is there once, and no attribute is there against itself.
    """

    def __init__(self, n_levels: list[int]) -> None:
        self._n_levels = np.array(n_levels, int)
        self._starts = np.append(0, np.cumsum(self._n_levels))
        self._strip_widths = self._starts[-1] - self._starts[1:]
        self._strip_starts = np.append(0, np.cumsum(self._strip_widths * self._n_levels))

    def places(self, i: int) -> slice:
        return slice(self._starts[i], self._starts[i + 1])

    def places_after(self, i: int) -> slice:
        return slice(self._starts[i + 1], self._starts[-1])

    def strip(self, pairs: np.ndarray, i: int) -> np.ndarray:
        """A view of the store as n[c, a, t]: level a of attribute i, with the t-th place after its own."""
        cells = pairs[:, self._strip_starts[i] : self._strip_starts[i + 1]]
        return cells.reshape(len(cells), self._n_levels[i], self._strip_widths[i])

    def cells(self, left: np.ndarray, r: int, right: np.ndarray, s: int) -> np.ndarray:
        """cells[a, b, i, j]: where level a < r of left[i] is stored with level b < s of right[j]."""
        a, b, i, j = np.ix_(np.arange(r), np.arange(s), left, right)
        cells = np.where(i < j, self._cell(i, a, j, b), self._cell(j, b, i, a))
        return np.where((i != j) & (a < self._n_levels[i]) & (b < self._n_levels[j]), cells, NOWHERE)

    def _cell(self, i: np.ndarray, a: np.ndarray, j: np.ndarray, b: np.ndarray) -> np.ndarray:
        """For i < j."""
        row_start = self._strip_starts[i] + a * self._strip_widths[i]
        return (row_start - self._starts[i + 1]) + (self._starts[j] + b)


@dataclass(frozen=True)
class StoredCounts:
    """singles[c, place] counts the levels, and pairs[c, cell] the pairs of them, as `Layout` lays them out."""

    n_levels: list[int]
    classes: np.ndarray
    singles: np.ndarray
    pairs: np.ndarray

    @classmethod
    def zeros(cls, n_levels: list[int], n_classes: int) -> "StoredCounts":
        check_store(n_levels, n_classes)
        pairs = np.zeros((n_classes, stored_cells(n_levels, 1) + 1))
        return cls(n_levels, np.zeros(n_classes), np.zeros((n_classes, sum(n_levels))), pairs)

    @classmethod
    def of(cls, rows: Rows, threads: int = 1) -> "StoredCounts":
        store = cls.zeros(rows.n_levels, rows.n_classes)
        padded = [r if r <= MOST_PLANES else PADDING_STEP * ceil(r / PADDING_STEP) for r in rows.n_levels]
        counts = RowCounts(replace(rows, n_levels=padded), threads)

        def fill(bands: tuple[int, int]) -> None:
            left, right = (counts.bands[g] for g in bands)
            if len({*left, *right}) > 1:
                cells = store.layout.cells(left, padded[left[0]], right, padded[right[0]])
                store.pairs[:, cells] = counts.block(*bands)

        list(thread_map(fill, block_indices(counts), threads))
        store.pairs[:, NOWHERE] = 0
        store.classes[:] = counts.classes
        for i, r in enumerate(rows.n_levels):
            store.single(i)[:] = counts.single(i)[:, :r]
        return store

    def __add__(self, other: "StoredCounts") -> "StoredCounts":
        totals = self.classes + other.classes, self.singles + other.singles, self.pairs + other.pairs
        return StoredCounts(self.n_levels, *totals)

    def as_rows(self, weighing: Weighing) -> "StoredCounts":
        return self._scaled(weighing.as_rows)

    def as_observations(self, weighing: Weighing) -> "StoredCounts":
        classes = np.arange(len(self.classes))[:, None]
        return self._scaled(lambda n: weighing.as_observations(n, classes))

    def _scaled(self, scale: Callable[[np.ndarray], np.ndarray]) -> "StoredCounts":
        return StoredCounts(self.n_levels, scale(self.classes[:, None])[:, 0], scale(self.singles), scale(self.pairs))

    def moved(self, moves: Moves) -> "StoredCounts":
        """The same rows, on other levels and among more classes."""
        old, new = Layout(moves.old_levels), Layout(moves.new_levels)  # An attribute of no levels takes no room.
        store = StoredCounts.zeros([r for r in moves.new_levels if r], moves.n_classes)
        store.classes[moves.class_places] = self.classes
        for classes, shares in moves.shares:
            places = moves.class_places[classes]
            store.singles[places] = self.singles[classes] @ shares.T
            for i in range(len(moves.old_levels) - 1):
                own = shares[new.places(i), old.places(i)]
                later = shares[new.places_after(i), old.places_after(i)].T
                for c, place in zip(classes, places, strict=True):
                    new.strip(store.pairs, i)[place] = own @ old.strip(self.pairs, i)[c] @ later
        return store

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.n_levels)

    @cached_property
    def bands(self) -> list[np.ndarray]:
        return in_bands(self.n_levels, [widest_band(r, len(self.classes)) for r in self.n_levels])

    def single(self, i: int) -> np.ndarray:
        return self.singles[:, self.layout.places(i)]

    def pair(self, i: int, j: int) -> np.ndarray:
        if i > j:
            return self.pair(j, i).swapaxes(1, 2)
        start = self.layout.places(j).start - self.layout.places_after(i).start
        return self.layout.strip(self.pairs, i)[:, :, start : start + self.n_levels[j]]

    def block(self, g: int, h: int) -> np.ndarray:
        left, right = self.bands[g], self.bands[h]
        return self.pairs.take(self.layout.cells(left, self.n_levels[left[0]], right, self.n_levels[right[0]]), axis=1)
