"""Read what the user knows of one case. A finding is a value, a level's name, an interval, any of several of those, or
their likelihoods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute, Bins, Categories
from banlearn.data.cells import Value, as_cells, plain
from banlearn.data.codes import GAP
from banlearn.data.schema import InputNotices, Schema
from banlearn.errors import BanlearnError, listing, warn
from banlearn.inference.case import Case
from banlearn.model.model import Model

PLAIN_TYPES = (str, int, float, bool, np.integer, np.float64, np.bool_)
RANGE_SIGNS = ("<", ">", "(", "[")
SEVERAL = (list, tuple, set, frozenset, range, np.ndarray, pd.Index)


@dataclass(frozen=True)
class Findings:
    """What is known of the attributes and, if anything is, the logs of a likelihood for each class."""

    case: Case
    of_class: np.ndarray | None

    @classmethod
    def of(cls, model: Model, given: Any) -> "Findings":
        schema = model.schema
        if not isinstance(given, Mapping | pd.Series):
            raise BanlearnError(f"The findings must be a dict or a Series by column; got a {type(given).__name__}.")
        levels = {}
        likelihoods = {}
        of_class = None
        notices = InputNotices()
        for name, finding in given.items():
            name = str(name)
            if name == schema.target.name:
                of_class = _class_likelihood(schema, finding)
            elif name in schema.positions or name not in schema.columns:
                i = schema.index(name)
                if isinstance(finding, PLAIN_TYPES) or not _is_uncertain(finding):
                    levels[i] = _level(schema.attributes[i], finding, notices)
                    _note_if_far_out(model, i, finding, notices)
                else:
                    likelihoods[i] = _log_likelihood(schema.attributes[i], finding)
        notices.warn()
        if schema.unselected:
            _warn_of_unselected(schema, set(map(str, given.keys())))
        return cls(Case({i: level for i, level in levels.items() if level != GAP}, likelihoods), of_class)

    def known(self, n_attributes: int) -> np.ndarray:
        """How far each attribute is known: 1 if one level is left, and 0 if all its levels are as likely."""
        known = np.zeros(n_attributes)
        known[list(self.case.levels)] = 1
        for i, logs in self.case.likelihoods.items():
            known[i] = (len(logs) - np.exp(logs - logs.max()).sum()) / max(len(logs) - 1, 1)
        return known


def _note_if_far_out(model: Model, i: int, value: Any, notices: InputNotices) -> None:
    if model.baseline is None or not (extremes := model.baseline.columns[i].extremes):
        return
    if isinstance(value, (int, float, np.number)) and extremes[0] <= value <= extremes[1]:
        return  # Most findings are such, and the full check would take longer than the query.
    attribute = model.schema.attributes[i]
    if not isinstance(value, str):
        notices.oddities.add_far_out(attribute, extremes, as_cells(pd.Series([value]), attribute.name))


def _warn_of_unselected(schema: Schema, names: set[str]) -> None:
    """A whole row of the training table is bound to have them, so only findings that were picked get the notice."""
    unused = [name for name in schema.unselected if name in names]
    if unused and not names.issuperset([*schema.names, *schema.unselected]):
        warn(f"The model doesn't use {listing(unused)}, so findings about that change nothing.")


def _is_uncertain(finding: Any) -> bool:
    return isinstance(finding, (pd.Interval, Mapping, pd.Series, *SEVERAL))


def _level(attribute: Attribute, value: Any, notices: InputNotices) -> int:
    """The level of a value or of a level's name, or GAP if it is to be summed out."""
    if isinstance(value, PLAIN_TYPES) and attribute.kind in ("text", "number") and value == value:
        level = attribute.find(value if isinstance(value, float) else plain(value))
        if level != GAP:
            return level
    if isinstance(value, str) and (level := level_named(attribute, value)) != GAP:
        return level
    if isinstance(value, str) and isinstance(attribute, Bins) and value.lstrip().startswith(RANGE_SIGNS):
        raise BanlearnError(
            f"{attribute.name!r} has no level {value!r}. It has {listing(attribute.levels, 30)}. For another range, "
            "pass a pandas.Interval."
        )
    codes, values = attribute.encode(as_cells(pd.Series([value]), attribute.name))
    notices.add(attribute.name, values)
    return int(codes[0])


