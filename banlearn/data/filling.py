"""Put values into the gaps of the user's table, in a copy of the same kind and with the same types."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from banlearn.errors import BanlearnError

Fills = Mapping[int, tuple[np.ndarray, Any]]  # By a column's position, the positions of some rows and their values.


def filled(X: Any, fills: Fills) -> Any:
    if hasattr(type(X), "tocsr"):
        raise BanlearnError("A sparse matrix can't take imputed values. Pass X.toarray().")
    if isinstance(X, pd.DataFrame):
        return _filled_frame(X, fills)
    if hasattr(X, "columns"):
        return _filled_other_frame(X, fills)
    matrix = np.array(X, object if isinstance(X, list | tuple) else None)
    frame = _filled_frame(pd.DataFrame(matrix, dtype=object if matrix.dtype.kind in "OU" else None), fills)
    return frame.to_numpy(copy=True)


def _filled_frame(X: pd.DataFrame, fills: Fills) -> pd.DataFrame:
    frame = X.copy()
    for j, (rows, values) in fills.items():
        frame.isetitem(j, _filled_column(X.iloc[:, j], rows, values))
    return frame


def _filled_other_frame(X: Any, fills: Fills) -> Any:
    import narwhals  # Only polars and its kin need it.

    frame = narwhals.from_native(X, eager_only=True)
    for j, (rows, values) in fills.items():
        name = frame.columns[j]
        old = frame.select(name).to_arrow()[name]
        decoded = old.cast(old.type.value_type) if pa.types.is_dictionary(old.type) else old
        new = pa.array(_filled_column(decoded.to_pandas(integer_object_nulls=True), rows, values))
        column = pa.table({name: new if pa.types.is_null(old.type) else new.cast(old.type)})
        frame = frame.with_columns(narwhals.from_arrow(column, backend=frame.implementation)[name])
    return frame.to_native()


def _filled_column(column: pd.Series, rows: np.ndarray, values: Any) -> pd.Series:
    new = pd.Series(values)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories(new[~new.isin(column.cat.categories)].dropna().unique())
    elif isinstance(column.dtype, pd.DatetimeTZDtype):
        new = new.dt.tz_localize("UTC")
    elif column.dtype.kind in "iu" and new.dtype.kind == "f":
        new = new.round()
    elif len(rows) == len(column) and column.dtype.kind == "f" and new.dtype.kind not in "iuf":
        return new.set_axis(column.index)  # An empty column is one of floats only for want of any value.
    column = column.copy()
    column.iloc[rows] = new.astype(column.dtype).array
    return column
