"""Where to cut a column of numbers. Bin k holds the values above cut k − 1, up to and including cut k."""

from math import floor, log, log10

import numpy as np
from scipy.special import xlogy

SCAN = 2048  # thresholds tried at once; longer ranges are scanned coarsely, then around the best


class SortedColumn:
    """A column's values, sorted by class so that any threshold's class counts are a binary search away."""

    def __init__(self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> None:
        present = ~np.isnan(values)
        values, labels = values[present], labels[present]
        finite = values[np.isfinite(values)]
        values = np.clip(values, finite.min(), finite.max()) if len(finite) else np.zeros(len(values))
        ordered = np.sort(values)
        self.distinct = ordered[np.diff(ordered, append=np.inf) > 0]
        by_class = np.argsort(labels, kind="stable")
        self._classes = []
        row_weights = None if weights is None else weights[present]
        for rows in np.split(by_class, np.cumsum(np.bincount(labels))[:-1]):
            if row_weights is None:
                self._classes.append((np.sort(values[rows]), np.arange(len(rows) + 1.0)))
            else:
                rows = rows[np.lexsort((row_weights[rows], values[rows]))]
                self._classes.append((values[rows], np.append(0, np.cumsum(row_weights[rows]))))

    def below(self, positions: np.ndarray) -> np.ndarray:
        """counts[k, c]: the weight of class c among the first positions[k] distinct values."""
        bounds = np.where(positions > 0, self.distinct[positions - 1], -np.inf)
        return np.stack([sums[np.searchsorted(values, bounds, "right")] for values, sums in self._classes], axis=1)

    def cuts(self, positions: list[int] | np.ndarray) -> np.ndarray:
        """The cut before each of those distinct values."""
        return np.array([_between(self.distinct[k - 1], self.distinct[k]) for k in sorted(set(positions))], float)


def mdl_positions(column: SortedColumn) -> list[int]:
    """Fayyad and Irani's rule: split where the class entropy falls most, for as long as the split pays for itself."""
    found = []
    ranges = [(0, len(column.distinct))]
    while ranges:
        start, stop = ranges.pop()
        if stop - start < 2:
            continue
        before, through = column.below(np.array([start, stop]))
        low, high = start + 1, stop - 1
        while True:
            step = -(-(high - low + 1) // SCAN)
            positions = np.arange(low, high + 1, step)
            counts = column.below(positions)
            best = int(np.argmin((_spread(counts - before) + _spread(through - counts)).round(7)))
            if step == 1:
                break
            low, high = max(low, positions[best] - 4 * step), min(high, positions[best] + 4 * step)
        if _pays(counts[best] - before, through - counts[best]):
            found.append(split := int(positions[best]))
            ranges += [(start, split), (split, stop)]
    return found


def _spread(counts: np.ndarray) -> np.ndarray:
    """N·H of class counts along the last axis."""
    total = counts.sum(-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(-1)


def _pays(left: np.ndarray, right: np.ndarray) -> bool:
    parts = np.stack([left + right, left, right])
    sizes, spreads = parts.sum(1), _spread(parts)
    if sizes[0] <= 1 or sizes.min() <= 0:
        return False
    k, k1, k2 = (parts > 0).sum(1).tolist()
    h, h1, h2 = spreads / sizes
    delta = log(3**k - 2) - (k * h - k1 * h1 - k2 * h2)
    return bool(spreads[0] - spreads[1] - spreads[2] > max(log(sizes[0] - 1) + delta, 1e-9))


def quantile_positions(column: SortedColumn, bins: int) -> list[int]:
    """Cut into at most `bins` bins of about equal weight. A very common value gets one bin and the rest share out."""
    size = len(column.distinct)
    if size <= bins:
        return list(range(1, size))
    positions = np.linspace(0, size, min(size, max(20 * SCAN, 4 * bins)) + 1).round().astype(np.intp)
    weights = np.diff(column.below(positions).sum(1))
    share = weights.sum() / bins
    for _ in range(bins):  # capping the common values lowers the fair share, which may cap more
        share, before = np.minimum(weights, share).sum() / bins, share
        if share > before * (1 - 1e-9):
            break
    reached = np.append(0, np.cumsum(np.minimum(weights, share))) / share
    wanted = np.arange(1, bins)
    above = np.searchsorted(reached, wanted)
    nearest = above - (wanted - reached[above - 1] < reached[above] - wanted - 1e-9)
    return [int(k) for k in positions[nearest] if 0 < k < size]


def _between(low: float, high: float) -> float:
    """The midpoint, rounded to six digits for the label's sake, or to more if it would leave the gap."""
    middle = float(low / 2 + high / 2)
    if middle == 0:
        return 0.0
    magnitude = floor(log10(abs(middle)))
    for digits in range(6, 17):
        if low < (short := round(middle, digits - 1 - magnitude)) < high:
            return short
    return float(low)
