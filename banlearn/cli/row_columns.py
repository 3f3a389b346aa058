"""The columns that --weight, --group and --time name, as one number per row."""

import numpy as np

from banlearn.data.cells import Cells
from banlearn.errors import BanlearnError


def weights_of(cells: Cells, name: str) -> np.ndarray:
    if cells.kind != "number" and not cells.gaps.all():
        raise BanlearnError(f"--weight needs numbers, but {name!r} holds {_example(cells)!r}.")
    weights = cells.numbers(name, "number")
    is_wrong = ~np.isfinite(weights) | (weights < 0)
    if is_wrong.any():
        found = cells.text(int(is_wrong.argmax())) or "a gap"
        raise BanlearnError(f"--weight needs a number from 0 up in every row, but {name!r} has {found}.")
    return weights


def groups_of(cells: Cells) -> np.ndarray:
    """A row with a gap is a group by itself."""
    codes, values = cells.factorized
    return np.where(cells.gaps, len(values) + np.arange(len(codes)), codes)


def times_of(cells: Cells, name: str) -> np.ndarray:
    """Numbers and dates are in order as they are. Text has to be a date that starts with its year, such as 2024-03."""
    if n_gaps := np.count_nonzero(cells.gaps):
        raise BanlearnError(f"--time needs a value in every row, but {name!r} has {n_gaps:,} gap(s).")
    try:
        return cells.numbers(name, "date" if cells.kind == "text" else cells.kind)
    except BanlearnError as error:
        raise BanlearnError(f"--time needs dates or numbers, but {name!r} holds {_example(cells)!r}.") from error


def _example(cells: Cells) -> str | None:
    return cells.text(int(cells.gaps.argmin()))
