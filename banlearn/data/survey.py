"""What a table holds, in a bounded summary that adds up across chunks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute, Categories
from banlearn.data.cells import EXACT_INTEGERS, Cells, Kind, Value, common_kind, plain
from banlearn.data.chunk import Chunk
from banlearn.data.codes import count_codes, recode
from banlearn.data.options import ColumnOptions
from banlearn.data.row_sample import RowSample
from banlearn.data.target import Target
from banlearn.data.weights import Weighing
from banlearn.errors import BanlearnError

FEW_NUMBERS = 10  # Numbers with at most this many distinct values get a level each.
MOST_VALUES = 50_000  # A tally forgets its rarest values beyond this many.
GLANCE = 500  # So many rows usually show that a column has many numbers, which saves hashing all of it.


@dataclass(frozen=True)
class Tally:
    """How often each value of a column occurs. `counts` is None for numbers that are going to be cut."""

    kind: Kind
    counts: dict[Value, float] | None
    gaps: bool
    extremes: tuple[float, ...] = ()  # the least and greatest number; Python's integers, where the column has those
    forgotten: float = 0.0
    forgotten_lone: float = 0.0  # the forgotten rows whose value, as far as we saw, was theirs alone
    order: tuple[Value, ...] = ()  # The values of an ordered Categorical.
    declared: bool = False  # The user named the column as categorical.

    @classmethod
    def of(cls, cells: Cells, copies: np.ndarray | None = None, declared: bool = False) -> "Tally":
        may_cut = cells.kind != "text" and not declared
        if may_cut and cells.codes is None and _has_many_numbers(cells.values[:GLANCE]):
            return cls.to_cut(cells)
        codes, values = cells.factorized
        sizes = count_codes(codes, len(values), copies)
        if may_cut and np.count_nonzero(sizes) > (FEW_NUMBERS if cells.kind == "number" else 0):
            return cls.to_cut(cells)
        kept = _commonest(values, sizes, keep_lone=declared)
        counts: dict[Value, float] = {}
        for value, size in zip(map(plain, values[kept]), sizes[kept].tolist(), strict=True):
            counts[value] = counts.get(value, 0) + size
        return cls(
            cells.kind,
            counts,
            gaps=bool(codes.min(initial=0) < 0),
            extremes=_extremes(values[kept]) if may_cut else (),
            forgotten=float(sizes[~kept].sum()),
            forgotten_lone=float((sizes[~kept] == 1).sum()),
            order=tuple(map(plain, values)) if cells.ordered else (),
            declared=declared,
        )

    @classmethod
    def to_cut(cls, cells: Cells) -> "Tally":
        gaps = cells.gaps
        return cls(cells.kind, {} if gaps.all() else None, bool(gaps.any()), _extremes(cells.values))

    @property
    def empty(self) -> bool:
        return self.counts == {} and not self.forgotten

    @property
    def origin(self) -> int:
        """Where cuts count from: 0, unless all the column's whole numbers are too large for floats."""
        if not self.extremes:
            return 0
        low, high = self.extremes
        huge = low > EXACT_INTEGERS or high < -EXACT_INTEGERS
        return low if huge and isinstance(low, int) else 0

    def only(self, values: set[Value]) -> "Tally":
        """With all other values forgotten."""
        if self.counts is None:
            return self
        others = [size for value, size in self.counts.items() if value not in values]
        return replace(
            self,
            counts={value: size for value, size in self.counts.items() if value in values},
            forgotten=self.forgotten + sum(others),
            forgotten_lone=self.forgotten_lone + others.count(1),
        )

    def merge(self, other: "Tally", name: str) -> "Tally":
        gaps = self.gaps or other.gaps
        if self.empty or other.empty:
            return replace(other if self.empty else self, gaps=gaps)
        kind = common_kind({self.kind, other.kind}, name)
        extremes = _extremes(np.array(self.extremes + other.extremes, object))
        if self.counts is None or other.counts is None:
            return Tally("number" if kind == "text" else kind, None, gaps, extremes)
        counts = dict(self.counts)
        for value, size in other.counts.items():
            counts[value] = counts.get(value, 0) + size
        if kind == "number" and not self.declared and len(counts) > FEW_NUMBERS:
            return Tally(kind, None, gaps, extremes)
        values = np.array(list(counts), object)
        sizes = np.fromiter(counts.values(), float)
        kept = _commonest(values, sizes, keep_lone=self.declared)
        return Tally(
            kind,
            counts if kept.all() else dict(zip(values[kept], sizes[kept].tolist(), strict=True)),
            gaps,
            extremes,
            forgotten=self.forgotten + other.forgotten + float(sizes[~kept].sum()),
            forgotten_lone=self.forgotten_lone + other.forgotten_lone + float((sizes[~kept] == 1).sum()),
            order=tuple(dict.fromkeys(self.order + other.order)),
            declared=self.declared,
        )


