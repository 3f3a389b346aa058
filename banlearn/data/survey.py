"""What a table holds, in a bounded summary that adds up across chunks."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells, Kind, Level, count_codes, plain
from banlearn.data.table import Target
from banlearn.errors import BanlearnError

FEW_NUMBERS = 10  # numbers with at most this many distinct values are categories
MOST_VALUES = 50_000  # a tally forgets its rarest values beyond this many


@dataclass(frozen=True)
class Tally:
    """How often each value of a column occurs. `counts` is None for numbers that are going to be cut."""

    kind: Kind
    counts: dict[Level, float] | None
    gaps: bool
    forgotten: float = 0.0
    forgotten_lone: float = 0.0  # the forgotten rows whose value, as far as we saw, was theirs alone
    order: tuple[Level, ...] = ()  # of an ordered categorical
    declared: bool = False  # the user named the column as categorical

    @classmethod
    def of(cls, cells: Cells, repeats: np.ndarray | None, declared: bool) -> "Tally":
        may_cut = cells.kind != "text" and not declared
        if may_cut and cells.codes is None and _many(cells.values[:500]):
            return cls(cells.kind, None, bool(pd.isna(cells.values).any()))
        codes, values = cells.factorized
        sizes = count_codes(codes, len(values), repeats)
        gaps = bool(len(codes) and codes.min() < 0)
        if may_cut and np.count_nonzero(sizes) > (FEW_NUMBERS if cells.kind == "number" else 0):
            return cls(cells.kind, None, gaps)
        kept = _commonest(values, sizes, keep_lone=declared)
        counts: dict[Level, float] = {}
        for value, size in zip(values[kept], sizes[kept].tolist(), strict=True):
            level = plain(value)
            counts[level] = counts.get(level, 0) + size
        lost, order = sizes[~kept], tuple(map(plain, values)) if cells.ordered else ()
        return cls(cells.kind, counts, gaps, float(lost.sum()), float((lost == 1).sum()), order, declared)

    @property
    def empty(self) -> bool:
        return self.counts == {} and not self.forgotten

    def merge(self, other: "Tally", name: str) -> "Tally":
        gaps = self.gaps or other.gaps
        if self.empty or other.empty:
            return replace(other if self.empty else self, gaps=gaps)
        if self.counts is None or other.counts is None:
            if self.kind != other.kind:
                raise BanlearnError(f"Column {name!r} is {self.kind} in some chunks and {other.kind} in others.")
            return Tally(self.kind, None, gaps)
        counts = dict(self.counts)
        for level, size in other.counts.items():
            counts[level] = counts.get(level, 0) + size
        kind = self.kind if self.kind == other.kind else "text"
        if kind == "number" and not self.declared and len(counts) > FEW_NUMBERS:
            return Tally(kind, None, gaps)
        levels, sizes = np.array(list(counts), object), np.fromiter(counts.values(), float)
        kept = _commonest(levels, sizes, keep_lone=self.declared)
        return Tally(
            kind,
            counts if kept.all() else dict(zip(levels[kept], sizes[kept].tolist(), strict=True)),
            gaps,
            self.forgotten + other.forgotten + float(sizes[~kept].sum()),
            self.forgotten_lone + other.forgotten_lone + float((sizes[~kept] == 1).sum()),
            tuple(dict.fromkeys(self.order + other.order)),
            self.declared,
        )

    def is_identifier(self) -> bool:
        """Whether nine rows in ten have a value of their own."""
        if self.counts is None or self.declared:
            return False
        lone = self.forgotten_lone + sum(size == 1 for size in self.counts.values())
        return lone >= 20 and lone >= 0.9 * (self.forgotten + sum(self.counts.values()))


def _many(numbers: np.ndarray) -> bool:
    return int(np.count_nonzero(~pd.isna(pd.unique(numbers)))) > FEW_NUMBERS


def _commonest(values: np.ndarray, sizes: np.ndarray, keep_lone: bool) -> np.ndarray:
    """Which values to remember. Ties go by their text, not by row order, but an identifier isn't worth sorting."""
    floor = 0 if len(sizes) <= MOST_VALUES else np.partition(sizes, -MOST_VALUES)[-MOST_VALUES]
    kept = sizes > floor
    if floor > (0 if keep_lone else 1):
        tied = sorted(np.flatnonzero(sizes == floor).tolist(), key=lambda k: str(values[k]))
        kept[tied[: MOST_VALUES - kept.sum()]] = True
    return kept


@dataclass(frozen=True)
class Survey:
    tallies: dict[str, Tally]
    target: Target
    n_rows: int
    named: bool

    def merge(self, other: "Survey") -> "Survey":
        tallies = {name: tally.merge(other.tallies[name], name) for name, tally in self.tallies.items()}
        return Survey(tallies, self.target.merge(other.target), self.n_rows + other.n_rows, self.named)
