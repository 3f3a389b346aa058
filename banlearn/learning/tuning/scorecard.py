"""Class scores as sums of table entries."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from banlearn.data.rows import Rows
from banlearn.forest import Forest
from banlearn.learning.tuning.bases import EMPTY_LEVEL_ROWS


@dataclass(frozen=True)
class Scorecard:
    """Class c scores bias[c] + Σ tables[i][c, parent's level, own level]. P(c | row) is the softmax of the scores."""

    forest: Forest
    bias: np.ndarray
    tables: list[np.ndarray]

    def scores(self, rows: Rows) -> np.ndarray:
        """scores[c, n]. As in fitting, a gap takes the mean entry over the rows; only the network sums it out."""
        total = np.repeat(self.bias[:, None], len(rows), axis=1)
        for i, table in enumerate(self.tables):
            total += entries(table, rows, self.forest.parents[i], i)
        return total

    def scaled(self, factor: float, but: Collection[int]) -> "Scorecard":
        """Every entry times the factor, but for those attributes'."""
        tables = [table if i in but else factor * table for i, table in enumerate(self.tables)]
        return Scorecard(self.forest, factor * self.bias, tables)


def entries(table: np.ndarray, rows: Rows, parent: int | None, i: int) -> np.ndarray:
    """entries[c, n]: each row's entry in attribute i's table."""
    table = _with_mean_for_gaps(table, 2, rows, i)
    if parent is None:
        return table[:, 0, rows.codes[i]]
    return _with_mean_for_gaps(table, 1, rows, parent)[:, rows.codes[parent], rows.codes[i]]


def _with_mean_for_gaps(table: np.ndarray, axis: int, rows: Rows, i: int) -> np.ndarray:
    if rows.codes[i].min() >= 0:
        return table
    mean = np.average(table, axis, rows.level_counts(i) + EMPTY_LEVEL_ROWS, keepdims=True)
    return np.concatenate([table, mean], axis)


@dataclass(frozen=True)
class Fit:
    """One method's results: `card` from all rows, and `rehearsal` from all but fold 0.

    held_out[c, k] scores each validation row without its own fold.
    """

    card: Scorecard
    rehearsal: Scorecard
    held_out: np.ndarray
