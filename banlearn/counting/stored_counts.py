"""The whole tensor of counts, which adds up across chunks."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np
from scipy import sparse

from banlearn import limits
from banlearn.counting.counts import block_indices, in_bands, widest_band
from banlearn.counting.row_counts import MOST_PLANES, RowCounts
from banlearn.data.rows import Rows
from banlearn.data.weights import Weighing
from banlearn.threads import thread_map

PADDING_STEP = 4  # many-level attributes are counted with a few empty levels, so that more of them share a band


@dataclass(frozen=True)
class StoredCounts:
    """tensor[c, s, t] counts the rows of class c that have both s and t, among all attributes' levels end to end."""

    n_levels: list[int]
    classes: np.ndarray
    tensor: np.ndarray

    @classmethod
    def of(cls, rows: Rows, threads: int = 1) -> "StoredCounts":
        limits.check_stored_counts(rows.n_levels, rows.n_classes)
        padded = [r if r <= MOST_PLANES else PADDING_STEP * ceil(r / PADDING_STEP) for r in rows.n_levels]
        counts = RowCounts(replace(rows, n_levels=padded), threads)
        starts = np.cumsum([0, *rows.n_levels])
        spare = starts[-1]  # one more place, which all the empty levels share
        tensor = np.zeros((rows.n_classes, spare + 1, spare + 1))

        def places(g: int) -> np.ndarray:
            """places[a, i] for the attributes of band g."""
            band = counts.bands[g]
            unpadded = starts[band] + np.arange(padded[band[0]])[:, None]
            return np.where(unpadded < starts[band + 1], unpadded, spare)

        def fill(bands: tuple[int, int]) -> None:
            s = places(bands[0])[:, None, :, None]
            t = places(bands[1])[None, :, None, :]
            tensor[:, s, t] = tensor[:, t, s] = counts.block(*bands)

        list(thread_map(fill, block_indices(counts), threads))
        return cls(rows.n_levels, counts.classes, tensor[:, :spare, :spare])

    def __add__(self, other: "StoredCounts") -> "StoredCounts":
        return StoredCounts(self.n_levels, self.classes + other.classes, self.tensor + other.tensor)

    def as_rows(self, weighing: Weighing) -> "StoredCounts":
        return StoredCounts(self.n_levels, weighing.as_rows(self.classes), weighing.as_rows(self.tensor))

    def as_observations(self, weighing: Weighing) -> "StoredCounts":
        c = np.arange(len(self.classes))
        tensor = weighing.as_observations(self.tensor, c[:, None, None])
        return StoredCounts(self.n_levels, weighing.as_observations(self.classes, c), tensor)

    def with_levels(self, level_maps: list[np.ndarray], n_levels: list[int]) -> "StoredCounts":
        """The same rows, where level a of attribute i has become level_maps[i][a]."""
        limits.check_stored_counts(n_levels, len(self.classes))
        starts = np.cumsum([0, *n_levels])
        new = np.array([starts[i] + level for i, levels in enumerate(level_maps) for level in levels], int)
        old = np.arange(len(new))
        move = sparse.csr_array((np.ones(len(new)), (new, old)), (starts[-1], len(old)))
        return StoredCounts(n_levels, self.classes, np.array([move @ (move @ each).T for each in self.tensor]))

    def with_classes(self, places: np.ndarray, n_classes: int) -> "StoredCounts":
        """The same rows, where class c has become places[c]."""
        limits.check_stored_counts(self.n_levels, n_classes)
        classes = np.zeros(n_classes)
        classes[places] = self.classes
        tensor = np.zeros((n_classes, *self.tensor.shape[1:]))
        tensor[places] = self.tensor
        return StoredCounts(self.n_levels, classes, tensor)

    @cached_property
    def bands(self) -> list[np.ndarray]:
        return in_bands(self.n_levels, [widest_band(r, len(self.classes)) for r in self.n_levels])

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *self.n_levels])

    def single(self, i: int) -> np.ndarray:
        return self.pair(i, i).sum(1)

    def pair(self, i: int, j: int) -> np.ndarray:
        return self.tensor[:, self._starts[i] : self._starts[i + 1], self._starts[j] : self._starts[j + 1]]

    def block(self, g: int, h: int) -> np.ndarray:
        return np.ascontiguousarray(
            self.tensor[:, self._places(g)[:, None, :, None], self._places(h)[None, :, None, :]]
        )

    def _places(self, g: int) -> np.ndarray:
        band = self.bands[g]
        return self._starts[band] + np.arange(self.n_levels[band[0]])[:, None]
