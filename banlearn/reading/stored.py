"""Columns exactly as a file stores them, for copying to another file."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

# Arrow's column or, where a format lets one column mix types, an array of Python's values with None for a gap.
Column: TypeAlias = pa.Array | np.ndarray


def objects(values: Sequence[object]) -> np.ndarray:
    """One element per value, even where the values are lists."""
    return np.fromiter(values, object, len(values))


def as_stored(column: Column | pd.Series) -> Column:
    """From a column of numpy or pandas."""
    if isinstance(column, pa.Array):
        return column
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufMm":
        return pa.array(column, from_pandas=True)
    values = np.asarray(column.astype(object))
    return np.where(pd.isna(values), np.array(None), values)


def python_values(column: Column) -> list[Any]:
    """With None for a null or NaN."""
    if isinstance(column, np.ndarray):
        return [value.item() if isinstance(value, np.generic) else value for value in column]
    if column.type == pa.float32():  # through text, so that float32's 0.1 is 0.1
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(column.type):
        return [None if math.isnan(value) else value for value in column.to_numpy(zero_copy_only=False).tolist()]
    if column.type == pa.time64("ns") and column != column.cast(pa.time64("us"), safe=False).cast(column.type):
        column = column.cast(pa.string())  # Python's times have no nanoseconds
    try:
        return column.to_pylist()
    except OverflowError:  # Python's dates end with the year 9999, and numpy's don't
        return [None if pd.isna(value) else str(value) for value in column.to_numpy(zero_copy_only=False)]


def as_json(value: Any) -> Any:
    """The value if JSON has a type that holds it exactly, and otherwise its text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {text_of(key): as_json(each) for key, each in value.items()}
    return [as_json(each) for each in value] if isinstance(value, list | tuple) else text_of(value)


def text_of(value: Any) -> str:
    """A text that loses nothing of the value."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return f"0x{value.hex()}"
    if isinstance(value, dict | list | tuple):
        return json.dumps(as_json(value), ensure_ascii=False)
    return str(value)


def as_arrow(column: Column) -> pa.Array:
    """In the one type that holds all the values exactly, which for mixed values is text."""
    if isinstance(column, pa.Array):
        return column
    values = python_values(column)
    types = {type(value) for value in values if value is not None}
    if len(types) > 1 and all(issubclass(each, date) for each in types):  # a workbook gives midnight as a plain date
        return pa.array([value and pd.Timestamp(value) for value in values])
    if (len(types) == 1 and not types & {dict, list}) or types == {int, float}:
        with suppress(OverflowError, pa.ArrowInvalid):  # an integer is too long for the type
            return pa.array(values)
    return pa.array([None if value is None else text_of(value) for value in values], pa.string() if types else None)
