"""The user's X, in whatever container, as checked columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from banlearn import limits
from banlearn.data.arrow import cells_of_arrow
from banlearn.data.cells import Cells, as_cells
from banlearn.data.codes import GAP
from banlearn.errors import BanlearnError, listing
from banlearn.threads import thread_count, thread_map

TABLE_AXES = 2
LONG_COLUMN = 50_000  # For columns of fewer rows, threads are all overhead.


class LazyColumns(Mapping[str, Cells]):
    """Columns that are converted each time that they are asked for, and not kept."""

    def __init__(self, places: Mapping[str, Any], convert: Callable[[Any, str], Cells]) -> None:
        self._places = places
        self._convert = convert

    def __getitem__(self, name: str) -> Cells:
        return self._convert(self._places[name], name)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@dataclass(frozen=True)
class Table:
    """Columns by name. `named` says whether the user chose the names.

    A `sparse` table's columns stay lazy, so that only one at a time is in memory with all its rows.
    """

    columns: Mapping[str, Cells]
    n_rows: int
    named: bool = True
    sparse: bool = False

    def take(self, rows: np.ndarray) -> "Table":
        columns = LazyColumns(dict.fromkeys(self.columns), lambda _, name: self.columns[name].take(rows))
        return replace(self, columns=columns, n_rows=len(rows)).converted()

    def select(self, names: Mapping[str, str], n_jobs: int | None = 1) -> "Table":
        """Some of the columns. `names` gives each one's new name with its present one."""
        return replace(self, columns=LazyColumns(names, lambda old, _: self.columns[old])).converted(n_jobs)

    def converted(self, n_jobs: int | None = 1) -> "Table":
        if self.sparse:
            return self
        threads = thread_count(n_jobs, self.n_rows * len(self.columns)) if self.n_rows > LONG_COLUMN else 1
        cells = thread_map(self.columns.__getitem__, self.columns, threads)
        return replace(self, columns=dict(zip(self.columns, cells, strict=True)))


def as_table(X: Any, n_jobs: int | None = None) -> Table:
    table = open_table(X)
    limits.check_attributes(len(table.columns))
    return table.converted(n_jobs)


def open_table(X: Any) -> Table:
    """The table with none of its columns converted yet."""
    if isinstance(X, pd.DataFrame):
        return _open_pandas(X)
    if hasattr(type(X), "tocsc"):
        return _open_sparse(X)
    if hasattr(type(X), "collect"):
        raise BanlearnError("X is a lazy frame. Pass X.collect().")
    if hasattr(X, "columns"):
        return _open_other_frame(X)
    matrix = _as_matrix(X)
    columns = LazyColumns(_numbered(matrix), lambda j, name: as_cells(matrix[:, j], name))
    return Table(columns, len(matrix), named=False)


def _open_pandas(X: pd.DataFrame) -> Table:
    labels = X.columns.tolist()
    names = list(map(str, labels))
    check_unique(names)
    series = {name: column for name, (_, column) in zip(names, X.items(), strict=True)}
    sparse = bool(series) and all(isinstance(column.dtype, pd.SparseDtype) for column in series.values())
    return Table(LazyColumns(series, _series_cells), len(X), all(isinstance(each, str) for each in labels), sparse)


def _series_cells(column: pd.Series, name: str) -> Cells:
    if not isinstance(column.dtype, pd.SparseDtype):
        return as_cells(column, name)
    array: Any = column.array
    return _sparse_cells(array.sp_values, array.sp_index.to_int_index().indices, array.fill_value, len(array), name)


def _open_sparse(X: Any) -> Table:
    _check_axes(X)
    matrix = X.tocsc(copy=True)
    matrix.sum_duplicates()

    def column(j: int, name: str) -> Cells:
        stored = slice(*matrix.indptr[j : j + 2])
        return _sparse_cells(matrix.data[stored], matrix.indices[stored], matrix.dtype.type(0), X.shape[0], name)

    return Table(LazyColumns(_numbered(matrix), column), X.shape[0], named=False, sparse=True)


def _sparse_cells(values: np.ndarray, rows: np.ndarray, fill: Any, n_rows: int, name: str) -> Cells:
    """The column that has those values in those rows, and `fill` in all others, as a small code per row."""
    has_fill = len(rows) < n_rows
    if has_fill:
        is_gap_among_whole = values.dtype.kind in "iub" and pd.isna(fill)
        values = np.append(values, np.array(fill, object if is_gap_among_whole else values.dtype))
    stored = as_cells(values, name)
    stored_codes, distinct = stored.factorized
    codes = np.full(n_rows, stored_codes[-1] if has_fill else GAP, stored_codes.dtype)
    codes[rows] = stored_codes[: len(rows)]
    return replace(stored, values=distinct, codes=codes)


def _open_other_frame(X: Any) -> Table:
    import narwhals  # Only polars and its kin need it.

    frame = narwhals.from_native(X, eager_only=True)
    table = frame.to_arrow()
    check_unique(table.column_names)
    enums = {name for name, dtype in frame.schema.items() if dtype == narwhals.Enum}

    def column(array: Any, name: str) -> Cells:
        cells = cells_of_arrow(array.combine_chunks(), name)
        return replace(cells, ordered=True) if name in enums else cells  # polars 1 doesn't tell Arrow of their order.

    return Table(LazyColumns(dict(zip(table.column_names, table.columns, strict=True)), column), table.num_rows)


def _numbered(matrix: Any) -> dict[str, int]:
    return {f"x{j}": j for j in range(matrix.shape[1])}


def check_unique(names: list[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise BanlearnError(f"More than one column is named {listing(repeated)}. Give each its own name, or drop them.")


def _as_matrix(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), None, X.data.astype(object))  # type: ignore[call-overload]
    # A list may mix text and numbers, which numpy would turn into text alone.
    matrix = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    _check_axes(matrix)
    return matrix


def _check_axes(matrix: Any) -> None:
    if matrix.ndim != TABLE_AXES:
        raise BanlearnError(
            f"Expected a 2D table with rows of equal length, got {matrix.ndim}D input. "
            "Reshape your data: one row is X.iloc[[k]] or [row]. For dicts use pandas.DataFrame, and for a file "
            "banlearn.read_table."
        )
