"""The options that say how columns become attributes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from banlearn.data.cuts import CutRule, SortedColumn, mdl_positions, quantile_positions
from banlearn.errors import BanlearnError, check_choice, listing
from banlearn.limits import MAX_LEVELS


@dataclass(frozen=True)
class ColumnOptions:
    """The estimators document these. `default_rule` cuts the columns that `bins` doesn't give a rule for."""

    missing: str = "marginalize"
    bins: Any = "mdl"
    special: Any = None
    categorical: Any = None
    numeric: Any = None
    max_levels: int = 255
    n_jobs: int | None = None
    seed: int = 0
    default_rule: CutRule = mdl_positions

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ("marginalize", "level"))
        if not (isinstance(self.bins, Mapping) or str(self.bins) == "mdl" or is_whole(self.bins, 2, MAX_LEVELS)):
            raise BanlearnError(
                f'`bins=` must be "mdl", a whole number from 2 to {MAX_LEVELS:,}, or a dict by column; '
                f"got {self.bins!r}."
            )
        if not is_whole(self.max_levels, 1, MAX_LEVELS):
            raise BanlearnError(
                f"`max_levels=` must be a whole number from 1 to {MAX_LEVELS:,}; got {self.max_levels!r}."
            )

    def given_bins(self, names: Sequence[str]) -> dict[str, Any]:
        """By column, a number of bins or the cuts."""
        return by_column(self.bins, names, "bins") if isinstance(self.bins, Mapping) else {}

    def cut_rules(self, names: Sequence[str]) -> dict[str, CutRule]:
        given = self.given_bins(names)
        return {name: partial(self._positions, given.get(name, self.bins)) for name in names}

    def _positions(self, bins: Any, column: SortedColumn) -> list[int]:
        return quantile_positions(column, int(bins)) if isinstance(bins, Integral) else self.default_rule(column)

    def declared(self, names: Sequence[str]) -> tuple[set[str], dict[str, str]]:
        """The names of the columns declared categorical, and of those to be cut, each with the option that says so."""
        categorical = column_names(self.categorical, names, "categorical")
        to_cut = {
            "numeric": column_names(self.numeric, names, "numeric"),
            "bins": set(self.given_bins(names)),
            "special": set(by_column(self.special, names, "special")),
        }
        for option, columns in to_cut.items():
            if both := categorical & columns:
                raise BanlearnError(f"Both `categorical=` and `{option}=` name {listing(sorted(both))}.")
        return categorical, {name: option for option, columns in to_cut.items() for name in columns}


def by_column(given: Any, names: Sequence[str], option: str) -> dict[str, Any]:
    """An option's dict, with the columns' names as keys. A saved model has a position as text."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise BanlearnError(f"`{option}=` must be a dict by column; got {given!r}.")
    keys = [int(key) if str(key).isdecimal() and str(key) not in names else key for key in given]
    columns = [column_name(key, names, option) for key in keys]
    if repeated := [name for name, times in Counter(columns).items() if times > 1]:
        raise BanlearnError(f"`{option}=` names {repeated[0]!r} twice.")
    return {name: value for name, value in zip(columns, given.values(), strict=True) if value is not None}


def is_whole(value: Any, low: int, high: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high


def column_names(given: Any, names: Sequence[str], option: str) -> set[str]:
    if given is None:
        return set()
    items = given if np.iterable(given) and not isinstance(given, str) else [given]
    known = set(names)  # A wide table would make a search of the list for each item slow.
    return {str(item) if str(item) in known else column_name(item, names, option) for item in items}


def column_name(item: Any, names: Sequence[str], option: str) -> str:
    """The column that the user means by a name or a position."""
    if str(item) in names:
        return str(item)
    if is_whole(item, 0, len(names) - 1):
        return names[item]
    raise BanlearnError(f"`{option}=` names {item!r}, which is not a column. The columns are {listing(names, 30)}.")
