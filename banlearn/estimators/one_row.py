"""A short way to the codes of one ordinary row, as a service predicts them. Arrays of one cell are all overhead."""

from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import EXACT_INTEGERS
from banlearn.data.codes import GAP
from banlearn.inference.evidence import Evidence
from banlearn.model.model import Model


def evidence_of_one_row(model: Model, X: Any) -> Evidence | None:
    """None unless X is one row of the training columns, with no value that needs converting or a warning."""
    schema = model.schema
    if getattr(X, "shape", None) != (1, len(schema.columns)):
        return None
    if isinstance(X, pd.DataFrame) and schema.named and tuple(X.columns.tolist()) == schema.columns:
        row = dict(zip(schema.columns, X.iloc[0].tolist(), strict=True))
    elif type(X) is np.ndarray and not schema.named and X.dtype.kind in "iufOU":
        row = dict(zip(schema.columns, X[0].tolist(), strict=True))
    else:
        return None
    ranges = [[]] * len(schema.attributes) if model.baseline is None else [c.extremes for c in model.baseline.columns]
    codes = [_code(each, row[each.name], extremes) for each, extremes in zip(schema.attributes, ranges, strict=True)]
    return None if None in codes else Evidence(list(np.array(codes, np.int16)[:, None]), n_rows=1)


def _code(attribute: Attribute, value: Any, extremes: list[float]) -> int | None:
    if value is None or value is pd.NA or (isinstance(value, float) and value != value):
        return attribute.gap_code
    if isinstance(value, np.integer | np.bool_):
        value = value.item()
    if isinstance(value, str | bool):
        is_ordinary = attribute.kind == "text"
    elif isinstance(value, int | float):
        is_ordinary = attribute.kind in ("text", "number") and abs(value) < EXACT_INTEGERS
        if isinstance(attribute, Bins) and extremes:
            is_ordinary = is_ordinary and extremes[0] <= value <= extremes[1]
    else:
        return None
    code = attribute.find(value) if is_ordinary else GAP
    return None if code == GAP else code
