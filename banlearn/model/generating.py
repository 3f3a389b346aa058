"""Use the network as a joint distribution: draw rows from it, fill gaps, and find unusual rows.

These are the network's own answers, which calibration doesn't touch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.baseline import typical_numbers
from banlearn.data.cells import Cells, Value, as_cells
from banlearn.data.codes import GAP, recode
from banlearn.data.frames import as_column
from banlearn.data.options import is_whole
from banlearn.data.schema import InputNotices
from banlearn.data.table import Table
from banlearn.errors import BanlearnError
from banlearn.inference import case
from banlearn.inference.engine import Messages, collect
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import COMPONENT_AXES, Factor, log_sum
from banlearn.limits import MAX_SAMPLED_CELLS
from banlearn.model.findings import SEVERAL, on_scale_of
from banlearn.model.model import Model
from banlearn.model.questions import check_frequencies, possible_findings


def sample(model: Model, n_rows: int, given: Any, rng: np.random.Generator) -> pd.DataFrame:
    """Rows drawn from P(attributes, class | findings)."""
    check_frequencies(model, "Sampling")
    attributes = model.schema.attributes
    most_rows = MAX_SAMPLED_CELLS // (len(attributes) + 1)
    if not is_whole(n_rows, 0, most_rows):
        raise BanlearnError(f"The number of rows must be a whole number from 0 to {most_rows:,}; got {n_rows!r}.")
    findings = possible_findings(model, {} if given is None else given)
    known = findings.case.as_factors(model.network.n_levels)
    if findings.of_class is not None:
        known.append(Factor((), findings.of_class[:, None]))
    classes, codes = case.sample(model.network.with_tilts(known) if known else model.network, n_rows, rng)
    by_name = {} if given is None else {str(name): finding for name, finding in given.items()}
    columns = {each.name: _values(model, i, codes[i], by_name.get(each.name)) for i, each in enumerate(attributes)}
    return pd.DataFrame(columns | {model.schema.target.name: _column(model.classes, classes)}, copy=False)


def fills(model: Model, table: Table, notices: InputNotices | None = None) -> dict[str, tuple[np.ndarray, Any]]:
    """For each column with gaps, those rows' positions, and each one's most probable value given the row's others."""
    check_frequencies(model, "Imputing")
    attributes = model.schema.attributes
    codes = model.evidence(table, notices).codes
    gaps = [_is_gap(each, table.columns[each.name]) for each in attributes]
    evidence = Evidence(
        [np.where(is_gap, GAP, column) for is_gap, column in zip(gaps, codes, strict=True)], table.n_rows
    )
    levels = [column.copy() for column in evidence.codes]
    for rows, run in evidence.runs(model.network, keeping=True):
        messages = Messages(model.network, run)
        for i, marginal in messages.marginals(messages.posterior).items():
            if n_valued := _levels_with_values(attributes[i]):
                levels[i][rows][run.gaps[i]] = marginal.sum(COMPONENT_AXES)[:n_valued].argmax(0)
    return {
        each.name: (np.flatnonzero(gaps[i]), _values(model, i, levels[i][gaps[i]]))
        for i, each in enumerate(attributes)
        if gaps[i].any() and _levels_with_values(each)
    }


def log_likelihoods(model: Model, evidence: Evidence) -> np.ndarray:
    """ln P(the levels of each row's present values)."""
    check_frequencies(model, "Scoring how usual a row is")
    return log_sum(collect(model.network, evidence), COMPONENT_AXES)[0, 0]


def _is_gap(attribute: Attribute, cells: Cells) -> np.ndarray:
    """A marker such as -999 is a gap too, but an unseen value is not. A level for gaps tells the two apart."""
    marking = replace(attribute, gap_level=True)
    return marking.encode(cells)[0] == marking.gap_code


def _levels_with_values(attribute: Attribute) -> int:
    """They come before the levels for pooled values and for gaps, which no one value stands for."""
    return attribute.n_levels - attribute.gap_level if isinstance(attribute, Bins) else len(attribute.values)


def _values(model: Model, i: int, codes: np.ndarray, finding: Any = None) -> Any:
    """A value for each of those levels of attribute i. Pooled values are "(other)", and a level for gaps is a gap."""
    attribute = model.schema.attributes[i]
    values: Sequence[Value]
    if isinstance(attribute, Bins):
        numbers = [*_true_to(finding, attribute, _typical_numbers(model, i, attribute)), *attribute.special]
        values = [attribute.origin + int(number) for number in numbers] if attribute.origin else numbers
    else:
        values = attribute.values
    by_level = as_column([Cells(attribute.kind, np.array(values, object), np.arange(len(values)))])
    if not isinstance(attribute, Bins) and attribute.pooled:
        by_level = np.append(pd.Series(by_level).astype(object), attribute.levels[len(values)])
    places = np.arange(attribute.n_levels)
    return _column(by_level, recode(codes, np.where(places < len(by_level), places, GAP)))


def _column(values: np.ndarray, codes: np.ndarray) -> Any:
    """values[codes], in the type that pandas infers. It looks at the few values, and not at every row."""
    return pd.Series(values).infer_objects().array.take(codes, allow_fill=True)


def _typical_numbers(model: Model, i: int, attribute: Bins) -> list[float]:
    return typical_numbers(attribute, np.zeros(0)) if model.baseline is None else model.baseline.columns[i].typical


def _true_to(finding: Any, attribute: Bins, typical: list[float]) -> list[float]:
    """A range's typical number gives way to one that the finding names, or to the nearest within its interval."""
    numbers = list(typical)
    edges = [-np.inf, *attribute.cuts, np.inf]
    ranges = [pd.Interval(low, high) for low, high in pairwise(edges)]
    for part in finding if isinstance(finding, (*SEVERAL, Mapping)) else [finding]:
        if isinstance(part, pd.Interval):
            interval = on_scale_of(attribute, part)
            for level, within in enumerate(ranges):
                if interval.overlaps(within):
                    numbers[level] = _nearest_within(_overlap(interval, within), typical[level])
        elif not (part is None or isinstance(part, str | pd.Series)):
            number = attribute.numbers(as_cells(pd.Series([part]), attribute.name)).item()
            for level, within in enumerate(ranges):
                if number in within and number not in attribute.special:
                    numbers[level] = number
    return numbers


def _overlap(first: pd.Interval, second: pd.Interval) -> pd.Interval:
    ends = max(first.left, second.left), min(first.right, second.right)
    has_left, has_right = (end in first and end in second for end in ends)
    closed = "both" if has_left and has_right else "left" if has_left else "right" if has_right else "neither"
    return pd.Interval(*ends, closed)


def _nearest_within(interval: pd.Interval, number: float) -> float:
    """An open end is not within, so the next whole number stands for it, if the interval is wide enough."""
    if number in interval:
        return number
    if number <= interval.left:
        return interval.left if interval.closed_left else min(np.floor(interval.left) + 1, interval.mid)
    return interval.right if interval.closed_right else max(np.ceil(interval.right) - 1, interval.mid)
