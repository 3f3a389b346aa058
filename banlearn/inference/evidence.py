"""What is known of some rows, and how those rows are grouped and cut into runs for the engine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import prod

import numpy as np

from banlearn.data.codes import GAP
from banlearn.inference.network import Network

RUN_NUMBERS = 2**22  # A run's messages hold about this many numbers.
LONGEST_RUN = 65_536  # A lookup's temporaries stay in cache.
ALL_ROWS = slice(None)

Selection = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Evidence:
    """codes[i][n] is attribute i's level in row n, or GAP.

    Where attribute i is a gap, likelihoods[i][x, n] may give ln P(what was found out about it | it is x).
    """

    codes: Sequence[np.ndarray]
    n_rows: int
    likelihoods: Mapping[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def nothing(cls, n_attributes: int, n_rows: int = 1) -> "Evidence":
        return cls([np.full(n_rows, GAP, np.int8)] * n_attributes, n_rows)

    def count(self, rows: Selection) -> int:
        return len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)

    def take(self, rows: Selection) -> "Evidence":
        if rows is ALL_ROWS:
            return self
        likelihoods = {i: logs[:, rows] for i, logs in self.likelihoods.items()}
        return Evidence([column[rows] for column in self.codes], self.count(rows), likelihoods)

    def with_gaps_as(self, levels: Mapping[int, int]) -> "Evidence":
        """With those attributes' gaps at those levels."""
        codes = list(self.codes)
        for i in levels.keys() & self.gaps:
            codes[i] = np.add(codes[i], self.gaps[i] * np.int16(levels[i] - GAP))
        return Evidence(codes, self.n_rows, self.likelihoods)

    def as_likelihoods(self, n_levels: Sequence[int]) -> "Evidence":
        """The same knowledge, with every attribute a gap. A minibatch with many gaps is quicker as this one group."""
        impossible = np.float32(-np.inf)
        likelihoods = {
            i: np.where((column == np.arange(r)[:, None]) | (column == GAP), self.likelihoods.get(i, 0), impossible)
            for i, (column, r) in enumerate(zip(self.codes, n_levels, strict=True))
        }
        return Evidence(Evidence.nothing(len(n_levels), self.n_rows).codes, self.n_rows, likelihoods)

    @cached_property
    def gaps(self) -> dict[int, np.ndarray]:
        """For each attribute that has gaps, whether each row is one."""
        return {i: column == GAP for i, column in enumerate(self.codes) if column.min(initial=0) == GAP}

    @cached_property
    def unknown(self) -> set[int]:
        """The attributes that are gaps in every row."""
        return {i for i, is_gap in self.gaps.items() if is_gap.all()}

    @property
    def has_gap(self) -> np.ndarray:
        """Whether each row has any."""
        return self.has_gap_in(self.gaps)

    def has_gap_in(self, variables: Iterable[int]) -> np.ndarray:
        has_gap = np.zeros(self.n_rows, bool)
        for i in self.gaps.keys() & variables:
            has_gap |= self.gaps[i]
        return has_gap

    def groups(self, variables: Sequence[int]) -> list[tuple[tuple[int, ...], Selection]]:
        """The rows in which any of those variables is a gap, by which of them are."""
        open_variables = tuple(i for i in variables if i in self.gaps)
        if self.unknown.issuperset(open_variables):
            return [(open_variables, ALL_ROWS)] if open_variables else []
        touched = np.flatnonzero(self.has_gap_in(open_variables))
        groups: list[tuple[tuple[int, ...], np.ndarray]] = [((), touched)]
        for i in open_variables:
            halves = []
            for gaps, rows in groups:
                is_gap = self.gaps[i][rows]
                halves += [(gaps, rows[~is_gap]), ((*gaps, i), rows[is_gap])]
            groups = [(gaps, rows) for gaps, rows in halves if len(rows)]
        return list(groups)

    def runs(self, network: Network, keeping: bool = False) -> Iterator[tuple[slice, "Evidence"]]:
        """The rows, in runs that need little memory. With `keeping`, there is room for all steps' tables at once."""
        for start in range(0, max(self.n_rows, 1), LONGEST_RUN):
            block = self if self.n_rows <= LONGEST_RUN else self.take(slice(start, start + LONGEST_RUN))
            needed = np.cumsum(_cells_by_row(block, network, keeping)) * prod(network.components)
            if not block.n_rows or needed[-1] <= RUN_NUMBERS:
                yield slice(start, start + block.n_rows), block
                continue
            ends = np.flatnonzero(np.diff(needed // RUN_NUMBERS)) + 1
            for low, high in pairwise([0, *ends, block.n_rows]):
                yield slice(start + low, start + high), block.take(slice(low, high))


def _cells_by_row(evidence: Evidence, network: Network, keeping: bool) -> np.ndarray:
    """The combinations of the gaps' levels in each row's largest step or, with `keeping`, in all of its steps.

    A step over a pair multiplies its table by a vector for each row, so it needs only the levels of one attribute.
    """
    combine = np.add if keeping else np.maximum
    cells = np.ones(evidence.n_rows, np.int32)
    if not evidence.gaps:
        return cells
    levels = {i: is_gap * np.int32(network.n_levels[i] - 1) + 1 for i, is_gap in evidence.gaps.items()}
    for step in network.plan:
        variables = step.scope if step.is_wide else [step.variable]
        combine(cells, prod(levels.get(i, 1) for i in variables), out=cells)
    return cells
