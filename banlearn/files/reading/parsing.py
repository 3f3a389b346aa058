"""Numbers and dates as people write them. Each parser gives NaN for a text that it can't read."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from math import nan

import numpy as np
import pandas as pd

from banlearn.data.cells import seconds

DATE_STYLES = ("dmy", "mdy", "ymd")

_POWERS_OF_TEN = np.array([float(10**k) for k in range(19)])
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_UNIT = re.compile(
    r"[-+(]?(?:([$€£¥₹]) ?[-+]?[\d.,' ]*\d|[\d.,' ]*\d ?([$€£¥₹%°]|°?[^\W\d_][^\W\d_]{0,7}(?:/\w+)?))\)?"
)
_TIME = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(am|pm)?")
_MONTH = re.compile(r"(\d{4})-(\d\d)|([a-z]{3,9})[- ](\d{4})")
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})"
    r"(?:(?:t|,? +)(\d{1,2})(:\d\d(?::\d\d(?:\.\d+)?)?) ?(am|pm)? ?(z|utc|[-+]\d\d:?\d\d)?)?"
)


def parse(texts: np.ndarray, style: str, unit: str = "", give_up: bool = False) -> np.ndarray:
    """Read texts in a style: a decimal mark, or a date order. With `give_up`, stop if the first ones mostly fail."""
    values = _iso_dates(texts) if style in DATE_STYLES else _plain_numbers(texts, style)
    if values is not None and unit != "%":
        return values
    read: Callable[[str], float] = partial(_date, style) if style in DATE_STYLES else partial(_number, style, unit)
    values = np.full(len(texts), nan)
    if give_up and len(texts) > 200 and np.isnan([read(text) for text in texts[:: len(texts) // 100]]).mean() > 0.5:
        return values
    values[:] = [read(text) for text in texts]
    return values


def unsure_century(texts: np.ndarray, dates: np.ndarray) -> str | None:
    """A date whose two-digit year is as likely to be a birth in the 1900s as a due date in the 2000s."""
    years = 1970 + dates / (365.2425 * 86_400)
    return next((text for text in texts[(years >= 2036) & (years < 2069)] if not re.search(r"\b20\d\d", text)), None)


def unit_of(text: str) -> str:
    """The currency sign before a number, or the unit after it. A time, which is read as hours, has the unit ":"."""
    if _TIME.fullmatch(text.lower()):
        return ":"
    match = _UNIT.fullmatch(_ascii_like(text))
    return match[1] or match[2] if match else ""


def _ascii_like(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")


def _plain_numbers(texts: np.ndarray, decimal: str) -> np.ndarray | None:
    joined = "".join(texts)
    if joined.isascii() and not joined.encode().translate(None, b"0123456789+-eE" + decimal.encode()):
        with suppress(ValueError):
            return np.array([text.replace(",", ".") for text in texts] if "," in joined else texts, float)
    return None


def packed_numbers(texts: np.ndarray, decimal: str, gaps: set[str]) -> np.ndarray | None:
    """Read an array of bytes if each is a gap or a plain number, and none is a code such as 007 or a card number."""
    chars = texts.view(np.uint8).reshape(len(texts), texts.itemsize)
    short = np.array([gap.encode() for gap in gaps if len(gap.encode()) < 8], "S8")
    present = ~np.isin(texts.view("<u8")[:: texts.itemsize // 8], short.view("<u8"))
    data = texts[present].tobytes()
    padded = (chars[:, 0] == ord("0")) & (chars[:, 1] >= ord("0")) & (chars[:, 1] <= ord("9"))
    long = texts[chars[:, 15] != 0] if texts.itemsize > 8 else texts[:0]
    if data.translate(None, b"\x000123456789+-eE" + decimal.encode()) or padded.any() or np.strings.isdigit(long).any():
        return None
    if np.isin(texts, [gap.encode() for gap in gaps if len(gap.encode()) >= 8]).any():
        return None
    values = np.full(len(texts), nan)
    try:
        values[present] = _floats(np.frombuffer(data.replace(b",", b"."), texts.dtype))
    except ValueError:
        return None
    return values


def _floats(texts: np.ndarray) -> np.ndarray:
    """As texts.astype(float), but faster on short decimals: up to 15 digits over a power of ten round correctly."""
    chars = texts.view(np.uint8).reshape(len(texts), texts.itemsize)[:, :18].T.copy()
    whole, (digits, places, points) = np.zeros(len(texts)), np.zeros((3, len(texts)), np.uint8)
    for char in chars[: np.count_nonzero(chars.any(1))]:
        is_digit = (digit := char - ord("0")) < 10
        whole *= 1 + 9 * is_digit.view(np.uint8)
        whole += digit * is_digit
        digits += is_digit
        places += is_digit * points.astype(bool)
        points += char == ord(".")
    negative = chars[0] == ord("-")
    short = (digits + points + negative == (chars != 0).sum(0, np.uint8)) & (digits > 0) & (digits <= 15) & (points < 2)
    values = np.where(negative, -whole, whole) / _POWERS_OF_TEN[places]
    values[~short] = texts[~short].astype(float)
    return values


@cache
def _number_pattern(decimal: str) -> re.Pattern[str]:
    group = "[,' ]" if decimal == "." else "[.' ]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d*"  # the second is 12,34,567
    return re.compile(rf"([-+]?)({whole})(?:[{decimal}](\d*))?([eE][-+]?\d+)?", re.ASCII)


def _number(decimal: str, unit: str, text: str) -> float:
    text = _ascii_like(text)
    if unit == ":":
        return _hours(text)
    if not unit or unit not in text:
        value = _bare_number(decimal, text)
        return nan if unit == "%" and abs(value) > 1 else value  # beside 12%, 0.15 is a share, but 15 could be either
    text = re.sub(f" *{re.escape(unit)} *", "", text, count=1)
    return 0.0 if text == "-" else _bare_number(decimal, text) / (100 if unit == "%" else 1)  # "$ -" is a zero


def _hours(text: str) -> float:
    if not (match := _TIME.fullmatch(text.lower())):
        return nan
    hours = int(match[1]) % 12 + 12 * (match[4] == "pm") if match[4] else int(match[1])
    return hours + int(match[2]) / 60 + float(match[3] or 0) / 3600


def _bare_number(decimal: str, text: str) -> float:
    if text[:1] == "(" and text[-1:] == ")":  # accountants' negatives: (12) and 12-
        text = "-" + text[1:-1]
    elif text[-1:] == "-":
        text = "-" + text[:-1]
    if text.lower().lstrip("+-") in ("inf", "infinity") and len(text.lstrip("+-")) >= len(text) - 1:
        return float(text)
    match = _number_pattern(decimal).fullmatch(text)
    if not match or not (match[2] or match[3]):
        return nan
    whole = re.sub(r"\D", "", match[2])
    return float(f"{match[1]}{whole or 0}.{match[3] or 0}{match[4] or ''}")


def _iso_dates(texts: np.ndarray) -> np.ndarray | None:
    if len(texts) and all(len(text) >= 10 and text[4] == text[7] == "-" for text in texts):
        with suppress(ValueError):
            return seconds(pd.to_datetime(texts, format="ISO8601", utc=True))
    return None


def _date(order: str, text: str) -> float:
    text = _ascii_like(text).lower()
    if alone := _MONTH.fullmatch(text):  # a month stands for its first day
        text = f"{alone[1] or alone[4]}-{alone[2] or alone[3]}-1"
    match = _DATE.fullmatch(text)
    if not match:
        return nan
    first, second, _, hour, rest, noon, zone = match.groups()
    if len(first) == 4 and first.isdigit():
        order = "ymd"
    elif first.isalpha() or (second.isalpha() and order != "ymd"):
        order = "mdy" if first.isalpha() else "dmy"
    year, month, day = (match[order.index(part) + 1] for part in "ymd")
    if month.isalpha():
        month = str(next((k for k, name in enumerate(_MONTHS, 1) if name.startswith(month)), 0))
    if len(year) == 2:
        year = ("19" if year > "68" else "20") + year
    if noon:
        hour = str(int(hour) % 12 + 12 * (noon == "pm"))
    zone = zone if zone and zone[0] in "+-" else ""
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{rest or ':00'}{zone}")
    except ValueError:
        return nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
