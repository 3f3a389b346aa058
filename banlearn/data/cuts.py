"""Where to cut a column of numbers. A rule gives positions: a cut at position k has k distinct values below it."""

from collections import deque
from collections.abc import Callable, Iterable
from math import floor, inf, log, log10

import numpy as np

from banlearn.data.cells import LARGEST
from banlearn.data.matching import as_stored

# A range of up to FULL_SCAN distinct values has every threshold tried. A longer one is scanned at COARSE_SCAN even
# steps, then again within NEAR_STEPS of the best of them.
FULL_SCAN = 4096
COARSE_SCAN = 256
NEAR_STEPS = 4
ROUNDING = 1e-9  # Differences below this are floating-point noise.


def rows_by_class(labels: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


class SortedColumn:
    """A column's values without its gaps, sorted by class so that any cut's class counts are a binary search away."""

    def __init__(self, values: np.ndarray, classes: list[np.ndarray], weights: np.ndarray | None) -> None:
        ordered = np.sort(values)
        present = ordered[: np.searchsorted(ordered, np.inf, "right")]  # NaN sorts last.
        self.n_present = len(present)
        self.distinct = present[np.append(present[:-1] != present[1:], True)] if len(present) else np.zeros(1)
        self._classes: list[tuple[np.ndarray, np.ndarray | None]] = []
        self._all = None
        if weights is None:  # The largest class needs no sorting: its counts are what the others leave.
            classes = sorted(classes, key=len)[:-1]
            self._all = present
        for rows in classes:
            own = values.take(rows)
            if weights is None:
                self._classes.append((np.sort(own), None))
            else:
                order = np.lexsort((weights[rows], own))
                self._classes.append((own[order], np.append(0, np.cumsum(weights[rows[order]]))))

    @classmethod
    def of_counts(cls, n: np.ndarray) -> "SortedColumn":
        """The column in which the number a has the weight n[c, a] in class c."""
        labels, numbers = np.nonzero(n)
        return cls(numbers.astype(float), rows_by_class(labels), n[labels, numbers])

    def below(self, positions: np.ndarray) -> np.ndarray:
        """counts[k, c]: the weight of each class, in no set order, among the first positions[k] distinct values."""
        bounds = self.distinct[positions - 1]
        counts = []
        for values, running_weights in self._classes:
            ranks = np.searchsorted(values, bounds, "right")
            counts.append(ranks if running_weights is None else running_weights[ranks])
        if self._all is not None:
            counts.append(np.searchsorted(self._all, bounds, "right") - sum(counts))
        return (np.array(counts, float) * (positions > 0)).T

    def cuts(self, positions: Iterable[int], dates: bool = False) -> tuple[float, ...]:
        return tuple(cut_between(self.distinct[k - 1], self.distinct[k], dates) for k in sorted(set(positions)))


CutRule = Callable[[SortedColumn], list[int]]


def mdl_positions(column: SortedColumn, most: float = inf) -> list[int]:
    """Fayyad and Irani's rule: split where the class entropy falls most, for as long as the split pays for itself."""
    found: list[int] = []
    ranges = deque([(0, len(column.distinct))])
    while ranges and len(found) < most:
        start, stop = ranges.popleft()
        if start + 1 == stop:
            continue
        split, left, right = _best_split(column, start, stop)
        if _pays(left, right):
            found.append(split)
            ranges += [(start, split), (split, stop)]
    return found


def _best_split(column: SortedColumn, start: int, stop: int) -> tuple[int, np.ndarray, np.ndarray]:
    """The position that leaves the least class entropy, and the class counts on either side of it."""
    before, through = column.below(np.array([start, stop]))
    low, high = start + 1, stop - 1
    while True:
        step = 1 if stop - start <= FULL_SCAN else (high - low) // COARSE_SCAN + 1
        positions = np.arange(low, high + 1, step)
        counts = column.below(positions)
        left = counts - before
        right = through - counts
        best = np.argmin((_total_entropy(left) + _total_entropy(right)).round(7))
        if step == 1:
            return int(positions[best]), left[best], right[best]
        low = max(low, positions[best] - NEAR_STEPS * step)
        high = min(high, positions[best] + NEAR_STEPS * step)


def _total_entropy(counts: np.ndarray) -> np.ndarray:
    """N·H of class counts along the last axis."""
    return _n_log_n(counts.sum(-1)) - _n_log_n(counts).sum(-1)


def _n_log_n(n: np.ndarray) -> np.ndarray:
    """scipy has this, but importing it would add a quarter to the time of `banlearn predict`."""
    return n * np.log(np.where(n > 0, n, 1))


def _pays(left: np.ndarray, right: np.ndarray) -> bool:
    """Whether N·H − N₁·H₁ − N₂·H₂ > ln(N − 1) + ln(3ᵏ − 2) − (k·H − k₁·H₁ − k₂·H₂), for k classes present."""
    parts = np.stack([left + right, left, right])
    sizes = parts.sum(1)
    if sizes[0] <= 1 or sizes.min() <= 0:
        return False
    totals = _total_entropy(parts)
    k, k1, k2 = (parts > 0).sum(1).tolist()
    h, h1, h2 = totals / sizes
    price = log(sizes[0] - 1) + log(3**k - 2) - (k * h - k1 * h1 - k2 * h2)
    return bool(totals[0] - totals[1] - totals[2] > max(price, ROUNDING))


def quantile_positions(column: SortedColumn, bins: int) -> list[int]:
    """Cut into at most `bins` bins of about equal weight. A very common value gets one bin and the rest share out."""
    size = len(column.distinct)
    if size <= bins:
        return list(range(1, size))
    n_steps = min(size, max(10 * FULL_SCAN, 4 * bins))
    positions = np.linspace(0, size, n_steps + 1).round().astype(np.intp)
    weights = np.diff(column.below(positions).sum(1))
    share = _fair_share(weights, bins)
    bins_filled = np.append(0, np.cumsum(np.minimum(weights, share))) / share
    wanted = np.arange(1, bins)
    above = np.searchsorted(bins_filled, wanted)
    below_is_nearer = wanted - bins_filled[above - 1] < bins_filled[above] - wanted - ROUNDING
    return [int(k) for k in positions[above - below_is_nearer] if 0 < k < size]


def _fair_share(weights: np.ndarray, bins: int) -> float:
    """A bin's weight, once each value that outweighs it has a bin to itself."""
    heaviest = np.sort(weights)[::-1][:bins]
    shares = (weights.sum() - np.cumsum(heaviest) + heaviest) / np.arange(bins, 0, -1)
    return shares[np.argmax(heaviest <= shares * (1 + ROUNDING))]


def cut_between(low: float, high: float, dates: bool = False) -> float:
    """A cut that has `low` below it and `high` above."""
    if low == -inf:
        return -LARGEST
    if high == inf:
        return LARGEST
    return _moment_between(low, high) if dates else _number_between(low, high)


def _number_between(low: float, high: float) -> float:
    """The midpoint, rounded to six digits for the label's sake, or to more if it would leave the interval."""
    middle = float(low / 2 + high / 2)
    if middle == 0:
        return 0.0
    magnitude = floor(log10(abs(middle)))
    for digits in range(6, 17):
        short = round(middle, digits - 1 - magnitude)
        if low < short and max(as_stored(short)) < high:
            return short
    return float(low)


def _moment_between(low: float, high: float) -> float:
    """The midpoint of two times, moved back to a whole day, minute or second if that is in the same interval."""
    for seconds in (86_400, 60, 1):
        moment = (low + high) / 2 // seconds * seconds
        if low <= moment < high:
            return float(moment)
    return float(low)
