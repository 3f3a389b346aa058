"""Numbers and dates as people write them. Patterns rewrite them plainly, and Arrow or pandas reads the result."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from banlearn.data.cells import Kind, seconds

STYLES: dict[Kind, tuple[str, ...]] = {
    "number": (".", ","),
    "date": ("dmy", "mdy", "ymd"),
    "time": ("time",),
    "duration": ("duration",),
}
CURRENCIES = "$€£¥₹"
CODE = r"^(?:0\d+|\d{16,})$"  # 007 or a card number: more than a float would keep

_UNIT = re.compile(rf"[-+(]?(?:([{CURRENCIES}]).*\d.*|[\d.,' ]*\d ?([{CURRENCIES}%°]|°?[^\W\d_]{{1,8}}(?:/\w+)?)\)?)")
_MAY_BE_TIME = r"\d\.?[-/: ]|\.\d*\.|[A-Za-z]{3}"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?)?"


def parse(texts: np.ndarray | list[str], style: str, unit: str = "") -> np.ndarray:
    """Each text's value in that style, or NaN."""
    if not re.search(r"(?i)\d|inf", "".join(texts)):
        return np.full(len(texts), np.nan)
    column = pa.array(texts, pa.string())
    if style in STYLES["number"]:
        return _numbers(column, style, unit)
    if not pc.any(pc.match_substring_regex(column, _MAY_BE_TIME)).as_py():  # spares plain numbers the patterns below
        return np.full(len(texts), np.nan)
    if style in STYLES["date"]:
        return _dates(pc.utf8_lower(column), style)
    return _durations(column) if style == "duration" else _hours(pc.utf8_lower(column))


def shared_unit(texts: np.ndarray) -> str:
    """A sign such as $ counts wherever it appears. A word has to be on most values, or it may be a slip."""
    matches = map(_UNIT.fullmatch, texts[:: len(texts) // 50 + 1])
    units = [match[1] or match[2] if match else "" for match in matches]
    signs = [unit for unit in units if unit and unit in CURRENCIES + "%"]
    return Counter(signs or units or [""]).most_common(1)[0][0]


def _rewritten(column: pa.Array, *rules: tuple[str, str]) -> pa.Array:
    for pattern, replacement in rules:
        column = pc.replace_substring_regex(column, pattern, replacement)
    return column


def _matching(column: pa.Array, pattern: str) -> pa.Array:
    """With null for each text that isn't wholly of that pattern."""
    return pc.if_else(pc.match_substring_regex(column, f"^(?:{pattern})$"), column, None)


def _numbers(column: pa.Array, decimal: str, unit: str) -> np.ndarray:
    has_unit = pc.match_substring(column, unit).to_numpy(zero_copy_only=False)
    column = _rewritten(pc.utf8_normalize(column, "NFKC"), ("−", "-"), ("’", "'"))
    if unit:
        column = _rewritten(column, (f" *{re.escape(unit)} *", ""))
    if unit and unit in CURRENCIES:  # accountants' zero, and thousands, millions and billions
        column = _rewritten(column, ("^-$", "0"), ("(?i) ?k$", "e3"), ("(?i) ?m$", "e6"), ("(?i) ?bn?$", "e9"))
    column = _rewritten(column, (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"))  # accountants' negatives: (12) and 12-
    group = "[,' ]" if decimal == "." else "[.' ]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+" + r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (decimal == ".")  # 12,34,567
    column = _matching(
        column, rf"(?i)[-+]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
    )
    values = _rewritten(column, (rf"{group}|^\+", ""), (",", ".")).cast(pa.float64()).to_numpy(zero_copy_only=False)
    if unit == "%":  # beside 12%, 0.15 is a share, but 15 could be either
        return np.where(has_unit, values / 100, np.where(abs(values) > 1, np.nan, values))
    return values


def _dates(column: pa.Array, order: str) -> np.ndarray:
    column = _rewritten(column, (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\d)(?:st|nd|rd|th)\b", r"\1"))
    day, month = (r"\1", r"\2") if order == "dmy" else (r"\2", r"\1")
    year_last = [(r"^(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)\b", rf"\3-{month}-{day}")] if order != "ymd" else []
    column = _rewritten(
        column,
        *year_last,
        (rf"^(\d\d?)[-/. ]+({_MONTH})[-/., ]+(\d{{4}}|\d\d)\b", r"\3-\2-\1"),
        (rf"^({_MONTH})[-/. ]+(\d\d?)[-/., ]+(\d{{4}}|\d\d)\b", r"\3-\1-\2"),
        (rf"^(\d{{4}})-(\d\d)$|^({_MONTH})[- ](\d{{4}})$", r"\1\4-\2\3-1"),  # a month stands for its first day
        (r"^(\d+)[-/. ]+(\w+)[-/. ]+(\d)", r"\1-\2-\3"),
        (r"^(69|[7-9]\d)-", r"19\1-"),
        (r"^(\d\d)-", r"20\1-"),
    )
    column = _matching(column, rf"\d{{4}}-(?:0?[1-9]|1[0-2]|{_MONTH})-\d\d?{_CLOCK}")
    return seconds(pd.to_datetime(pc.utf8_upper(column).to_pandas(), format="mixed", errors="coerce", utc=True))


def _durations(column: pa.Array) -> np.ndarray:
    column = _rewritten(column, (r"^(\d+:\d\d)$", r"\1:00"))
    column = _matching(column, r"(?:-?\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?|-?\d+ days?")
    return pd.TimedeltaIndex(pd.to_timedelta(column.to_pandas(), errors="coerce")).total_seconds().to_numpy()


def _hours(column: pa.Array) -> np.ndarray:
    afternoon = pc.ends_with(column, "pm").to_numpy(zero_copy_only=False)
    column = _rewritten(column, (r"^12(:.*[ap]m)$", r"0\1"), (" ?[ap]m$", ""))
    microseconds = np.rint(_durations(_matching(column, r"\d{1,3}:.*")) * 1e6)
    # The sum is that of `as_cells`, term for term, so that a time is the same float from a file as from a frame.
    whole_seconds, microsecond = np.divmod(microseconds, 1e6)
    whole_minutes, second = np.divmod(whole_seconds, 60)
    hour, minute = np.divmod(whole_minutes, 60)
    return (hour + 12 * afternoon) + minute / 60 + (second + microsecond / 1e6) / 3600
