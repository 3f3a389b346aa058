"""The user's X, in whatever container, as checked columns."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from banlearn import limits
from banlearn.data.arrow import cells_of_arrow
from banlearn.data.cells import Cells, as_cells
from banlearn.errors import BanlearnError, SparseInputError, listing
from banlearn.threads import thread_count, thread_map

TABLE_AXES = 2
LONG_COLUMN = 50_000  # rows; for shorter columns, threads are all overhead


@dataclass(frozen=True)
class Table:
    """Columns by name. `named` says whether the user chose the names."""

    columns: dict[str, Cells]
    n_rows: int
    named: bool = True

    def take(self, rows: np.ndarray) -> "Table":
        return Table({name: cells.take(rows) for name, cells in self.columns.items()}, len(rows), self.named)


def as_table(X: Any, n_jobs: int | None = None) -> Table:
    if hasattr(type(X), "tocsr"):
        raise SparseInputError("X is a sparse matrix, and sparse input is not supported. Pass X.toarray().")
    if hasattr(type(X), "collect"):
        raise BanlearnError("X is a lazy frame. Pass X.collect().")
    if not isinstance(X, pd.DataFrame) and hasattr(X, "columns"):
        return _from_other_frame(X)
    if not isinstance(X, pd.DataFrame):
        matrix = _as_matrix(X)
        limits.check_attributes(matrix.shape[1])
        return Table({f"x{j}": as_cells(each, f"x{j}") for j, each in enumerate(matrix.T)}, len(matrix), named=False)
    limits.check_attributes(X.shape[1])
    names = [str(name) for name in X.columns]
    check_unique(names)
    columns = [_dense(column) for _, column in X.items()]
    threads = thread_count(n_jobs, X.size) if len(X) > LONG_COLUMN else 1
    cells = thread_map(lambda j: as_cells(columns[j], names[j]), range(len(names)), threads)
    return Table(dict(zip(names, cells, strict=True)), len(X), named=all(isinstance(name, str) for name in X.columns))


def _from_other_frame(X: Any) -> Table:
    import narwhals  # only polars and its kin need it

    table = narwhals.from_native(X, eager_only=True).to_arrow()
    limits.check_attributes(table.num_columns)
    check_unique(table.column_names)
    columns = {name: cells_of_arrow(table[name].combine_chunks(), name) for name in table.column_names}
    return Table(columns, table.num_rows)


def check_unique(names: list[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise BanlearnError(f"More than one column is named {listing(repeated)}. Give each its own name, or drop them.")


def _dense(column: pd.Series) -> pd.Series:
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column


def _as_matrix(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), None, X.data.astype(object))  # type: ignore[call-overload]
    # A list may mix text and numbers, which numpy would turn into text alone.
    matrix = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if matrix.ndim != TABLE_AXES:
        raise BanlearnError(
            f"Expected a 2D table with rows of equal length, got {matrix.ndim}D input. "
            "Reshape your data: one row is X.iloc[[k]] or [row]. For dicts use pandas.DataFrame, and for a file "
            "banlearn.read_table."
        )
    return matrix
