"""Where to cut a column of numbers. Bin k holds the values above cut k − 1, up to and including cut k."""

from math import floor, log, log10

import numpy as np
from scipy.special import xlogy

# A range of up to FULL_SCAN distinct values has every threshold tried. A longer one is scanned at COARSE_SCAN even
# steps, then again around the best of them.
FULL_SCAN, COARSE_SCAN = 4096, 256


def rows_by_class(labels: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


class SortedColumn:
    """A column's values, sorted by class so that any threshold's class counts are a binary search away.

    Gaps are left out, and an infinite value counts as the nearest finite one.
    """

    def __init__(self, values: np.ndarray, classes: list[np.ndarray], weights: np.ndarray | None) -> None:
        ordered = np.sort(values)
        finite = ordered[np.searchsorted(ordered, -np.inf, "right") : np.searchsorted(ordered, np.inf)]
        self.distinct = finite[np.append(finite[:-1] != finite[1:], True)] if len(finite) else np.zeros(1)
        self._classes: list[tuple[np.ndarray, np.ndarray | None]] = []
        self._all = None
        if weights is None:  # the largest class needs no sorting: its counts are what the others leave
            classes = sorted(classes, key=len)[:-1]
            self._all = np.clip(ordered, self.distinct[0], self.distinct[-1], out=ordered)
        for rows in classes:
            own, sums = values.take(rows), None
            np.clip(own, self.distinct[0], self.distinct[-1], out=own)
            if weights is None:
                own.sort()
            else:
                order = np.lexsort((weights[rows], own))
                own, sums = own[order], np.append(0, np.cumsum(weights[rows[order]]))
            self._classes.append((own, sums))

    def below(self, positions: np.ndarray) -> np.ndarray:
        """counts[k, c]: the weight of each class, in no set order, among the first positions[k] distinct values."""
        bounds = np.where(positions > 0, self.distinct[positions - 1], -np.inf)
        counts = []
        for values, sums in self._classes:
            ranks = np.searchsorted(values, bounds, "right")
            counts.append(ranks if sums is None else sums[ranks])
        if self._all is not None:
            counts.append(np.searchsorted(self._all, bounds, "right") - sum(counts))
        return np.array(counts, float).T

    def cuts(self, positions: list[int], dates: bool = False) -> np.ndarray:
        """The cut before each of those distinct values."""
        between = _moment_between if dates else _between
        return np.array([between(self.distinct[k - 1], self.distinct[k]) for k in sorted(set(positions))], float)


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
            step = 1 if stop - start <= FULL_SCAN else (high - low) // COARSE_SCAN + 1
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
    positions = np.linspace(0, size, min(size, max(10 * FULL_SCAN, 4 * bins)) + 1).round().astype(np.intp)
    weights = np.diff(column.below(positions).sum(1))
    # The fair share of a bin, once each value that outweighs it has a bin to itself.
    heaviest = np.sort(weights)[::-1][:bins]
    shares = (weights.sum() - np.cumsum(heaviest) + heaviest) / np.arange(bins, 0, -1)
    share = shares[np.argmax(heaviest <= shares * (1 + 1e-9))]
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


def _moment_between(low: float, high: float) -> float:
    """The midpoint of two times, moved back to a whole day, minute or second if that is in the same gap."""
    for seconds in (86_400, 60, 1):
        if low <= (moment := (low + high) / 2 // seconds * seconds) < high:
            return float(moment)
    return float(low)
