"""One column of the user's table, freed of its dtype."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from math import isfinite
from typing import Any, Literal

import numpy as np
import pandas as pd

from banlearn.errors import BanlearnError

Kind = Literal["text", "number", "date"]
Level = bool | int | float | str

MISSING = -1


def plain(value: Any) -> Level:
    """The Python scalar that stands for a value as a level: 2.0 and np.int8(2) are both 2."""
    if type(value) in (str, int, bool):
        return value
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, np.integer):
        return int(value)
    if isinstance(value, float | np.floating | Decimal) and isfinite(value):
        number = float(str(value))  # through text, so that float32's 0.1 is 0.1
        return int(number) if number.is_integer() else number
    return str(value)


def code_type(levels: int) -> type[np.signedinteger]:
    return np.int8 if levels <= 127 else np.int16 if levels <= 32_767 else np.int32


def recode(codes: np.ndarray, new: np.ndarray, gap: int = MISSING) -> np.ndarray:
    """Replace code k by new[k], and a missing code by `gap`."""
    lookup = np.append(new, gap)
    dtype = code_type(lookup.max() + 1)
    if gap == MISSING and codes.dtype == dtype and (new == np.arange(len(new))).all():
        return codes
    return lookup.astype(dtype).take(codes)


def count_codes(codes: np.ndarray, levels: int, weights: np.ndarray | None = None) -> np.ndarray:
    """How often each code occurs, missing ones aside."""
    if weights is None and levels <= 16:  # comparing bytes beats bincount's widening to int64
        return np.array([np.count_nonzero(codes == k) for k in range(levels)])
    return np.bincount(codes.astype(np.intp) + 1, weights, levels + 1)[1:]


@dataclass(frozen=True, eq=False)
class Cells:
    """A column: either one number per row, or distinct `values` and a code per row.

    Dates are seconds since 1970, in UTC. A gap is NaN, or the code -1.
    """

    kind: Kind
    values: np.ndarray
    codes: np.ndarray | None = None
    ordered: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    @cached_property
    def factorized(self) -> tuple[np.ndarray, np.ndarray]:
        """A code per row, and the values that they stand for. Some values may be unused."""
        if self.codes is not None:
            return self.codes, self.values
        values = np.ascontiguousarray(self.values)
        if values.dtype.kind in "iu" and len(values):
            low, high = values.min(), values.max()
            if int(high) - int(low) < 127:
                return (values - low).astype(np.int8), np.array(range(int(low), int(high) + 1), values.dtype)
        codes, distinct = pd.factorize(values)
        return codes.astype(code_type(len(distinct))), distinct

    def numbers(self, name: str, kind: Kind) -> np.ndarray:
        """One float per row, reading text as numbers or dates if need be."""
        values = self.values
        if self.kind == "text":
            values = _parse(self, name, kind)
        elif self.kind != kind and not pd.isna(values).all():
            raise BanlearnError(f"Column {name!r} should hold {kind}s, but it holds {self.kind}s.")
        values = values.astype(np.float64, copy=False)
        return values if self.codes is None else np.append(values, np.nan).take(self.codes)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        if self.codes is None:
            return Cells(self.kind, self.values[rows])
        return Cells(self.kind, self.values, self.codes[rows], self.ordered)


def _parse(cells: Cells, name: str, kind: Kind) -> np.ndarray:
    codes, values = cells.factorized
    if kind == "date":
        parsed = seconds(pd.to_datetime(values.astype(str), format="ISO8601", errors="coerce", utc=True))
    else:
        parsed = np.asarray(pd.to_numeric(values, errors="coerce"), float)
    unread = np.isnan(parsed) & (count_codes(codes, len(values)) > 0)
    if unread.any():
        raise BanlearnError(
            f"Column {name!r} should hold {kind}s, but it holds {plain(values[unread][0])!r}. "
            "To read a file as the model's training table was read, use read_table(path, like=model)."
        )
    return parsed


def seconds(dates: Any) -> np.ndarray:
    """Seconds since 1970, with NaN for a gap. A time without a zone counts as UTC."""
    moments = pd.DatetimeIndex(pd.to_datetime(dates, utc=True)).tz_localize(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def as_cells(column: pd.Series | np.ndarray, name: str) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.array.codes  # type: ignore[union-attr]
        return Cells("text", dtype.categories.to_numpy(), codes, bool(dtype.ordered))
    if dtype.kind == "c":
        raise BanlearnError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if dtype.kind == "M":
        return Cells("date", seconds(column))
    if dtype.kind == "m":
        return Cells("number", pd.TimedeltaIndex(column).total_seconds().to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return Cells("number", np.asarray(column))
    if dtype.kind == "f":
        return Cells("number", pd.Series(column).to_numpy(dtype.numpy_dtype, na_value=np.nan))  # type: ignore[union-attr]
    return _from_objects(column)


def _from_objects(column: pd.Series | np.ndarray) -> Cells:
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists and dicts have no hash, but they have a spelling
        codes, distinct = pd.factorize(pd.Series(list(column), dtype=object).map(str, na_action="ignore"))
    codes, values = codes.astype(code_type(len(distinct))), np.asarray(distinct, object)
    content = pd.api.types.infer_dtype(values)
    if content in ("integer", "floating", "mixed-integer-float", "decimal"):
        return Cells("number", values, codes)
    if content in ("datetime", "datetime64", "date"):
        return Cells("date", np.array([pd.Timestamp(value).timestamp() for value in values]), codes)
    if content == "time":
        return Cells("number", np.array([t.hour + t.minute / 60 + t.second / 3600 for t in values]), codes)
    return Cells("text", values, codes)
