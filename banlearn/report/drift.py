"""How far new rows have moved from the training rows, column by column."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute
from banlearn.data.cells import Cells
from banlearn.data.codes import GAP, count_codes
from banlearn.data.table import Table
from banlearn.errors import BanlearnError
from banlearn.model.model import Model

EMPTY_SHARE = 1e-4  # stands in for a bucket without rows, as is usual, which would make PSI infinite
DECIMALS = 6  # of a sum of weights; the rest is rounding


@dataclass(frozen=True)
class Buckets:
    """An attribute's rows: at each level, and summed out as unseen values or as gaps."""

    levels: np.ndarray
    unseen: float
    gaps: float

    @classmethod
    def of(cls, attribute: Attribute, cells: Cells) -> "Buckets":
        codes, _ = attribute.encode(cells)
        summed_out = codes == GAP
        gaps = int((summed_out & cells.gaps).sum())
        return cls(count_codes(codes, attribute.n_levels), int(summed_out.sum()) - gaps, gaps)

    def __add__(self, other: "Buckets") -> "Buckets":
        return Buckets(self.levels + other.levels, self.unseen + other.unseen, self.gaps + other.gaps)

    @property
    def n_rows(self) -> float:
        return self.levels.sum() + self.unseen + self.gaps

    @property
    def shares(self) -> np.ndarray:
        return np.r_[self.levels, self.unseen, self.gaps] / self.n_rows

    def gap_share(self, attribute: Attribute) -> float:
        return (self.levels[attribute.gap_code] if attribute.gap_level else self.gaps) / self.n_rows

    def unseen_share(self, attribute: Attribute) -> float:
        return (self.unseen if attribute.unseen_code == GAP else self.levels[attribute.unseen_code]) / self.n_rows


def drift(model: Model, tables: Iterable[Table]) -> pd.DataFrame:
    if model.counts is None:
        raise BanlearnError("This model was saved in format 1, which has no training counts. Fit it again for drift.")
    attributes = model.schema.attributes
    totals = [Buckets(np.zeros(attribute.n_levels), 0, 0) for attribute in attributes]
    for table in tables:
        totals = [
            total + Buckets.of(each, table.columns[each.name]) for total, each in zip(totals, attributes, strict=True)
        ]
    lines = []
    for attribute, new, by_class in zip(attributes, totals, model.counts.levels, strict=True):
        if not new.n_rows:
            raise BanlearnError("The table has no rows to compare.")
        levels = by_class.sum(0)
        old = Buckets(levels, 0, max(round(model.counts.classes.sum() - levels.sum(), DECIMALS), 0))
        lines.append((psi(new, old), new.gap_share(attribute), old.gap_share(attribute), new.unseen_share(attribute)))
    names = pd.Index(model.schema.names, name="attribute")
    return pd.DataFrame(lines, names, ["psi", "gaps", "training_gaps", "unseen"], dtype=float)


def psi(new: Buckets, old: Buckets) -> float:
    """Σ (new − old)·ln(new / old), over the buckets' shares."""
    ratios = np.maximum(new.shares, EMPTY_SHARE) / np.maximum(old.shares, EMPTY_SHARE)
    return float((new.shares - old.shares) @ np.log(ratios))