def level_named(attribute: Attribute, text: str) -> int:
    """The level that has that name, such as ">50" or "(other)", or GAP."""
    return _level_names(attribute).get(text.replace(" ", ""), GAP)


@lru_cache(maxsize=1024)
def _level_names(attribute: Attribute) -> dict[str, int]:
    """The names that aren't values, which have a rule of their own. Users may copy a picture's rounded ranges too."""
    spellings: list[Sequence[Value]] = [attribute.rounded_levels, attribute.levels]
    values = set(map(str, attribute.values)) if isinstance(attribute, Categories) else set()
    named = ((str(name), level) for names in spellings for level, name in enumerate(names))
    return {name.replace(" ", ""): level for name, level in named if name not in values}


def _log_likelihood(attribute: Attribute, finding: Any) -> np.ndarray:
    name = attribute.name
    if isinstance(finding, Mapping | pd.Series):
        entries = list(finding.items())
    else:
        entries = [(each, 1) for each in ([finding] if isinstance(finding, pd.Interval) else finding)]
    by_level: dict[int, float] = {}
    for value, likelihood in entries:
        if not (isinstance(likelihood, Real) and 0 <= float(likelihood) < inf):
            raise BanlearnError(f"The likelihood of {value!r} in {name!r} must be 0 or more; got {likelihood!r}.")
        for level in _levels(attribute, value):
            if by_level.setdefault(level, float(likelihood)) != float(likelihood):
                raise BanlearnError(
                    f"{name!r} has two likelihoods for its level {attribute.levels[level]!r}, whose values the model "
                    "can't tell apart. Give one for each level."
                )
    if not any(by_level.values()):
        raise BanlearnError(f"The finding {finding!r} rules out every level of {name!r}, so it is impossible.")
    with np.errstate(divide="ignore"):
        return np.log([by_level.get(level, 0.0) for level in range(attribute.n_levels)])


def _levels(attribute: Attribute, value: Any) -> Sequence[int]:
    if isinstance(value, pd.Interval):
        return _levels_within(attribute, value)
    level = GAP if _is_uncertain(value) else _level(attribute, value, InputNotices())
    if level == GAP:
        raise BanlearnError(f"{attribute.name!r} has no value {value!r}. It has {listing(attribute.levels, 30)}.")
    return [level]


def _levels_within(attribute: Attribute, interval: pd.Interval) -> list[int]:
    """The model knows nothing of the values inside a bin, so an interval that cuts one stands for all of it."""
    if attribute.kind == "text":
        raise BanlearnError(f"{attribute.name!r} holds categories, so it can't take an interval. List the values.")
    on_scale = on_scale_of(attribute, interval)
    low, high = on_scale.left, on_scale.right
    if isinstance(attribute, Categories):
        pairs = zip(attribute.values, attribute.value_codes, strict=True)
        return sorted({level for value, level in pairs if float(value) in on_scale})
    first = int(np.searchsorted(attribute.cuts, low, "left" if interval.closed_left else "right"))
    last = int(np.searchsorted(attribute.cuts, high))
    edges = [-inf, *attribute.cuts, inf]
    if (low, high) != (edges[first], edges[last + 1]):
        warn(
            f"The model can't tell values apart within a range, so {interval} in {attribute.name!r} stands for all of "
            f"{listing(attribute.levels[first : last + 1])}. To ask exactly that, fit with its ends in `bins=`."
        )
    return list(range(first, last + 1))


def on_scale_of(attribute: Attribute, interval: pd.Interval) -> pd.Interval:
    """With its ends as the attribute's cuts or values have them: dates are seconds, say."""
    origin = attribute.origin if isinstance(attribute, Bins) else 0
    ends = as_cells(pd.Series([interval.left, interval.right]), attribute.name)
    low, high = ends.numbers(attribute.name, attribute.kind, origin).tolist()
    return pd.Interval(low, high, interval.closed)


def _class_likelihood(schema: Schema, finding: Any) -> np.ndarray | None:
    if not _is_uncertain(finding) and pd.isna(finding):
        return None
    labels: tuple[Value, ...] = tuple(map(plain, schema.target.classes))
    return _log_likelihood(
        Categories(schema.target.name, "text", labels), finding if _is_uncertain(finding) else [finding]
    )
