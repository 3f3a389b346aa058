"""Merge neighbouring levels. A grouping is an array that gives each old level's new one."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from banlearn.data.cells import recode
from banlearn.data.rows import Rows
from banlearn.search.forests import NONE, children_of
from banlearn.tuning.scorecard import Scorecard


def grouping(levels: int, n_ordered: int, starts: list[int] | np.ndarray) -> np.ndarray:
    """Start a group at each of those ordered levels. The levels after the ordered ones stay apart."""
    return np.searchsorted(np.union1d(starts, np.arange(n_ordered, levels)), np.arange(levels), "right")


def regrouped(rows: Rows, groupings: list[np.ndarray]) -> Rows:
    codes = [recode(old, groups) for old, groups in zip(rows.codes, groupings, strict=True)]
    return replace(rows, codes=codes, levels=[int(groups[-1]) + 1 for groups in groupings])


def spread(card: Scorecard, groupings: list[np.ndarray]) -> Scorecard:
    """A scorecard on groups, as one on their levels."""
    tables = [
        table[:, [0] if parent == NONE else groupings[parent]][:, :, groups]
        for table, parent, groups in zip(card.tables, card.parents, groupings, strict=True)
    ]
    return replace(card, tables=tables)


def averaged(card: Scorecard, groupings: list[np.ndarray], cell_sizes: list[np.ndarray]) -> Scorecard:
    """A scorecard on groups, each entry the mean over the rows of the cells that it replaces."""
    starts = [np.flatnonzero(np.diff(groups, prepend=-1)) for groups in groupings] + [np.zeros(1, int)]

    def summed(cells: np.ndarray, i: int) -> np.ndarray:
        return np.add.reduceat(np.add.reduceat(cells, starts[card.parents[i]], -2), starts[i], -1)

    tables = [summed(card.tables[i] * sizes, i) / summed(sizes, i) for i, sizes in enumerate(cell_sizes)]
    return replace(card, tables=tables)


def fewest_bins(
    card: Scorecard, cell_sizes: list[np.ndarray], n_bins: dict[int, int], rows: Rows, tolerance: float
) -> list[np.ndarray]:
    """Merge the most alike neighbours among attribute i's first n_bins[i] levels, over all such attributes, for as
    long as the probabilities move by less than `tolerance` nats per row."""
    children = children_of(card.parents)
    prices = {i: _merge_prices(card, cell_sizes, i, children[i], size) for i, size in n_bins.items()}
    before = log_softmax(card.scores(rows), axis=0)

    def groupings(price: float) -> list[np.ndarray]:
        return [
            grouping(r, n_bins[i], 1 + np.flatnonzero(prices[i] > price)) if i in prices else np.arange(r)
            for i, r in enumerate(rows.levels)
        ]

    def acceptable(price: float) -> bool:
        groups = groupings(price)
        after = log_softmax(averaged(card, groups, cell_sizes).scores(regrouped(rows, groups)), axis=0)
        return bool(np.average((np.exp(before) * (before - after)).sum(0), weights=rows.weights) <= tolerance)

    candidates = np.unique(np.concatenate([[-1.0], *prices.values()]))
    low, high = 0, len(candidates)
    while high - low > 1 + len(candidates) // 100:
        middle = (low + high) // 2
        low, high = (middle, high) if acceptable(candidates[middle]) else (low, middle)
    return groupings(candidates[low])


def _merge_prices(card: Scorecard, cell_sizes: list[np.ndarray], i: int, children: list[int], size: int) -> np.ndarray:
    """For each cut of attribute i, the squared error at which Ward's method removes it."""
    views = [(card.tables[i].swapaxes(1, 2), cell_sizes[i].sum(1))]
    views += [(card.tables[child], cell_sizes[child].sum(0)) for child in children]
    parts = [((table - table.mean(0)) * np.sqrt(sizes / sizes.sum())).swapaxes(0, 1) for table, sizes in views]
    entries = list(np.hstack([part.reshape(len(part), -1) for part in parts])[:size])
    masses, cuts = list(cell_sizes[i].sum(0)[:size]), list(range(size - 1))

    def error(k: int) -> float:
        step = entries[k + 1] - entries[k]
        return step @ step * masses[k] * masses[k + 1] / (masses[k] + masses[k + 1])

    errors, prices, price = [error(k) for k in cuts], np.zeros(size - 1), 0.0
    while cuts:
        k = errors.index(min(errors))
        price = prices[cuts.pop(k)] = max(price, errors.pop(k))
        mass = masses[k] + masses[k + 1]
        entries[k : k + 2] = [(masses[k] * entries[k] + masses[k + 1] * entries[k + 1]) / mass]
        masses[k : k + 2] = [mass]
        for near in range(max(k - 1, 0), min(k + 1, len(cuts))):
            errors[near] = error(near)
    return prices
