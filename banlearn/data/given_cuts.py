"""Check the cut points and special codes that the user gives for a column."""

from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.cells import as_cells
from banlearn.data.options import is_whole
from banlearn.data.survey import Tally
from banlearn.errors import BanlearnError
from banlearn.limits import MAX_LEVELS


def given_cuts(given: Any, name: str, tally: Tally) -> tuple[float, ...] | None:
    """None where a rule is to find the cuts."""
    if given is None or is_whole(given, 2, MAX_LEVELS):
        return None
    cuts = _numbers(given, name, tally) if np.iterable(given) and not isinstance(given, str) else np.array([np.nan])
    cuts = cuts[~np.isinf(cuts)]  # pandas.cut wants infinite outer edges, which are not cuts.
    if np.isnan(cuts).any() or (np.diff(cuts) <= 0).any() or len(cuts) >= MAX_LEVELS:
        raise BanlearnError(
            f"{name!r} takes a number of bins from 2 to {MAX_LEVELS:,}, or cut points that are {tally.kind}s in "
            f"rising order; got {given!r}."
        )
    return tuple(cuts.tolist())


def given_special(given: Any, name: str, tally: Tally, numbers: np.ndarray) -> tuple[float, ...]:
    """As the column's `numbers` hold them: 32-bit floats make 100000000 of 99999999."""
    codes = _numbers(given if np.iterable(given) and not isinstance(given, str) else [given], name, tally)
    if not np.isfinite(codes).all():
        raise BanlearnError(f"For {name!r}, `special=` must list {tally.kind}s; got {given!r}.")
    narrowed = codes.astype(np.float32)
    was_narrowed = (codes % 1 == 0) & ~np.isin(codes, numbers) & np.isin(narrowed, numbers)
    return tuple(np.unique(np.where(was_narrowed, narrowed, codes)).tolist())


def _numbers(values: Any, name: str, tally: Tally) -> np.ndarray:
    """On the column's scale, or NaN if they aren't of its kind."""
    try:
        return as_cells(pd.Series(list(values), dtype=object), name).numbers(name, tally.kind, tally.origin)
    except BanlearnError:
        return np.array([np.nan])