def _has_many_numbers(numbers: np.ndarray) -> bool:
    return int(np.count_nonzero(~pd.isna(pd.unique(numbers)))) > FEW_NUMBERS


def _extremes(numbers: np.ndarray) -> tuple[float, ...]:
    if not len(numbers):
        return ()
    ends = np.fmin.reduce(numbers), np.fmax.reduce(numbers)  # These pass over NaN.
    if pd.isna(ends[0]):
        return ()
    return tuple(int(end) if isinstance(end, int | np.integer) else float(end) for end in ends)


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
    """A summary of all the rows, and a sample of them for the steps that need rows."""

    tallies: dict[str, Tally]
    target: Target
    weighing: Weighing
    named: bool
    sample: RowSample

    @classmethod
    def of(cls, options: ColumnOptions, chunk: Chunk) -> "Survey":
        columns = chunk.table.columns
        categorical, numeric = options.declared(list(columns))
        weighing = Weighing.of(chunk.weights, columns.values(), chunk.labels, len(chunk.target.classes))
        copies = chunk.weights if weighing.whole and not weighing.doubtful else None
        tallies = {}
        for name, cells in columns.items():
            if name not in numeric:
                tallies[name] = Tally.of(cells, copies, declared=name in categorical)
            elif cells.kind == "text":
                tallies[name] = Tally.to_cut(_as_numbers(cells, name, numeric[name]))
            else:
                tallies[name] = Tally.to_cut(cells)
        return cls(tallies, chunk.target, weighing, chunk.table.named, RowSample((chunk,), seed=options.seed))

    @property
    def n_rows(self) -> int:
        return self.weighing.n_rows

    def merge(self, other: "Survey") -> "Survey":
        tallies = {name: tally.merge(other.tallies[name], name) for name, tally in self.tallies.items()}
        target = self.target.merge(other.target)
        first, second = (
            each.weighing.with_classes(target.positions(each.target.classes), len(target.classes))
            for each in (self, other)
        )
        return Survey(tallies, target, first + second, self.named, (self.sample + other.sample).at_most())

    def without_rows(self, attributes: Iterable[Attribute]) -> "Survey":
        """With no sample, and no values but those that the attributes name."""
        named = {each.name: set(each.values) for each in attributes if isinstance(each, Categories)}
        tallies = {name: tally.only(named.get(name, set())) for name, tally in self.tallies.items()}
        return replace(self, tallies=tallies, sample=self.sample.emptied())

    def sampled_labels(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The class of each row of the sample and, if there are weights, how many observations the row is."""
        parts = self.sample.parts
        labels = np.concatenate([recode(part.labels, self.target.positions(part.target.classes)) for part in parts])
        if all(part.weights is None for part in parts):
            return labels, None
        return labels, self.weighing.as_observations(np.concatenate([part.row_weights for part in parts]), labels)


def _as_numbers(cells: Cells, name: str, option: str) -> Cells:
    try:
        return Cells("number", cells.numbers(name, "number"))
    except BanlearnError:
        texts = (plain(value) for value in cells.factorized[1])
        word = next((text for text in texts if pd.isna(pd.to_numeric(text, errors="coerce"))), "")
        raise BanlearnError(
            f"`{option}=` is for columns of numbers or dates, but {name!r} holds text such as {word!r}. "
            "Convert the column, or leave it out of that option: each category has a level of its own already."
        ) from None
