"""Put values into the gaps of a stored column, in the column's own type or spelling."""

from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banlearn.data.cells import plain
from banlearn.reading.kinds import Conversion
from banlearn.reading.stored import Column, as_arrow, objects, python_values, text_of


def with_fills(column: Column, rows: np.ndarray, values: Column, conversion: Conversion) -> Column:
    """The column, with those values in those rows. A value that is a gap leaves its cell as it is."""
    found = zip(rows.tolist(), python_values(values), strict=True)
    fills = {row: value for row, value in found if value is not None}
    if not fills:
        return column
    if isinstance(column, pa.Array):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # the column's type can't hold the fills
            return _typed_with_fills(column, fills, conversion)
    cells = objects(python_values(column))
    types = set(map(type, np.delete(cells, rows))) - {type(None)}
    cells[list(fills)] = objects([_like(value, types, conversion) for value in fills.values()])
    return cells


def _like(value: Any, types: set[type], conversion: Conversion) -> Any:
    """The value, for a column whose other cells have those types."""
    if types == {str}:
        return _spelt(value, conversion)
    if types == {date} and isinstance(value, datetime):
        return value.date()
    if types == {bool} and value in ("True", "False"):
        return value == "True"
    return plain(value) if isinstance(value, float) else value


def _typed_with_fills(column: pa.Array, fills: dict[int, Any], conversion: Conversion) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        values = _typed_with_fills(column.dictionary_decode(), fills, conversion)
        categories = pa.concat_arrays([column.dictionary, values.drop_null()]).unique()
        indices = pc.index_in(values, categories).cast(column.type.index_type)
        return pa.DictionaryArray.from_arrays(indices, categories, ordered=column.type.ordered)
    new = list(fills.values())
    if "string" in str(column.type):
        new = [_spelt(value, conversion) for value in new]
    elif pa.types.is_integer(column.type):
        new = [round(value) if isinstance(value, float) and np.isfinite(value) else value for value in new]
    elif pa.types.is_decimal(column.type):
        new = [Decimal(f"{value:.{column.type.scale}f}") if isinstance(value, int | float) else value for value in new]
    cast = pc.cast(as_arrow(objects(new)), options=pc.CastOptions(column.type, allow_time_truncate=True))
    sources = np.arange(len(column))
    sources[list(fills)] = len(column) + np.arange(len(fills))
    return pa.concat_arrays([column, cast]).take(sources)


def _spelt(value: Any, conversion: Conversion) -> str:
    """With the column's decimal mark and percent sign. Dates are ISO, which reads only one way."""
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    if conversion.kind != "number" or not isinstance(value, int | float):
        return text_of(plain(value) if isinstance(value, float) else value)
    text = f"{Decimal(str(value)).scaleb(2):f}%" if conversion.unit == "%" else str(plain(value))
    return text.replace(".", conversion.style)
