"""What sample weights mean. Whole weights count rows. Other weights only say how much each row matters."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from banlearn.data.cells import Cells
from banlearn.errors import BanlearnError

MOST_COPIES = 2**40  # no row has a trillion copies, and every float from 2⁵² up is whole whatever it means

# Real counts have many ones and twos, unless the table lists most of the possible rows once each.
HEAVY_MEAN = 10
LIGHT_WEIGHT = 2
LIGHT_SHARE = 0.05
FULL_SHARE = 0.6
ENOUGH_ROWS = 50  # with fewer, the absence of light rows shows nothing


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    try:
        weights = np.asarray(sample_weight, float)
    except (TypeError, ValueError) as error:
        raise BanlearnError(f"sample_weight must hold numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise BanlearnError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    bad = ~np.isfinite(weights) | (weights < 0)
    if bad.any():
        raise BanlearnError(
            f"sample_weight must be finite and not negative; position {bad.argmax()} holds {weights[bad][0]}."
        )
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise BanlearnError("sample_weight is too large to add up. Divide it by its largest value.")
    return weights


@dataclass(frozen=True)
class Weighing:
    """A summary of a table's weights that adds up across chunks.

    `doubtful` weights are whole, yet can hardly be counts: a survey's, say, in which a row stands for 1,000 people.
    """

    n_rows: int
    total: float
    whole: bool = True
    doubtful: bool = False

    @classmethod
    def of(cls, weights: np.ndarray | None, columns: list[Cells], labels: np.ndarray) -> "Weighing":
        if weights is None:
            return cls(len(labels), len(labels))
        whole = bool((weights % 1 == 0).all() and weights.max(initial=0) <= MOST_COPIES)
        doubtful = whole and _all_heavy(weights) and not _lists_each_row_once(columns, labels)
        return cls(len(labels), float(weights.sum()), whole, doubtful)

    def __add__(self, other: "Weighing") -> "Weighing":
        whole = self.whole and other.whole
        doubtful = whole and (self.doubtful or other.doubtful)
        return Weighing(self.n_rows + other.n_rows, self.total + other.total, whole, doubtful)

    def as_rows(self, weights: np.ndarray) -> np.ndarray:
        """Weights, or sums of them, in rows: as they are if whole, and otherwise scaled to a mean of 1."""
        return weights if self.whole else weights / self.total * self.n_rows


def _all_heavy(weights: np.ndarray) -> bool:
    if len(weights) < ENOUGH_ROWS:
        return False
    return bool(weights.mean() >= HEAVY_MEAN and np.mean(weights <= LIGHT_WEIGHT) < LIGHT_SHARE)


def _lists_each_row_once(columns: list[Cells], labels: np.ndarray) -> bool:
    """Whether there are about as many rows as combinations of values, as in a table of frequencies."""
    codes = [labels, *(cells.factorized[0] for cells in columns)]
    combinations = prod(len(np.unique(each)) for each in codes)
    return len(labels) <= combinations <= len(labels) / FULL_SHARE
