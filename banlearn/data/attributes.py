"""The two kinds of attribute, and how each turns cells into codes.

An attribute's levels are the states of its node. Those that have an order come first, and there are `n_ordered`.
Its `markers` are the texts that marked a gap in the training file, such as "-999". They mark one in new rows too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from banlearn.data.cells import Cells, Kind, Value, plain, value_label
from banlearn.data.codes import GAP, count_codes, recode
from banlearn.data.labels import extended, group_label, range_labels, rounded_cuts
from banlearn.data.matching import (
    GAP_TEXTS,
    NOT_A_NUMBER,
    PADDING,
    TRUTH_VALUES,
    NumberLookup,
    TextLookup,
    number_of,
    with_stored,
)

FEWEST_IN_A_QUANTITY = 3  # Two numbers are as likely to be codes for no and yes.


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
    markers: tuple[str, ...] = ()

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
        """Each row's code, and the unseen values that were summed out. Training rows aren't matched `loosely`."""
        if self.kind not in ("text", "number"):
            cells = Cells(self.kind, cells.numbers(self.name, self.kind, gap_texts=_gap_texts(self)))
        elif cells.kind == "date" and self.kind == "text":  # It was trained on a Categorical of dates.
            cells = cells.with_values([value_label(each, "date") for each in cells.factorized[1]], "text")
        codes, values = cells.factorized
        levels = [self._level(value, loosely) for value in values]
        unknown = np.array([level is None for level in levels], bool)
        unseen = []
        if unknown.any() and not self.pooled:
            used = count_codes(codes, len(values)) > 0
            unseen = [plain(value) for value in values[unknown & used]]
        found = np.array([self.unseen_code if level is None else level for level in levels], np.intp)
        return recode(codes, found, self.gap_code), unseen

    def find(self, value: Value, loosely: bool = False) -> int:
        """The level of a value that training saw or, `loosely`, of any that the lookup matches. Otherwise GAP."""
        level = self._level(value, loosely)
        return GAP if level is None else level

    def _level(self, cell: Any, loosely: bool) -> int | None:
        value = plain(cell)
        level = self._codes.get(value, self._codes.get(str(value)))
        if level is not None or not loosely:
            return level
        if isinstance(self.lookup, TextLookup):
            return self.lookup.find(str(value))
        if str(value).strip(PADDING) in self.lookup.gap_texts or value != value:
            return self.gap_code
        number = number_of(value, self.kind) if isinstance(value, str) else float(cell)
        return None if number is None else self.lookup.find(number)

    @cached_property
    def lookup(self) -> TextLookup | NumberLookup:
        pairs = list(zip(self.values, self.value_codes, strict=True))
        if self.kind == "text":
            gaps = dict.fromkeys(GAP_TEXTS + self.markers, self.gap_code)
            return TextLookup({str(value): level for value, level in pairs}, gaps)
        levels = {float(value): level for value, level in pairs}
        markers = {number: level for number, level in _marked_numbers(self).items() if number not in levels}
        if self.is_quantity:
            return NumberLookup(markers, self._midpoints(), _gap_texts(self))
        return NumberLookup(markers | with_stored(levels), None, _gap_texts(self))

    def _midpoints(self) -> tuple[float, ...]:
        """Between the numbers of a quantity. No finite number is nearest to an infinite one."""
        numbers = np.array(self.values[: self.n_ordered], float)
        return tuple(np.nan_to_num(numbers[:-1] / 2 + numbers[1:] / 2).tolist())

    @cached_property
    def _codes(self) -> dict[Value, int]:
        """A value is known as itself and by its text, so True is 1 and 2 is "2"."""
        pairs = zip(self.values, self.value_codes, strict=True)
        return {key: code for value, code in pairs for key in (value, str(value))}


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
    markers: tuple[str, ...] = ()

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
        return with_stored({code: self.n_ordered + k for k, code in enumerate(self.special)})

    @cached_property
    def lookup(self) -> NumberLookup:
        markers = {number - self.origin: level for number, level in _marked_numbers(self).items()}
        return NumberLookup(markers | self.special_levels, self.cuts, _gap_texts(self))

    def describe(self) -> str:
        bins = f"in {self.n_ordered} bins" if self.cuts else "in one bin (no useful cut)"
        special = f", with {', '.join(self.special_labels)} apart" if self.special else ""
        return f"{self.kind}s {bins}{special}{_gap_note(self.gap_level)}"

    def numbers(self, cells: Cells) -> np.ndarray:
        """The cells on the scale of the cuts."""
        return cells.numbers(self.name, self.kind, self.origin, self.lookup.gap_texts)

    def encode(self, cells: Cells, loosely: bool = True) -> tuple[np.ndarray, list[Value]]:
        """Each row's code. No number is unseen."""
        values = np.ascontiguousarray(self.numbers(cells))
        codes = self.lookup.place(values, self.n_levels)
        codes[np.isnan(values)] = self.gap_code
        return codes, []

    def find(self, value: Value) -> int:
        """The level of a plain number, or GAP for any value that `encode` has to convert first."""
        if isinstance(value, str) or self.kind != "number" or self.origin or isnan(value):
            return GAP
        level = self.lookup.find(value)
        return GAP if level is None else level


Attribute = Categories | Bins


def _gap_texts(attribute: Attribute) -> frozenset[str]:
    """The texts that mean a gap in a column that is not text."""
    return NOT_A_NUMBER.union(GAP_TEXTS, attribute.markers)


def _marked_numbers(attribute: Attribute) -> dict[float, int]:
    """The markers that are numbers or dates, such as -999 and 9999-12-31, each with the code of a gap."""
    numbers = [number_of(text, attribute.kind) for text in attribute.markers if text.lower() not in TRUTH_VALUES]
    return with_stored({number: attribute.gap_code for number in numbers if number is not None})


def may_be_quantity(kind: Kind, values: Sequence[Value]) -> bool:
    return kind == "number" and len(values) >= FEWEST_IN_A_QUANTITY


def _gap_note(gap_level: bool) -> str:
    return ", and a level for gaps" if gap_level else ""
