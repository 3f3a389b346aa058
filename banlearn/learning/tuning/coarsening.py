"""Merge the neighbouring levels that a scorecard treats alike."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from banlearn.counting.families import families
from banlearn.counting.row_counts import RowCounts
from banlearn.data.attributes import Attribute, Bins
from banlearn.data.merging import level_map
from banlearn.data.rows import Rows
from banlearn.forest import Forest
from banlearn.learning.tuning.scorecard import Scorecard
from banlearn.model.subtypes import Subtypes, class_scores

SEARCH_PRECISION = 100  # the search for a price stops within one in this many of the candidates


def spread(card: Scorecard, level_maps: list[np.ndarray]) -> Scorecard:
    """A scorecard on merged levels, as one on the levels before."""
    tables = []
    for table, parent, own in zip(card.tables, card.forest.parents, level_maps, strict=True):
        by_parent = table if parent is None else table[:, level_maps[parent]]
        tables.append(by_parent[:, :, own])
    return replace(card, tables=tables)


def cell_sizes(rows: Rows, forest: Forest) -> list[np.ndarray]:
    """sizes[i][p, x]: the rows in each cell of attribute i's table, and one more spread over them all."""
    return [n.sum(0) + 1 / n[0].size for n in families(RowCounts(rows), forest)]


def averaged(card: Scorecard, level_maps: list[np.ndarray], sizes: list[np.ndarray]) -> Scorecard:
    """A scorecard on merged levels, each entry the mean over the rows of the cells that it replaces."""
    starts = [np.flatnonzero(np.diff(new_levels, prepend=-1)) for new_levels in level_maps]

    def summed(cells: np.ndarray, i: int) -> np.ndarray:
        parent = card.forest.parents[i]
        by_parent = cells if parent is None else np.add.reduceat(cells, starts[parent], axis=-2)
        return np.add.reduceat(by_parent, starts[i], axis=-1)

    tables = [summed(table * sizes[i], i) / summed(sizes[i], i) for i, table in enumerate(card.tables)]
    return replace(card, tables=tables)


def averaged_tilts(subtypes: Subtypes, level_maps: list[np.ndarray], sizes: list[np.ndarray]) -> Subtypes:
    tilts = []
    for tilt, new_levels, cells in zip(subtypes.tilts, level_maps, sizes, strict=True):
        members = cells.sum(0)[:, None] * (new_levels[:, None] == np.unique(new_levels))
        tilts.append(tilt @ (members / members.sum(0)).astype(tilt.dtype))
    return replace(subtypes, tilts=tilts)


def fewest_bins(
    card: Scorecard, attributes: tuple[Attribute, ...], rows: Rows, sizes: list[np.ndarray], tolerance: float
) -> list[np.ndarray]:
    """Level maps that merge the most alike bins, for as long as the probabilities move by under `tolerance` nats.

    The card may be that of the subtypes' components.
    """
    prices = {i: _cut_prices(card, sizes, i, each.n_ordered) for i, each in enumerate(attributes) if _may_merge(each)}
    before = log_softmax(class_scores(card.scores(rows), rows.n_classes), axis=0)

    def level_maps(price: float) -> list[np.ndarray]:
        return [
            level_map(attribute, 1 + np.flatnonzero(prices[i] > price))
            if i in prices
            else np.arange(attribute.n_levels)
            for i, attribute in enumerate(attributes)
        ]

    def divergence(price: float) -> float:
        maps = level_maps(price)
        scores = averaged(card, maps, sizes).scores(rows.recoded(maps))
        after = log_softmax(class_scores(scores, rows.n_classes), axis=0)
        return np.average((np.exp(before) * (before - after)).sum(0), weights=rows.weights)

    candidates = np.unique(np.concatenate([[-np.inf], *prices.values()]))
    low, high = 0, len(candidates)
    while high - low > 1 + len(candidates) // SEARCH_PRECISION:
        middle = (low + high) // 2
        if divergence(candidates[middle]) <= tolerance:
            low = middle
        else:
            high = middle
    return level_maps(candidates[low])


def _may_merge(attribute: Attribute) -> bool:
    is_ours = not attribute.fixed if isinstance(attribute, Bins) else attribute.groups is not None
    return is_ours and attribute.n_ordered > 1


def _profiles(card: Scorecard, sizes: list[np.ndarray], i: int) -> np.ndarray:
    """A row per level of attribute i: its entries in its own table and its children's, weighted by their rows."""
    views = [(card.tables[i].swapaxes(1, 2), sizes[i].sum(1))]
    views += [(card.tables[child], sizes[child].sum(0)) for child in card.forest.children[i]]
    parts = []
    for table, other_sizes in views:  # table[c, level of i, level of the other attribute]
        weighted = (table - table.mean(0)) * np.sqrt(other_sizes / other_sizes.sum())
        parts.append(weighted.swapaxes(0, 1).reshape(table.shape[1], -1))
    return np.hstack(parts)


def _cut_prices(card: Scorecard, sizes: list[np.ndarray], i: int, n_bins: int) -> np.ndarray:
    """For each cut of attribute i, the squared error at which Ward's method removes it."""
    profiles = list(_profiles(card, sizes, i)[:n_bins])
    masses = list(sizes[i].sum(0)[:n_bins])

    def error(k: int) -> float:
        """Of merging the k-th remaining bin with the next."""
        step = profiles[k + 1] - profiles[k]
        return step @ step * masses[k] * masses[k + 1] / (masses[k] + masses[k + 1])

    cuts = list(range(n_bins - 1))
    errors = [error(k) for k in cuts]
    prices = np.zeros(len(cuts))
    price = 0.0
    while cuts:
        k = errors.index(min(errors))
        price = max(price, errors.pop(k))
        prices[cuts.pop(k)] = price
        mass = masses[k] + masses[k + 1]
        profiles[k : k + 2] = [(masses[k] * profiles[k] + masses[k + 1] * profiles[k + 1]) / mass]
        masses[k : k + 2] = [mass]
        for near in range(max(k - 1, 0), min(k + 1, len(cuts))):
            errors[near] = error(near)
    return prices
