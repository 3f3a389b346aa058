"""How far new rows have moved from the training rows, column by column."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute
from banlearn.data.cells import Cells
from banlearn.data.codes import GAP, count_codes
from banlearn.data.table import Table
from banlearn.errors import BanlearnError
from banlearn.model.model import Model

EMPTY_SHARE = 1e-4  # stands in for a bucket without rows, as is usual, which would make PSI infinite


def drift(model: Model, tables: Iterable[Table]) -> pd.DataFrame:
    """PSI = Σ (new − old)·ln(new / old), over the shares of an attribute's levels, its gaps and its unseen values."""
    if model.counts is None:
        raise BanlearnError("This model was saved in format 1, which has no training counts. Fit it again for drift.")
    attributes = model.schema.attributes
    counts = [np.zeros(attribute.n_levels + 2) for attribute in attributes]
    n_rows = 0
    for table in tables:
        n_rows += table.n_rows
        for total, attribute in zip(counts, attributes, strict=True):
            total += _buckets(attribute, table.columns[attribute.name])
    if not n_rows:
        raise BanlearnError("The table has no rows to compare.")
    lines = []
    for attribute, new, by_class in zip(attributes, counts, model.counts.levels, strict=True):
        levels = by_class.sum(0) / model.counts.classes.sum()
        old = np.r_[levels, 0, max(1 - levels.sum(), 0)]
        new /= n_rows
        psi = (new - old) @ np.log(np.maximum(new, EMPTY_SHARE) / np.maximum(old, EMPTY_SHARE))
        pooled = new[attribute.unseen_code] if attribute.unseen_code != GAP else 0
        lines.append((psi, new[attribute.gap_code], round(old[attribute.gap_code], 12), new[-2] + pooled))
    names = pd.Index(model.schema.names, name="attribute")
    return pd.DataFrame(lines, names, ["psi", "gaps", "training_gaps", "unseen"], dtype=float)


def _buckets(attribute: Attribute, cells: Cells) -> np.ndarray:
    """The rows at each level, then the unseen values and last the gaps that have no level."""
    codes, _ = attribute.encode(cells)
    summed_out = codes == GAP
    gaps = np.count_nonzero(summed_out & cells.gaps)
    return np.r_[count_codes(codes, attribute.n_levels), np.count_nonzero(summed_out) - gaps, gaps]
