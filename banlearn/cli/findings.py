"""Findings as they are typed on the command line: age=63, age='>45', age=40..60, pain=dull,sharp, scan=a:0.2,b:0.8."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any

import pandas as pd

from banlearn.cli.options import assignments
from banlearn.data.attributes import Attribute, Categories
from banlearn.data.cells import plain
from banlearn.data.codes import GAP
from banlearn.data.names import name_key
from banlearn.errors import BanlearnError
from banlearn.model.findings import level_named
from banlearn.model.model import Model
from banlearn.reading.findings import read_finding

COMMA = re.compile(r",(?![^(\[]*[)\]])")  # but not the one inside an interval's brackets
LIKELIHOOD = re.compile(r"(?P<value>.+):\s*(?P<likelihood>-?\d*\.?\d+(?:[eE]-?\d+)?)")
TWO_NUMBERS = re.compile(r"-?\d+,(?!\d{3}$)\d+")  # such as 40,60, which may also be one number with a decimal comma

INTERVALS = [
    re.compile(r"(?P<opening>[(\[])(?P<low>.+?),(?P<high>.+)(?P<closing>[)\]])"),
    re.compile(r"(?P<opening>>=?)(?P<low>.+)"),
    re.compile(r"(?P<closing><=?)(?P<high>.+)"),
    re.compile(r"(?P<low>.+?)\.\.(?P<high>.+)"),
]
OPEN_ENDS = ("(", ")", ">", "<")
CLOSED = {(True, True): "both", (True, False): "left", (False, True): "right", (False, False): "neither"}


def read_findings(model: Model, texts: Sequence[str]) -> dict[str, Any]:
    """From COLUMN=VALUE to the findings that `query` takes in Python."""
    schema = model.schema
    findings = {}
    for name, text in by_column(model, [_as_assignment(model, text) for text in texts], "A finding").items():
        if name == schema.target.name:
            findings[name] = _finding(model, Categories(name, "text", tuple(map(plain, model.classes))), text)
        elif name in schema.unselected:
            findings[name] = text  # The library says that it changes nothing.
        else:
            findings[name] = _finding(model, schema.attributes[schema.index(name)], text)
    return findings


def by_column(model: Model, texts: Sequence[str], what: str) -> dict[str, str]:
    """From COLUMN=VALUE, by the model's names for the columns."""
    found = {}
    for typed, text in assignments(texts, what, "COLUMN=VALUE").items():
        name = column_named(model, typed)
        if name in found:
            raise BanlearnError(f"{what} names {name!r} twice.")
        found[name] = text
    return found


def column_named(model: Model, typed: str) -> str:
    """A name is matched exactly or, failing that, as the columns of a file are. An unknown one stays as it is."""
    alike = [name for name in (*model.schema.columns, model.schema.target.name) if name_key(name) == name_key(typed)]
    return alike[0] if len(alike) == 1 else typed


def _as_assignment(model: Model, text: str) -> str:
    """age>50 is short for age=>50, unless the sign is a part of the column's name."""
    is_assignment = column_named(model, text.split("=")[0].strip()) in (*model.schema.columns, model.schema.target.name)
    return text if is_assignment else re.sub(r"^([^=<>]+)(?=[<>])", r"\1=", text)


def _finding(model: Model, attribute: Attribute, text: str) -> Any:
    """One of the attribute's own values is that value, whatever signs it holds. Bars part values that hold commas."""
    parts = [part.strip() for part in (text.split("|") if "|" in text else COMMA.split(text))]
    is_one_value = len(parts) == 1 and not (attribute.kind == "text" and LIKELIHOOD.fullmatch(text))
    if is_one_value or _is_known(attribute, text) or _is_one_with_a_comma(model, attribute, text):
        return _value(model, attribute, text)
    has_no_colons = attribute.kind in ("text", "number")  # unlike a time of day
    weighed = [LIKELIHOOD.fullmatch(part) for part in parts if has_no_colons and not _is_known(attribute, part)]
    if len(weighed) == len(parts) and all(weighed):
        likelihoods = {_value(model, attribute, each["value"]): float(each["likelihood"]) for each in weighed if each}
        if len(likelihoods) < len(parts):
            raise BanlearnError(f"{text!r} gives a value of {attribute.name!r} two likelihoods.")
        return likelihoods
    return [_value(model, attribute, part) for part in parts]


def _is_known(attribute: Attribute, text: str) -> bool:
    values = attribute.values if isinstance(attribute, Categories) else ()
    return level_named(attribute, text) != GAP or text.casefold() in (str(value).casefold() for value in values)


def _is_one_with_a_comma(model: Model, attribute: Attribute, text: str) -> bool:
    """Whether it is a single number or date, such as 1,200."""
    if attribute.kind == "text" or "|" in text:
        return False
    if TWO_NUMBERS.fullmatch(text) and model.spelling.styles.get(attribute.name) != ",":
        first, second = text.split(",")
        if _is_known(attribute, first) and _is_known(attribute, second):
            return False
        raise BanlearnError(
            f"{text!r} for {attribute.name!r} is unclear. Write {first}.{second} for one number, "
            f"'{first}|{second}' for either of two, or {first}..{second} for those between."
        )
    with suppress(BanlearnError):
        return _value(model, attribute, text) is not None
    return False


def _value(model: Model, attribute: Attribute, text: str) -> Any:
    """A level's name, an interval or a value."""
    text = text.strip()
    if attribute.name == model.schema.target.name:
        return text or None
    if level_named(attribute, text) != GAP:
        return text
    for pattern in () if attribute.kind == "text" else INTERVALS:
        if match := pattern.fullmatch(text):
            return _interval(model, attribute, text, match.groupdict())
    return read_finding(model, attribute.name, text)


def _interval(model: Model, attribute: Attribute, text: str, parts: dict[str, str]) -> pd.Interval:
    ends = {side: _end(model, attribute, parts[side].strip()) for side in ("low", "high") if side in parts}
    kind = type(next(iter(ends.values())))
    least, most = (kind.min, kind.max) if kind in (pd.Timestamp, pd.Timedelta) else (-inf, inf)
    low, high = ends.get("low", least), ends.get("high", most)
    if low > high:
        raise BanlearnError(f"The interval {text!r} for {attribute.name!r} ends before it starts.")
    has_low, has_high = (parts.get(side) not in OPEN_ENDS for side in ("opening", "closing"))
    return pd.Interval(low, high, CLOSED[has_low, has_high])


def _end(model: Model, attribute: Attribute, text: str) -> Any:
    """An interval's end need not be a value that the model has seen."""
    if attribute.kind == "number" and isinstance(attribute, Categories):
        with suppress(ValueError):
            return float(text)
    end = read_finding(model, attribute.name, text)
    if end is None or isinstance(end, str):
        raise BanlearnError(f"{text!r} can't be the end of an interval for {attribute.name!r}.")
    return pd.Series([end]).tolist()[0]  # as a Python number, or pandas's date or duration
