"""Measure what each arc's interaction is worth, and drop those that aren't worth their lines on a scorecard."""

from bisect import bisect
from dataclasses import replace

import numpy as np

from banlearn.data.rows import Rows
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.learning.tuning.scorecard import Sizes, class_scores, divergence, entries
from banlearn.model.interactions import split


def arc_worth(card: Network, rows: Rows, sizes: Sizes) -> np.ndarray:
    """For each attribute's arc, the nats per row by which the predictions move if its table keeps only main effects."""
    scores = class_scores(card, rows)
    worth = np.zeros(len(card.tables))
    for child, interaction in _interactions(card, sizes).items():
        worth[child] = divergence(scores, scores - entries(interaction, rows)[:, 0], rows)
    return np.maximum(worth, 0)


def pruned(card: Network, rows: Rows, sizes: Sizes, tolerance: float) -> Network:
    """Drop the interactions that are worth the least per entry, while the probabilities move by under the tolerance.

    Their arcs stay, since they still tell what a gap is likely to hold.
    """
    interactions = _interactions(card, sizes)
    worth = arc_worth(card, rows, sizes)
    cheapest_first = sorted(interactions, key=lambda child: worth[child] / interactions[child].logs.size)
    before = class_scores(card, rows)

    def without(n_dropped: int) -> Network:
        tables = list(card.tables)
        for child in cheapest_first[:n_dropped]:
            tables[child] -= interactions[child]
        return replace(card, tables=tables)

    def cost(n_dropped: int) -> float:
        return divergence(before, class_scores(without(n_dropped), rows), rows)

    return without(bisect(range(1, len(interactions) + 1), tolerance, key=cost))


def _interactions(card: Network, sizes: Sizes) -> dict[int, Factor]:
    """Each arc's interaction, by its child."""
    return {arc[1]: split(card.tables[arc[1]], sizes(arc) / sizes(arc).sum())[arc] for arc in card.dag.arcs}
