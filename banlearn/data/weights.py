"""What sample weights mean. Whole weights count rows. Other weights, and those of classes, say how much rows matter."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isclose, prod
from typing import Any, TypeVar

import numpy as np

from banlearn.data.cells import Cells
from banlearn.data.codes import count_codes
from banlearn.errors import BanlearnError

Weights = TypeVar("Weights", np.ndarray, np.ndarray | None)

MOST_COPIES = 2**40  # No row has a trillion copies, and every float from 2⁵² up is whole whatever it means.

# Real counts have many ones and twos, unless the table lists most of the possible rows once each.
HEAVY_MEAN = 10
LIGHT_WEIGHT = 2
LIGHT_SHARE = 0.05
FULL_SHARE = 0.6
ENOUGH_ROWS = 50  # With fewer, a pattern in the weights shows nothing.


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

    totals[c] is the weight of class c. effective[c] is Kish's effective number of its rows, (Σw)² / Σw²: as many rows
    of equal weight would give estimates that are as precise.

    `doubtful` weights are whole, yet can hardly be counts: a survey's, say, in which a row stands for 1,000 people.
    """

    n_rows: int
    totals: np.ndarray
    effective: np.ndarray
    whole: bool = True
    doubtful: bool = False

    @classmethod
    def of(cls, weights: np.ndarray | None, columns: Iterable[Cells], labels: np.ndarray, n_classes: int) -> "Weighing":
        totals = count_codes(labels, n_classes, weights).astype(float)
        if weights is None:
            return cls(len(labels), totals, totals)
        shares = weights / totals[labels]  # Unlike the weights, these can be squared without overflow.
        effective = _ratio(1, count_codes(labels, n_classes, shares**2))
        whole = bool((weights % 1 == 0).all() and weights.max(initial=0) <= MOST_COPIES)
        doubtful = whole and _all_heavy(weights) and not _lists_each_row_once(columns, labels)
        return cls(len(labels), totals, effective, whole, doubtful).unless_by_class()

    def __add__(self, other: "Weighing") -> "Weighing":
        totals = self.totals + other.totals
        squared_shares = sum(_ratio(_ratio(part.totals, totals) ** 2, part.effective) for part in (self, other))
        whole = self.whole and other.whole
        doubtful = whole and (self.doubtful or other.doubtful)
        both = Weighing(self.n_rows + other.n_rows, totals, _ratio(1, squared_shares), whole, doubtful)
        return both.unless_by_class()

    def unless_by_class(self) -> "Weighing":
        """Whole weights that only the class decides, such as 50 for each fraud, weigh the classes and count no rows."""
        is_even_within_classes = isclose(self.effective.sum(), self.n_rows)
        by_class = _ratio(self.totals, self.effective)[self.totals > 0].round()
        if self.n_rows >= ENOUGH_ROWS and is_even_within_classes and len(set(by_class)) > 1:
            return replace(self, whole=False, doubtful=False)
        return self

    def with_classes(self, places: np.ndarray, n_classes: int) -> "Weighing":
        """The same rows, where class c has become places[c]."""
        totals, effective = (np.bincount(places, each, n_classes) for each in (self.totals, self.effective))
        return replace(self, totals=totals, effective=effective)

    @property
    def total(self) -> float:
        return float(self.totals.sum())

    @property
    def n_observations(self) -> float:
        return self.total if self.whole else float(self.effective.sum())

    def as_rows(self, weights: np.ndarray) -> np.ndarray:
        """Weights, or sums of them, in rows: as they are if whole, and otherwise scaled to a mean of 1."""
        return weights if self.whole else weights / self.total * self.n_rows

    def as_observations(self, weights: Weights, classes: np.ndarray) -> Weights:
        """Weights, or sums of them, in those classes: as they are if whole, and otherwise as the evidence they are.

        Each class is scaled to its effective number of rows, so a heavy row is still one observation. This undoes a
        class's own weight, which belongs in the prior: that comes from `as_rows(totals)`.
        """
        if weights is None or self.whole:
            return weights
        return _ratio(weights, self.totals[classes]) * self.effective[classes]


def _ratio(top: np.ndarray | float, bottom: Any) -> Any:
    """0 for a class that has no rows."""
    return top / np.where(bottom > 0, bottom, np.inf)


def _all_heavy(weights: np.ndarray) -> bool:
    if len(weights) < ENOUGH_ROWS:
        return False
    return bool(weights.mean() >= HEAVY_MEAN and np.mean(weights <= LIGHT_WEIGHT) < LIGHT_SHARE)


def _lists_each_row_once(columns: Iterable[Cells], labels: np.ndarray) -> bool:
    """Whether there are about as many rows as combinations of values, as in a table of frequencies."""
    codes = [labels, *(cells.factorized[0] for cells in columns)]
    combinations = prod(len(np.unique(each)) for each in codes)
    return len(labels) <= combinations <= len(labels) / FULL_SHARE
