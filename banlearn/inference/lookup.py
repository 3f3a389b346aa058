"""Add up the entries of the factors whose variables are all present. For a complete row that is the whole answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from operator import iadd

import numpy as np

from banlearn.inference.factors import FIRST_LEVEL_AXIS, Factor

BUNDLE_NUMBERS = 2**14  # 128 kB stay in cache.
ALL_BUNDLE_NUMBERS = 2**21  # This keeps a wide network's bundles small.
SHORT_CELLS = np.iinfo(np.int16).max
SLOW_WIDTH = 3  # numpy's take has fast paths for rows of 1, 2 and 4 floats, so three classes get a spare fourth.


@dataclass(frozen=True)
class _Bundle:
    """The sum of a few factors, so that one lookup serves them all.

    A row's entry is cells[start + Σ code · stride]. Each variable has a first place for a gap, whose code is −1.
    """

    strides: dict[int, int]
    start: int
    cells: np.ndarray  # [cell, component]

    @classmethod
    def of(cls, padded: Factor) -> "_Bundle":
        sizes = padded.n_levels
        strides = {variable: prod(sizes[k + 1 :]) for k, variable in enumerate(padded.variables)}
        cells = padded.logs.reshape(-1, prod(sizes)).T
        if cells.shape[1] == SLOW_WIDTH:
            cells = np.pad(cells, ((0, 0), (0, 1)))
        return cls(strides, sum(strides.values()), np.ascontiguousarray(cells))

    def entries(self, codes: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
        dtype = np.int16 if len(self.cells) <= SHORT_CELLS else np.intp
        places: np.ndarray = np.full(n_rows, self.start, dtype)
        for variable, stride in self.strides.items():
            places += np.multiply(codes[variable], stride, dtype=dtype)
        return self.cells.take(places, axis=0, mode="wrap")


class Lookup:
    """The factors in bundles, by the lengths of their class and subtype axes."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        most_numbers = min(BUNDLE_NUMBERS, ALL_BUNDLE_NUMBERS // len(factors))
        sums: dict[tuple[int, ...], list[Factor]] = defaultdict(list)
        for factor in map(_with_zeros_for_gaps, factors):
            alike = sums[factor.logs.shape[:FIRST_LEVEL_AXIS]]
            if alike and _size_of_sum(alike[-1], factor) <= most_numbers:
                alike[-1] += factor
            else:
                alike.append(factor)
        self._bundles = {shape: [*map(_Bundle.of, alike)] for shape, alike in sums.items()}

    def of_rows(self, codes: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
        """total[c, h, n]. A row's numbers lie side by side in memory, so adding to some of the rows is quick."""
        totals = []
        for shape, bundles in self._bundles.items():
            by_row = reduce(iadd, (bundle.entries(codes, n_rows) for bundle in bundles))
            totals.append(by_row[:, : prod(shape)].reshape(n_rows, *shape))
        return reduce(np.add, totals).transpose(1, 2, 0)

    def of_case(self, levels: Mapping[int, int]) -> np.ndarray:
        """total[c, h] for one row. Plain integers find its few entries sooner than arrays do."""
        totals = []
        for shape, bundles in self._bundles.items():
            entries = [
                bundle.cells[bundle.start + sum([levels[i] * stride for i, stride in bundle.strides.items()])]
                for bundle in bundles
            ]
            totals.append(reduce(np.add, entries)[: prod(shape)].reshape(shape))
        return reduce(np.add, totals)


def _with_zeros_for_gaps(factor: Factor) -> Factor:
    padded = np.zeros((*factor.logs.shape[:FIRST_LEVEL_AXIS], *(r + 1 for r in factor.n_levels)), factor.logs.dtype)
    padded[:, :, *[slice(1, None)] * len(factor.variables)] = factor.logs
    return Factor(factor.variables, padded)


def _size_of_sum(one: Factor, other: Factor) -> int:
    added = (r for variable, r in zip(other.variables, other.n_levels, strict=True) if variable not in one.variables)
    return one.logs.size * prod(added)
