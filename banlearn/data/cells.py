"""One column of the user's table, freed of its dtype."""

import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from banlearn.data.codes import code_type, count_codes, recode
from banlearn.errors import BanlearnError

Kind = Literal["text", "number", "date", "time", "duration"]
Value = bool | int | float | str

EXACT_INTEGERS = 2**53  # Beyond this, a float can't tell neighbouring whole numbers apart.
LARGEST = sys.float_info.max  # the cut between every finite number and infinity
NARROW_RANGE = 127  # Whole numbers this close together are their own int8 codes, which saves hashing them.


def plain(value: Any) -> Value:
    """The Python scalar that stands for a value: 2.0 and np.int8(2) are both 2."""
    if type(value) in (str, int, bool):
        return value
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, np.integer):
        return int(value)
    if isinstance(value, float | np.floating | Decimal):
        number = float(str(value))  # Going through text makes float32's 0.1 the same as float64's.
        return int(number) if number.is_integer() else number
    return str(value)


def value_label(value: Any, kind: Kind) -> str:
    """A value as people write it."""
    if kind == "date":
        moment = np.datetime64(round(value * 1e6), "us")
        return str(np.datetime_as_string(moment, unit="auto")).replace("T", " ")
    if kind == "time":
        minutes, seconds = divmod(round(value * 3600), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    if kind == "duration":
        return "-" * (value < 0) + str(timedelta(seconds=abs(value))).removesuffix(", 0:00:00")
    return str(plain(value))


@dataclass(frozen=True, eq=False)
class Cells:
    """A column: either one number per row, or distinct `values` and a code per row.

    Dates are seconds since 1970 in UTC, times of day are hours, and durations are seconds.
    A gap is NaN, or the code GAP.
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
            if int(high) - int(low) < NARROW_RANGE:
                return (values - low).astype(np.int8), np.array(range(int(low), int(high) + 1), values.dtype)
        codes, distinct = pd.factorize(values)
        return codes.astype(code_type(len(distinct))), distinct

    @property
    def gaps(self) -> np.ndarray:
        """Whether each row is a gap."""
        return pd.isna(self.values) if self.codes is None else self.codes < 0

    def numbers(self, name: str, kind: Kind, origin: int = 0, gap_texts: Collection[str] = ()) -> np.ndarray:
        """One float per row, counted from `origin`. Text is read as that kind, but for the texts that mean a gap."""
        values = self.values
        if self.kind == "text":
            values = self._parsed(name, kind, gap_texts)
        elif self.kind != kind and "date" in (self.kind, kind) and not self.gaps.all():
            raise BanlearnError(f"Column {name!r} should hold {kind}s, but it holds {self.kind}s.")
        if origin:
            values = values.astype(object) - origin  # Python's integers neither round nor overflow.
        values = values.astype(np.float64, copy=False)
        return values if self.codes is None else np.append(values, np.nan).take(self.codes)

    def _parsed(self, name: str, kind: Kind, gap_texts: Collection[str]) -> np.ndarray:
        codes, texts = self.factorized
        if kind == "date":
            parsed = seconds(pd.to_datetime(texts.astype(str), format="ISO8601", errors="coerce", utc=True))
        else:
            parsed = np.asarray(pd.to_numeric(texts, errors="coerce"))
        unread = texts[pd.isna(parsed) & (count_codes(codes, len(texts)) > 0)]
        if strays := [plain(text) for text in unread if str(text).strip() not in gap_texts]:
            raise BanlearnError(
                f"Column {name!r} should hold {kind}s, but it holds {strays[0]!r}. Convert it first, or read its file "
                "with read_table. For a fitted model, that is read_table(path, like=model)."
            )
        return parsed

    def text(self, row: int) -> str | None:
        """A row's value as people write it, or None for a gap."""
        codes, values = self.take(slice(row, row + 1)).factorized
        return None if codes[0] < 0 else value_label(values[codes[0]], self.kind)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        if self.codes is None:
            return Cells(self.kind, self.values[rows])
        return Cells(self.kind, self.values, self.codes[rows], self.ordered)

    def among(self, wanted: Collection[object]) -> np.ndarray:
        """Whether each row holds one of those values."""
        if self.codes is None:
            return np.isin(self.values, np.array([value for value in wanted if not isinstance(value, str)]))
        return np.isin(self.codes, [k for k, value in enumerate(self.values.tolist()) if value in wanted])

    def with_values(self, values: Sequence[object] | np.ndarray, kind: Kind) -> "Cells":
        """The same rows, with each distinct value replaced. New values may coincide, and None or NaN is a gap."""
        new, distinct = pd.factorize(values if isinstance(values, np.ndarray) else np.array(values, object))
        return Cells(kind, distinct, recode(self.factorized[0], new), self.ordered)

    def without(self, markers: set[str]) -> "Cells":
        """With those texts as gaps, also where a marker such as -999 is there as a number."""
        marked: set[object] = set(markers)
        for marker in markers if self.kind == "number" else ():
            with suppress(ValueError):
                marked.add(float(marker))
        if self.codes is None:
            return (
                self if marked == markers else replace(self, values=np.where(self.among(marked), np.nan, self.values))
            )
        is_gap = np.array([value in marked for value in self.values.tolist()], bool)
        return self.with_values(np.where(is_gap, np.nan, self.values), self.kind) if is_gap.any() else self

    @staticmethod
    def concatenate(parts: "Sequence[Cells]", name: str) -> "Cells":
        """The parts' rows in one column, which shares no memory with them."""
        kinds = {part.kind for part in parts if not part.gaps.all()} or {parts[0].kind}
        kind = common_kind(kinds, name)
        if all(part.codes is None for part in parts) and _join_exactly([part.values for part in parts]):
            return Cells(kind, np.concatenate([part.values for part in parts]))
        positions: dict[Value, int] = {}
        codes = []
        for part in parts:
            own_codes, values = part.factorized
            places = [positions.setdefault(plain(value), len(positions)) for value in values]
            codes.append(recode(own_codes, np.array(places, np.intp)))
        ordered = any(part.ordered for part in parts)
        return Cells(kind, np.array(list(positions), object), np.concatenate(codes), ordered)


def _join_exactly(arrays: Sequence[np.ndarray]) -> bool:
    """Whether numpy's common dtype keeps every value as it is written. A float32's 0.1 would gain digits."""

    def fits_a_double(array: np.ndarray) -> bool:
        if array.dtype.kind in "iu":
            return int(array.min(initial=0)) > -EXACT_INTEGERS and int(array.max(initial=0)) < EXACT_INTEGERS
        return array.dtype == np.float64

    return len({array.dtype for array in arrays}) == 1 or all(map(fits_a_double, arrays))


def common_kind(kinds: set[Kind], name: str) -> Kind:
    """The kind of a column whose chunks have those kinds. Numbers among text are text."""
    if len(kinds) == 1:
        return next(iter(kinds))
    if kinds == {"text", "number"}:
        return "text"
    raise BanlearnError(f"Column {name!r} is {' in some chunks and '.join(sorted(kinds))} in others.")


def seconds(dates: Any) -> np.ndarray:
    """Seconds since 1970, with NaN for a gap. A time without a zone counts as UTC."""
    moments = pd.DatetimeIndex(pd.to_datetime(dates, utc=True)).tz_localize(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def as_cells(column: pd.Series | np.ndarray, name: str) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.array.codes  # type: ignore[union-attr]
        is_time = dtype.categories.dtype.kind in "mM"  # numpy would turn those in nanoseconds into integers.
        return Cells("text", dtype.categories.to_numpy(object if is_time else None), codes, bool(dtype.ordered))
    if dtype.kind == "c":
        raise BanlearnError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if dtype.kind == "M":
        return Cells("date", seconds(column))
    if dtype.kind == "m":
        return Cells("duration", pd.TimedeltaIndex(column).total_seconds().to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return Cells("number", np.asarray(column))
    if dtype.kind == "f":
        return Cells("number", pd.Series(column).to_numpy(dtype.numpy_dtype, na_value=np.nan))  # type: ignore[union-attr]
    return _from_objects(column)


def _from_objects(column: pd.Series | np.ndarray) -> Cells:
    try:
        codes, distinct = pd.factorize(column.values if isinstance(column, pd.Series) else column)
    except (TypeError, NotImplementedError):  # Lists and dicts have no hash, so their texts stand for them.
        codes, distinct = pd.factorize(pd.Series(list(column), dtype=object).map(str, na_action="ignore"))
    codes = codes.astype(code_type(len(distinct)))
    values = np.asarray(distinct, object)
    content = pd.api.types.infer_dtype(values)
    if content in ("integer", "floating", "mixed-integer-float", "decimal"):
        return Cells("number", values, codes)
    if content in ("datetime", "datetime64", "date"):
        return Cells("date", np.array([pd.Timestamp(value).timestamp() for value in values]), codes)
    if all(isinstance(value, time | timedelta) for value in values) and content == "mixed":  # Workbooks mix the two.
        values = np.array([pd.Timedelta(str(value)) for value in values], object)
        content = "timedelta"
    if content == "time":
        return Cells("time", np.array([*map(_hours, values)]), codes)
    if content in ("timedelta", "timedelta64"):
        return Cells("duration", pd.to_timedelta(values).total_seconds().to_numpy(), codes)
    return Cells("text", values, codes)


def _hours(clock: time) -> float:
    return clock.hour + clock.minute / 60 + (clock.second + clock.microsecond / 1e6) / 3600
