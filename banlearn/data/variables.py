"""The two kinds of attribute, and how each turns cells into codes."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from banlearn.data.cells import MISSING, Cells, Kind, Level, code_type, count_codes, plain, recode


@dataclass(frozen=True)
class Categories:
    """An attribute with named levels.

    Its states are the levels, then one for all other values if `pooled`, then one for a gap if `gap_level`.
    """

    name: str
    kind: Kind
    levels: tuple[Level, ...]
    pooled: bool = False
    gap_level: bool = False
    ordered: bool = False

    @property
    def size(self) -> int:
        return max(1, len(self.levels) + self.pooled + self.gap_level)

    @property
    def states(self) -> list[Level]:
        states = [moment(float(level)) for level in self.levels] if self.kind == "date" else list(self.levels)
        extra = ["(other)"] * self.pooled + ["(missing)"] * self.gap_level
        return _extended(states, extra) or ["(no values)"]

    def describe(self) -> str:
        if not self.levels:
            return "no values"
        count = f"{len(self.levels):,} {'category' if len(self.levels) == 1 else 'categories'}"
        return count + ", the rest pooled" * self.pooled + _gap_note(self.gap_level)

    def encode(self, cells: Cells, loosely: bool = True) -> tuple[np.ndarray, list[Level]]:
        """Each row's code, and the values that training never saw, which count as gaps."""
        if self.kind == "date":
            cells = Cells("date", cells.numbers(self.name, "date"))
        codes, values = cells.factorized
        found = np.array([self.find(plain(value), loosely) for value in values], np.intp)
        unknown, unseen = found == MISSING, []
        gap = self.size - 1 if self.gap_level else MISSING
        if unknown.any():
            found[unknown] = len(self.levels) if self.pooled else gap
            if not self.pooled:
                unseen = [plain(value) for value in values[unknown & (count_codes(codes, len(values)) > 0)]]
        return recode(codes, found, gap), unseen

    def find(self, value: Level, loosely: bool = False) -> int:
        code = self._codes.get(value, self._codes.get(str(value), MISSING))
        if code != MISSING or not loosely:
            return code
        alike = self._by_loose_text.get(_loose(value), ())
        return alike[0] if len(alike) == 1 else MISSING

    @cached_property
    def _codes(self) -> dict[Level, int]:
        """A level is known by its value and by its text, so True is 1 and 2 is "2"."""
        return {key: code for code, level in enumerate(self.levels) for key in (level, str(level))}

    @cached_property
    def _by_loose_text(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for code, level in enumerate(self.levels):
            codes[_loose(level)].append(code)
        return codes


@dataclass(frozen=True)
class Bins:
    """An attribute of numbers or dates, cut into ranges, with a last state for a gap if `gap_level`."""

    name: str
    kind: Kind
    cuts: tuple[float, ...]
    gap_level: bool = False

    @property
    def size(self) -> int:
        return len(self.cuts) + 1 + self.gap_level

    @property
    def states(self) -> list[Level]:
        edges = [moment(cut) if self.kind == "date" else str(plain(cut)).removesuffix(".0") for cut in self.cuts]
        inner = [f"({low}, {high}]" for low, high in pairwise(edges)]
        ranges = [f"<={edges[0]}", *inner, f">{edges[-1]}"] if edges else ["(any)"]
        return _extended(ranges, ["(missing)"] * self.gap_level)

    def describe(self) -> str:
        bins = f"in {len(self.cuts) + 1} bins" if self.cuts else "in one bin (no useful cut)"
        return f"{self.kind}s {bins}{_gap_note(self.gap_level)}"

    def encode(self, cells: Cells, loosely: bool = True) -> tuple[np.ndarray, list[Level]]:
        values = cells.numbers(self.name, self.kind)
        if len(self.cuts) <= 32:  # vector comparisons beat a branching search
            values = np.ascontiguousarray(values)
            codes = np.zeros(len(values), np.int8)
            for cut in self.cuts:
                codes += (values > cut).view(np.int8)
        else:
            codes = np.searchsorted(self.cuts, values).astype(code_type(self.size))
        codes[np.isnan(values)] = self.size - 1 if self.gap_level else MISSING
        return codes, []


Variable = Categories | Bins


def folded(text: str) -> str:
    """The same for texts that differ only in letter case or width, spaces around them, or a final period."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    return text.removesuffix(".") if text[-2:-1].isalnum() else text


def _loose(value: Level) -> str:
    """As `folded`, and also the same for every way to write a number or a truth value."""
    text = folded(str(value))
    try:
        return str(int(text) if text.isdecimal() else plain(float(text)))
    except ValueError:
        return {"true": "1", "false": "0"}.get(text, text)


def moment(seconds: float) -> str:
    return str(np.datetime_as_string(np.datetime64(round(seconds * 1e6), "us"), unit="auto")).replace("T", " ")


def _extended(states: Sequence[Level], extra: list[str]) -> list[Level]:
    """Append our own states, under names that the user's don't have."""
    result = list(states)
    for state in extra:
        while state in result:
            state = f"({state})"
        result.append(state)
    return result


def _gap_note(gap_level: bool) -> str:
    return ", and a level for gaps" * gap_level
