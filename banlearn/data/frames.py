"""From cells back to the values that pandas knows."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from banlearn.data.cells import EXACT_INTEGERS, Cells
from banlearn.data.chunk import Chunk
from banlearn.data.table import Table
from banlearn.data.target import as_target

HOURS_IN_A_DAY = 24


def as_column(parts: Sequence[Cells]) -> np.ndarray:
    """One value per row of all the parts. Numbers are integers if they can be."""
    values = np.concatenate([_row_values(cells) for cells in parts] or [np.zeros(0)])
    kinds = {cells.kind for cells in parts}
    if kinds in ({"date"}, {"duration"}):
        spans = np.rint(values.astype(float) * 1e6).astype("m8[us]")
        return spans.view("M8[us]") if kinds == {"date"} else spans
    if kinds == {"time"} and not (values >= HOURS_IN_A_DAY).any():
        return _times_of_day(values.astype(float))
    return values if "text" in kinds else _numbers(values)


def _times_of_day(hours: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(hours)
    times = [(datetime.min + timedelta(hours=each)).time() for each in distinct]
    return np.array([*times, None], object).take(codes)


def _numbers(values: np.ndarray) -> np.ndarray:
    numbers = pd.to_numeric(values)
    if numbers.dtype.kind != "f":
        return numbers
    is_long = abs(numbers) >= EXACT_INTEGERS
    if any(isinstance(value, int) for value in values[is_long]):  # floats would round them
        return np.where(np.isnan(numbers), np.array(None), values)
    return numbers.astype(np.int64) if not is_long.any() and (numbers % 1 == 0).all() else numbers


def _row_values(cells: Cells) -> np.ndarray:
    if cells.codes is None:
        return cells.values
    if not cells.gaps.any():
        return cells.values[cells.codes]
    values = cells.values.astype(object) if cells.values.dtype.kind in "iu" else cells.values
    return np.append(values, np.nan).take(cells.codes)


def labelled_chunk(table: Table, target: str) -> Chunk:
    """Training rows from a table that has the class as a column."""
    cells = table.columns[target]
    codes, values = cells.factorized
    kind = "number" if cells.kind == "time" else cells.kind  # a model file can hold hours as labels, but not times
    classes = pd.Index(as_column([Cells(kind, values)]))
    labels = pd.Series(pd.Categorical.from_codes(codes, classes, validate=False), name=target)
    others = {name: column for name, column in table.columns.items() if name != target}
    return Chunk(Table(others, table.n_rows), *as_target(labels))
