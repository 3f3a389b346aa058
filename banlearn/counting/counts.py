"""What scores and tables are made from: the counts of each pair of attributes, by class."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import ceil, isqrt
from typing import Protocol

import numpy as np

from banlearn.data.weights import Weighing

BLOCK_CELLS = 2**18  # a block of counts and its temporaries stay in cache


class Counts(Protocol):
    """Each count is over the rows where its attributes are present."""

    @property
    def n_levels(self) -> list[int]: ...

    @property
    def classes(self) -> np.ndarray:
        """n[c]"""

    @property
    def bands(self) -> list[np.ndarray]:
        """The attributes, split into bands whose members have the same number of levels."""

    def single(self, i: int) -> np.ndarray:
        """n[c, a] for attribute i."""

    def pair(self, i: int, j: int) -> np.ndarray:
        """n[c, a, b] for attributes i and j."""

    def block(self, g: int, h: int) -> np.ndarray:
        """n[c, a, b, i, j] for each attribute i of band g and j of band h."""

    def as_rows(self, weighing: Weighing) -> "Counts":
        """With the weights scaled as `Weighing.as_rows` does."""

    def as_observations(self, weighing: Weighing) -> "Counts":
        """With the weights scaled as `Weighing.as_observations` does."""


def block_indices(counts: Counts) -> Iterator[tuple[int, int]]:
    """Each pair of bands once."""
    size = len(counts.bands)
    return ((g, h) for g in range(size) for h in range(g, size))


def widest_band(n_levels: int, n_classes: int) -> int:
    """How many attributes with so many levels fit along one side of a block."""
    return max(1, isqrt(BLOCK_CELLS // n_classes) // n_levels)


def in_bands(keys: Sequence[Hashable], most: Sequence[int]) -> list[np.ndarray]:
    """Attributes with equal keys, in even bands of at most most[i] each."""
    members = defaultdict(list)
    for i, key in enumerate(keys):
        members[key].append(i)
    return [band for same in members.values() for band in np.array_split(same, ceil(len(same) / most[same[0]]))]
