"""Rank attributes by what each adds to those before it.

An attribute's merit is the log-likelihood that it gains about the class, less one nat per parameter, as in AIC. Where
it is linked to one that is ranked already, its merit is what it gains given that one, so a copy has none. This is
Fleuret's conditional mutual information rule, kept to the pairs that a BAN would link.
"""

from collections.abc import Sequence
from math import inf, log

import numpy as np

from banlearn.counting.counts import Counts, block_indices
from banlearn.counting.families import batched
from banlearn.counting.row_counts import RowCounts
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.inference.factors import TINY
from banlearn.scores.criteria import Score
from banlearn.scores.information import information
from banlearn.threads import thread_map

# Pairs are counted only among the attributes with the most merit alone: twice as many as are wanted, or else these.
SHORTEST_SHORTLIST = 500
FEWEST_IN_TREND = 3  # Two levels have no shape but a trend.
AIC = Score("aic")
DECIMALS = 6  # Merits are rounded, so that equal ones tie and go by column order.


def ranked(rows: Rows, schema: Schema, size: int, needed: Sequence[int], threads: int = 1) -> list[int]:
    """The best `size` attributes, from the best down, after those that are needed."""
    alone = merits_alone(rows, schema)
    alone[list(needed)] = inf
    shortlist = np.argsort(-alone, kind="stable")[: max(2 * size, SHORTEST_SHORTLIST)]
    alone = alone[shortlist]
    given = _merits_given(RowCounts(rows.select(shortlist.tolist()), threads), threads)
    # Two attributes that tell only together share the merit, so that one of them comes up and then brings the other.
    with_partner = (alone + np.fmax.reduce(given)) / 2
    unlinked_merits = np.fmax(alone, with_partner)
    linked_merits = np.full(len(shortlist), np.nan)
    order: list[int] = []
    for _ in range(min(size, len(shortlist))):
        merits = np.where(np.isnan(linked_merits) | (alone == inf), unlinked_merits, linked_merits)
        merits[order] = -inf
        order.append(int(merits.argmax()))
        linked_merits = np.fmin(linked_merits, given[order[-1]])
    return shortlist[order].tolist()


def merits_alone(rows: Rows, schema: Schema) -> np.ndarray:
    """Ordered levels are judged as a trend, which has fewer parameters and so shows a weak effect sooner.

    They may count as separate levels instead, at a price that keeps the lucky shapes of a wide table down.
    """
    counts = [rows.counts_by_class(i)[:, None] for i in range(len(rows.codes))]
    ordered = [n[:, :, : attribute.n_ordered] for n, attribute in zip(counts, schema.attributes, strict=True)]
    as_levels = np.array(batched(_merit, counts))
    trend_gains = np.minimum(batched(_trend_gain, ordered), batched(information, counts))
    as_ordered = np.maximum(trend_gains - (rows.n_classes - 1), as_levels - log(len(counts)) / 2)
    merits = np.where([n.shape[2] >= FEWEST_IN_TREND for n in ordered], as_ordered, as_levels)
    return np.where(np.array(rows.n_levels) > 1, merits, -rows.n_classes).round(DECIMALS)


def _merit(n: np.ndarray) -> np.ndarray:
    """Of x given p, from n[c, p, x, ...]. With the first two axes swapped, the arc that is scored is the class's."""
    return AIC.gain(n.swapaxes(0, 1), n_rows=1)


def _trend_gain(n: np.ndarray) -> np.ndarray:
    """N·η² / 2, where η² is the share of the variance of the level's number that lies between the classes."""
    n = n[:, 0]
    places = np.arange(n.shape[1])[:, None]
    n_rows = np.maximum(n.sum((0, 1)), TINY)
    deviations = places - (n * places).sum((0, 1)) / n_rows
    between = ((n * deviations).sum(1) ** 2 / np.maximum(n.sum(1), TINY)).sum(0)
    total = (n * deviations**2).sum((0, 1))
    return n_rows * between / np.maximum(total, TINY) / 2


def _merits_given(counts: Counts, threads: int) -> np.ndarray:
    """merits[i, j] is j's merit given i. It is NaN unless their arc gains more than the best pair's would by luck."""
    size = len(counts.n_levels)
    n_rows = counts.classes.sum()
    merits = np.full((size, size), np.nan)

    def fill(bands: tuple[int, int]) -> None:
        n = counts.block(*bands)
        left, right = np.nonzero(Score().gain(n, n_rows) > log(size))
        linked = n[..., left, right]
        firsts = counts.bands[bands[0]][left]
        seconds = counts.bands[bands[1]][right]
        merits[firsts, seconds] = _merit(linked)
        merits[seconds, firsts] = _merit(linked.swapaxes(1, 2))

    list(thread_map(fill, block_indices(counts), threads))
    np.fill_diagonal(merits, np.nan)
    return merits.round(DECIMALS)
