"""Merge the neighbouring levels that a scorecard treats alike."""

from bisect import bisect
from dataclasses import replace

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.merging import level_map
from banlearn.data.rows import Rows
from banlearn.inference.factors import COMPONENT_AXES, SUBTYPE, Factor
from banlearn.inference.network import Network
from banlearn.learning.tuning.scorecard import Sizes, class_scores, divergence
from banlearn.model.interactions import Scope


def fewest_bins(
    card: Network, attributes: tuple[Attribute, ...], rows: Rows, sizes: Sizes, tolerance: float
) -> list[np.ndarray]:
    """Level maps that merge the most alike bins, for as long as the probabilities move by under `tolerance` nats."""
    prices = {i: _cut_prices(card, sizes, i, each.n_ordered) for i, each in enumerate(attributes) if _may_merge(each)}
    before = class_scores(card, rows)

    def level_maps(price: float) -> list[np.ndarray]:
        return [
            level_map(attribute, 1 + np.flatnonzero(prices[i] > price))
            if i in prices
            else np.arange(attribute.n_levels)
            for i, attribute in enumerate(attributes)
        ]

    def cost(price: float) -> float:
        maps = level_maps(price)
        return divergence(before, class_scores(averaged(card, maps, sizes), rows.recoded(maps)), rows)

    candidates = np.unique(np.concatenate([[-np.inf], *prices.values()]))
    return level_maps(candidates[bisect(candidates, tolerance, lo=1, key=cost) - 1])


def averaged(card: Network, level_maps: list[np.ndarray], sizes: Sizes) -> Network:
    """The scorecard on merged levels, each entry the mean over the rows of the cells that it replaces."""

    def summed(cells: np.ndarray, variables: Scope) -> np.ndarray:
        for axis, i in enumerate(variables, -len(variables)):
            cells = np.add.reduceat(cells, np.flatnonzero(np.diff(level_maps[i], prepend=-1)), axis)
        return cells

    def mean(factor: Factor) -> Factor:
        cells = sizes(factor.variables) if factor.variables else np.ones(())
        return replace(factor, logs=summed(factor.logs * cells, factor.variables) / summed(cells, factor.variables))

    return replace(card, tables=[*map(mean, card.tables)], tilts=[*map(mean, card.tilts)])


def _may_merge(attribute: Attribute) -> bool:
    is_ours = not attribute.fixed if isinstance(attribute, Bins) else attribute.groups is not None
    return is_ours and attribute.n_ordered > 1


def _entries_by_level(card: Network, sizes: Sizes, i: int) -> np.ndarray:
    """A row for each level of attribute i, of its entries in all factors, each weighted by its share of the rows."""
    parts = []
    for factor in card.factors:
        if i in factor.variables:
            cells = sizes(factor.variables)
            shares = cells.sum(factor.variables.index(i), keepdims=True) / cells.sum()
            weighted = (factor.logs - factor.logs.mean(COMPONENT_AXES)) * np.sqrt(shares / factor.logs.shape[SUBTYPE])
            parts.append(np.moveaxis(weighted, factor.axis(i), 0).reshape(card.n_levels[i], -1))
    return np.hstack(parts)


def _cut_prices(card: Network, sizes: Sizes, i: int, n_bins: int) -> np.ndarray:
    """For each cut of attribute i, the squared error at which Ward's method removes it."""
    points = list(_entries_by_level(card, sizes, i)[:n_bins])
    masses = list(sizes((i,))[:n_bins])

    def error(k: int) -> float:
        """The error of merging the k-th remaining bin with the next."""
        step = points[k + 1] - points[k]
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
        points[k : k + 2] = [(masses[k] * points[k] + masses[k + 1] * points[k + 1]) / mass]
        masses[k : k + 2] = [mass]
        for near in range(max(k - 1, 0), min(k + 1, len(cuts))):
            errors[near] = error(near)
    return prices
