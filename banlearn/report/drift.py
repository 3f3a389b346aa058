"""How far new rows have moved from the training rows: column by column, and in the model's score."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute
from banlearn.data.baseline import Baseline, ColumnBaseline, baseline_of_counts, scores_of
from banlearn.data.cells import Cells
from banlearn.data.codes import GAP, count_codes
from banlearn.data.labels import extended
from banlearn.data.oddities import far_out
from banlearn.data.schema import InputNotices
from banlearn.data.table import Table
from banlearn.errors import BanlearnError
from banlearn.model.model import Model

EMPTY_SHARE = 1e-4  # As is usual, this stands in for a bucket without rows, which would make PSI infinite.
EMPTY_ROWS = 0.5  # In a small table a bucket is often empty by chance, so it counts as half a row.
FALSE_ALARMS = 0.001  # So often would a column that hasn't moved be called shifted.
SOME_SHIFT, LARGE_SHIFT = 0.1, 0.25  # These are the usual limits for the population stability index.
SCORE = "(score)"  # The name of the score's line.


@dataclass(frozen=True)
class Buckets:
    """An attribute's rows: the gaps, those at each level, and those with a value that training has nothing like."""

    attribute: Attribute
    counts: np.ndarray

    @classmethod
    def of(cls, attribute: Attribute, baseline: ColumnBaseline, cells: Cells) -> "Buckets":
        counted = baseline.counted(attribute)
        with_gap_level = replace(counted, gap_level=True)  # This tells a gap from an unseen value.
        codes, _ = with_gap_level.encode(cells)
        codes = codes.copy()
        codes[far_out(attribute, baseline.extremes, cells)] = GAP
        *levels, gaps = count_codes(codes, with_gap_level.n_levels)
        counts = np.zeros(counted.n_levels + 2)
        counts[1 : 1 + len(levels)] = levels
        counts[1 + counted.gap_code] = gaps
        counts[-1] = np.count_nonzero(codes == GAP)
        return cls(counted, counts)

    def __add__(self, other: "Buckets") -> "Buckets":
        return Buckets(self.attribute, self.counts + other.counts)

    @property
    def gap_share(self) -> float:
        return self.counts[1 + self.attribute.gap_code] / self.counts.sum()

    @property
    def unseen_share(self) -> float:
        pooled = 0 if self.attribute.unseen_code == GAP else self.counts[1 + self.attribute.unseen_code]
        return (self.counts[-1] + pooled) / self.counts.sum()


def drift(model: Model, tables: Iterable[Table]) -> pd.DataFrame:
    """A line for each attribute and, if the model has recorded its training scores, a last one for the score."""
    baseline = _baseline_of(model)
    totals: list[Buckets] = []
    scores = np.zeros(len(baseline.score_cuts) + 1)
    for table in tables:
        pairs = zip(model.schema.attributes, baseline.columns, strict=True)
        buckets = [Buckets.of(attribute, column, table.columns[attribute.name]) for attribute, column in pairs]
        totals = [total + more for total, more in zip(totals, buckets, strict=True)] if totals else buckets
        own_scores = scores_of(model.log_probabilities(table, notices=InputNotices()))  # The lines say what is unseen.
        scores += np.bincount(np.searchsorted(baseline.score_cuts, own_scores), minlength=len(scores))
    if not scores.any():
        raise BanlearnError("The table has no rows to compare.")
    n_readings = len(baseline.columns[0].counts if baseline.columns else baseline.score_counts)
    comparisons = [_compared(model, baseline, reading, totals, scores) for reading in range(max(n_readings, 1))]
    return min(comparisons, key=lambda lines: lines.psi.sum())


def _baseline_of(model: Model) -> Baseline:
    if model.baseline is not None:
        return model.baseline
    if model.counts is None:
        raise BanlearnError("This model was saved in format 1, which has no training counts. Fit it again for drift.")
    return baseline_of_counts(model.schema.attributes, model.counts.classes, model.counts.levels)


def _compared(
    model: Model, baseline: Baseline, reading: int, totals: list[Buckets], scores: np.ndarray
) -> pd.DataFrame:
    """The new rows against one reading of the training rows' weights."""
    lines = [
        (
            psi(new.counts, [*old.counts[reading], 0]),
            new.gap_share,
            old.gap_share(new.attribute, reading),
            new.unseen_share,
        )
        for new, old in zip(totals, baseline.columns, strict=True)
    ]
    names = model.schema.names
    if baseline.score_counts:
        lines.append((psi(scores, baseline.score_counts[reading]), 0, 0, 0))
        names = list(map(str, extended(list(names), [SCORE])))
    index = pd.Index(names, name="attribute")
    return pd.DataFrame(lines, index, ["psi", "gaps", "training_gaps", "unseen"], dtype=float)


def psi(new_counts: np.ndarray, old_counts: list[float]) -> float:
    """Σ (new − old)·ln(new / old), over the buckets' shares."""
    new = new_counts / new_counts.sum()
    old = np.array(old_counts) / sum(old_counts)
    least = max(EMPTY_SHARE, EMPTY_ROWS / new_counts.sum())
    return float((new - old) @ np.log(np.maximum(new, least) / np.maximum(old, least)))


def psi_by_chance(model: Model, n_rows: float) -> list[float]:
    """For each line of `drift`, the PSI that so many rows of the training population seldom pass."""
    from scipy.special import chdtri  # It is slow to import.

    baseline = _baseline_of(model)
    n_buckets = [int(np.count_nonzero(column.counts[0])) for column in baseline.columns]
    n_buckets += [len(counts) for counts in baseline.score_counts[:1]]
    # Two samples of one population have a PSI of about chi-squared times this.
    scale = 1 / n_rows + 1 / model.structure.n_rows
    return (scale * chdtri(np.maximum(n_buckets, 1), FALSE_ALARMS)).tolist()
