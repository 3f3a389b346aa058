"""The options that say how columns become attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from banlearn.data.cuts import CutRule, mdl_positions, quantile_positions
from banlearn.errors import BanlearnError, check_choice, listing
from banlearn.limits import MAX_LEVELS


@dataclass(frozen=True)
class ColumnOptions:
    """The estimators document these. `bins` may also be a rule of our own."""

    missing: str = "marginalize"
    bins: str | int | CutRule = "mdl"
    categorical: Any = None
    numeric: Any = None
    max_levels: int = 255
    n_jobs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ("marginalize", "level"))
        if not (callable(self.bins) or str(self.bins) == "mdl" or is_whole(self.bins, 2, MAX_LEVELS)):
            raise BanlearnError(f'`bins=` must be "mdl" or a whole number from 2 to {MAX_LEVELS:,}; got {self.bins!r}.')
        if not is_whole(self.max_levels, 1, MAX_LEVELS):
            raise BanlearnError(
                f"`max_levels=` must be a whole number from 1 to {MAX_LEVELS:,}; got {self.max_levels!r}."
            )

    @property
    def cut_rule(self) -> CutRule:
        if callable(self.bins):
            return self.bins
        return mdl_positions if isinstance(self.bins, str) else partial(quantile_positions, bins=self.bins)

    def declared(self, names: Sequence[str]) -> tuple[set[str], set[str]]:
        """The names of the columns declared categorical, and of those declared numeric."""
        categorical = column_names(self.categorical, names, "categorical")
        numeric = column_names(self.numeric, names, "numeric")
        if both := categorical & numeric:
            raise BanlearnError(f"Both `categorical=` and `numeric=` name {listing(sorted(both))}.")
        return categorical, numeric


def is_whole(value: Any, low: int, high: int) -> bool:
    return isinstance(value, Integral) and low <= int(value) <= high


def column_names(given: Any, names: Sequence[str], option: str) -> set[str]:
    if given is None:
        return set()
    items = given if np.iterable(given) and not isinstance(given, str) else [given]
    known = set(names)  # a wide table would make a search of the list for each item slow
    return {str(item) if str(item) in known else column_name(item, names, option) for item in items}


def column_name(item: Any, names: Sequence[str], option: str) -> str:
    """The column that the user means by a name or a position."""
    if str(item) in names:
        return str(item)
    if is_whole(item, 0, len(names) - 1) and not isinstance(item, bool):
        return names[item]
    raise BanlearnError(f"`{option}=` names {item!r}, which is not a column. The columns are {listing(names, 30)}.")
