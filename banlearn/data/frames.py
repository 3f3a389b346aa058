"""From cells back to the values that pandas knows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from banlearn.data.cells import EXACT_INTEGERS, Cells
from banlearn.data.chunk import Chunk
from banlearn.data.table import Table
from banlearn.data.target import as_target


def as_column(parts: Sequence[Cells]) -> np.ndarray:
    """One value per row of all the parts. Numbers are integers if they can be."""
    values = np.concatenate([_row_values(cells) for cells in parts] or [np.zeros(0)])
    kinds = {cells.kind for cells in parts}
    if kinds in ({"date"}, {"duration"}):
        spans = np.rint(values.astype(float) * 1e6).astype("m8[us]")
        return spans.view("M8[us]") if kinds == {"date"} else spans
    values = values if "text" in kinds else pd.to_numeric(values)
    is_whole = values.dtype.kind == "f" and (abs(values) < EXACT_INTEGERS).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if is_whole else values


def _row_values(cells: Cells) -> np.ndarray:
    if cells.codes is None:
        return cells.values
    return np.append(cells.values, np.nan).take(cells.codes) if cells.gaps.any() else cells.values[cells.codes]


def labelled_chunk(table: Table, target: str) -> Chunk:
    """Training rows from a table that has the class as a column."""
    cells = table.columns[target]
    codes, values = cells.factorized
    classes = pd.Index(as_column([Cells(cells.kind, values)]))
    labels = pd.Series(pd.Categorical.from_codes(codes, classes, validate=False), name=target)
    others = {name: column for name, column in table.columns.items() if name != target}
    return Chunk(Table(others, table.n_rows), *as_target(labels))
