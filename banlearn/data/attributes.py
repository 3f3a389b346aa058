"""The two kinds of attribute, and how each turns cells into codes.

An attribute's levels are the states of its node. Those that have an order come first, and there are `n_ordered`.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isnan

import numpy as np

from banlearn.data.cells import Cells, Kind, Value, plain, value_label
from banlearn.data.codes import GAP, code_type, count_codes, recode
from banlearn.data.labels import extended, group_label, loose_text, range_labels, rounded_cuts

FEWEST_IN_A_QUANTITY = 3  # two numbers are as likely to be codes for no and yes
FEW_CUTS = 32  # up to this many, comparing a whole column with each cut beats a branching search


@dataclass(frozen=True)
class Categories:
    """An attribute with a level per value or, given `groups`, in which values[k] belongs to the level groups[k].

    Then comes a level for all other values if `pooled`, and one for a gap if `gap_level`.
    """

    name: str
    kind: Kind
    values: tuple[Value, ...]
    pooled: bool = False
    gap_level: bool = False
    ordered: bool = False
    groups: tuple[int, ...] | None = None

    @cached_property
    def n_named(self) -> int:
        """The levels that stand for `values`."""
        return len(self.values) if self.groups is None else max(self.groups, default=-1) + 1

    @property
    def n_levels(self) -> int:
        return max(1, self.n_named + self.pooled + self.gap_level)

    @property
    def n_ordered(self) -> int:
        return self.n_named if self.ordered else 0

    @property
    def is_quantity(self) -> bool:
        """Whether it holds a few numbers in order, so that any other number can take the nearest one's level."""
        return self.kind == "number" and self.ordered and self.groups is None

    @property
    def gap_code(self) -> int:
        return self.n_levels - 1 if self.gap_level else GAP

    @property
    def unseen_code(self) -> int:
        """An unseen value is summed out even where gaps are a level, since it says nothing of what a gap does."""
        return self.n_named if self.pooled else GAP

    @property
    def value_codes(self) -> tuple[int, ...]:
        """The level of each of the `values`."""
        return tuple(range(len(self.values))) if self.groups is None else self.groups

    @property
    def levels(self) -> list[Value]:
        labels = list(self.values)
        if self.kind not in ("text", "number"):
            labels = [value_label(float(value), self.kind) for value in labels]
        if self.groups is not None:
            members: list[list[Value]] = [[] for _ in range(self.n_named)]
            for label, group in zip(labels, self.groups, strict=True):
                members[group].append(label)
            labels = extended([], [group_label(each) for each in members])
        extra = ["(other)"] * self.pooled + ["(missing)"] * self.gap_level
        return extended(labels, extra) or ["(no values)"]

    @property
    def rounded_levels(self) -> list[str]:
        return list(map(str, self.levels))

    def describe(self) -> str:
        if not self.values:
            return "no values"
        if self.is_quantity:
            text = f"{len(self.values):,} numbers in order"
        else:
            text = f"{len(self.values):,} {'category' if len(self.values) == 1 else 'categories'}"
        if self.groups is not None:
            text += f" in {self.n_named:,} group{'s' * (self.n_named != 1)}"
        elif self.pooled:
            text += ", the rest pooled"
        return text + _gap_note(self.gap_level)

    def encode(self, cells: Cells, loosely: bool = True) -> tuple[np.ndarray, list[Value]]:
        """Each row's code, and the unseen values that were summed out."""
        if self.kind not in ("text", "number"):
            cells = Cells(self.kind, cells.numbers(self.name, self.kind))
        elif cells.kind == "date" and self.kind == "text":  # it was trained on a Categorical of dates
            cells = cells.with_values([value_label(each, "date") for each in cells.factorized[1]], "text")
        codes, values = cells.factorized
        found = np.array([self.find(plain(value), loosely) for value in values], np.intp)
        unknown = found == GAP
        unseen = []
        if unknown.any() and not self.pooled:
            used = count_codes(codes, len(values)) > 0
            unseen = [plain(value) for value in values[unknown & used]]
        found[unknown] = self.unseen_code
        return recode(codes, found, self.gap_code), unseen

    def find(self, value: Value, loosely: bool = False) -> int:
        """The value's level, or GAP if it has none. `loosely` forgives its spelling, and takes the nearest number."""
        code = self._codes.get(value, self._codes.get(str(value), GAP))
        if code != GAP or not loosely:
            return code
        text = loose_text(value)
        alike = self._by_loose_text.get(text, ())
        if len(alike) == 1:
            return alike[0]
        return self._nearest(text) if self.is_quantity else GAP

    def _nearest(self, text: str) -> int:
        try:
            number = float(text)
        except ValueError:
            return GAP
        return GAP if isnan(number) else bisect_left(self.midpoints, number)

    @cached_property
    def midpoints(self) -> list[float]:
        """Between the numbers of a quantity. No finite number is nearest to an infinite one."""
        numbers = np.array(self.values[: self.n_ordered], float)
        return np.nan_to_num(numbers[:-1] / 2 + numbers[1:] / 2).tolist()

    @cached_property
    def _codes(self) -> dict[Value, int]:
        """A value is known as itself and by its text, so True is 1 and 2 is "2"."""
        pairs = zip(self.values, self.value_codes, strict=True)
        return {key: code for value, code in pairs for key in (value, str(value))}

    @cached_property
    def _by_loose_text(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for value, code in zip(self.values, self.value_codes, strict=True):
            codes[loose_text(value)].append(code)
        return codes


@dataclass(frozen=True)
class Bins:
    """An attribute of numbers or dates, cut into ranges. Then come its `special` codes, and a gap if `gap_level`.

    A value equal to a cut falls below it. Cuts and codes count from `origin`, which is 0 but for whole numbers that
    are too large for floats to tell apart. If the cuts are `fixed`, they are the user's, and learning keeps them.
    """

    name: str
    kind: Kind
    cuts: tuple[float, ...]
    gap_level: bool = False
    origin: int = 0
    special: tuple[float, ...] = ()
    fixed: bool = False

    @property
    def n_ordered(self) -> int:
        return len(self.cuts) + 1

    @property
    def n_levels(self) -> int:
        return self.n_ordered + len(self.special) + self.gap_level

    @property
    def gap_code(self) -> int:
        return self.n_levels - 1 if self.gap_level else GAP

    @property
    def unseen_code(self) -> int:
        return GAP

    @property
    def levels(self) -> list[Value]:
        extra = self.special_labels + ["(missing)"] * self.gap_level
        return extended(range_labels(self.cuts, self.kind, self.origin), extra)

    @property
    def rounded_levels(self) -> list[str]:
        """For pictures: the levels' names with shorter cuts."""
        cuts = rounded_cuts(self.cuts) if self.kind == "number" and not (self.origin or self.fixed) else self.cuts
        return list(map(str, replace(self, cuts=cuts).levels))

    @property
    def special_labels(self) -> list[str]:
        return [str(self.origin + int(code)) if self.origin else value_label(code, self.kind) for code in self.special]

    @cached_property
    def special_levels(self) -> dict[float, int]:
        """The level of each number that is a special code."""
        return {number: self.n_ordered + k for k, code in enumerate(self.special) for number in as_stored(code)}

    def describe(self) -> str:
        bins = f"in {self.n_ordered} bins" if self.cuts else "in one bin (no useful cut)"
        special = f", with {', '.join(self.special_labels)} apart" if self.special else ""
        return f"{self.kind}s {bins}{special}{_gap_note(self.gap_level)}"

    def numbers(self, cells: Cells) -> np.ndarray:
        """The cells on the scale of the cuts."""
        return cells.numbers(self.name, self.kind, self.origin)

    def encode(self, cells: Cells, loosely: bool = True) -> tuple[np.ndarray, list[Value]]:
        """Each row's code. No number is unseen."""
        values = np.ascontiguousarray(self.numbers(cells))
        if len(self.cuts) <= FEW_CUTS:
            codes = np.zeros(len(values), code_type(self.n_levels))
            for cut in self.cuts:
                codes += (values > cut).view(np.int8)
        else:
            codes = np.searchsorted(self.cuts, values).astype(code_type(self.n_levels))
        for number, level in self.special_levels.items():
            codes[values == number] = level
        codes[np.isnan(values)] = self.gap_code
        return codes, []

    def find(self, value: Value) -> int:
        """The level of a plain number, or GAP for any value that `encode` has to convert first."""
        if isinstance(value, str) or self.kind != "number" or self.origin or isnan(value):
            return GAP
        return self.special_levels.get(value, bisect_left(self.cuts, value))


Attribute = Categories | Bins


def as_stored(number: float) -> tuple[float, ...]:
    """The number, and for a fraction such as 99.9 also what a column of 32-bit floats makes of it."""
    return (number,) if number % 1 == 0 or abs(number) == inf else (float(np.float32(number)), number)


def may_be_quantity(kind: Kind, values: Sequence[Value]) -> bool:
    return kind == "number" and len(values) >= FEWEST_IN_A_QUANTITY


def _gap_note(gap_level: bool) -> str:
    return ", and a level for gaps" if gap_level else ""
