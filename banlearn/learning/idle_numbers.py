"""Bins for idle numbers: those that say nothing about the class alone, so that the cut rule leaves them in one bin.

One bin can't take part in an arc. So each idle number is tried in a few quantile bins, which it keeps if they earn one.
"""

from dataclasses import dataclass, replace
from math import inf, log

import numpy as np

from banlearn.counting.counts import Counts, block_indices
from banlearn.counting.passes import gather
from banlearn.counting.row_counts import RowCounts
from banlearn.data.attributes import Bins
from banlearn.data.binning import in_quantile_bins
from banlearn.data.merging import with_attributes
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.survey import Survey
from banlearn.scores.criteria import Score
from banlearn.search.constraints import Constraints

TRIED_BINS = (2, 4)
ROWS_PER_CELL = 10  # More bins are tried only if a table of two such numbers has this many rows to a cell.
TRIAL_ROWS = 50_000
MOST_TRIAL_COUNTS = 2**27  # A trial of more counts than this would take longer than the fit, and is left out.

# Each parameter that tells the classes apart by chance adds about 1 / 2N to the log loss. An arc that says nothing
# about the class brings such parameters, so only the strongest of those arcs are kept, up to this loss in all.
AFFORDABLE_LOSS = 0.025  # nats


@dataclass(frozen=True)
class Link:
    """An idle number's best arc. It is `telling` if the number says something about the class, given its partner."""

    number: int
    partner: int
    gain: float
    telling: bool


def with_idle_bins(
    schema: Schema, survey: Survey, constraints: Constraints, penalty: float = 1.0, threads: int = 1
) -> Schema:
    """The schema with a few bins for each idle number that earns an arc by MDL, or is the end of a required one.

    A penalty below 1 is not applied here, since it would give bins to every column of noise.
    """
    idle = {i: each for i, each in enumerate(schema.attributes) if isinstance(each, Bins) and _is_idle(each)}
    if not idle or len(schema.attributes) == 1:
        return schema
    n_classes = len(schema.target.classes)
    n_rows = survey.weighing.n_observations
    sizes = [k for k in TRIED_BINS if k == TRIED_BINS[0] or n_rows >= ROWS_PER_CELL * n_classes * k**2]
    trials = in_quantile_bins(idle, survey, sizes)
    required = {i for arc in constraints.required for i in arc} & idle.keys()
    schema = with_attributes(schema, {i: trials[sizes[-1]][i] for i in required})
    free = sorted(idle.keys() - required)
    sizes = [k for k in sizes if 0 < len(free) * len(schema.attributes) * n_classes * k**2 <= MOST_TRIAL_COUNTS]
    if penalty == inf or not sizes:
        return schema

    score = Score("mdl", max(penalty, 1.0))
    sample = survey.sample.select(schema.names).at_most(TRIAL_ROWS).source
    rows = gather(sample, schema, threads)
    rows = replace(rows, weights=survey.weighing.as_observations(rows.weights, rows.labels))
    permitted = np.isfinite(constraints.payoffs(np.zeros((len(rows.codes),) * 2))[:-1])
    budget = 2 * n_rows * AFFORDABLE_LOSS
    best_gains = dict.fromkeys(free, 0.0)
    for size in sizes:
        tried = {i: trials[size][i] for i in free}
        tried_rows = gather(sample, replace(schema, attributes=tuple(tried.values())), threads)
        counts = RowCounts(_with_columns(rows, free, tried_rows), threads)
        for link in _links(counts, free, permitted | permitted.T, score):
            ends = (link.number, link.partner)
            linked = with_attributes(schema, {i: tried[i] for i in ends if i in tried})
            cost = 0 if link.telling else (n_classes - 1) * (_cells(linked, ends) - _cells(schema, ends))
            if link.gain > best_gains[link.number] and cost <= budget:
                schema = linked
                budget -= cost
                best_gains[link.number] = link.gain
    return schema


def _is_idle(bins: Bins) -> bool:
    return not bins.cuts and not bins.fixed


def _links(counts: Counts, numbers: list[int], permitted: np.ndarray, score: Score) -> list[Link]:
    """Each number's best arc, if it gains more than the best of so many would by chance. The strongest come first."""
    n_rows = counts.classes.sum()
    gains = np.where(permitted, _gains(counts, numbers, score), -inf)
    chance = log(len(numbers) * len(gains))
    links = []
    for number in numbers:
        partner = int(gains[number].argmax())
        if gains[number, partner] > chance:
            given_partner = counts.pair(partner, number).swapaxes(
                0, 1
            )  # The arc to score is now the one from the class.
            telling = bool(score.gain(given_partner, n_rows) > chance)
            links.append(Link(number, partner, gains[number, partner], telling))
    return sorted(links, key=lambda link: -link.gain)


def _gains(counts: Counts, numbers: list[int], score: Score) -> np.ndarray:
    """gains[i, j] for the pairs that have one of those numbers. The other pairs needn't be counted."""
    gains = np.zeros((len(counts.n_levels),) * 2)
    has_number = [bool(np.isin(band, numbers).any()) for band in counts.bands]
    for g, h in block_indices(counts):
        has_pairs = g != h or len(counts.bands[g]) > 1
        if has_pairs and (has_number[g] or has_number[h]):
            block = score.gain(counts.block(g, h), counts.classes.sum())
            gains[np.ix_(counts.bands[g], counts.bands[h])] = block
            gains[np.ix_(counts.bands[h], counts.bands[g])] = block.T
    return gains


def _cells(schema: Schema, pair: tuple[int, int]) -> int:
    first, second = (schema.attributes[i].n_levels for i in pair)
    return first * second


def _with_columns(rows: Rows, places: list[int], others: Rows) -> Rows:
    codes, n_levels = list(rows.codes), list(rows.n_levels)
    for k, i in enumerate(places):
        codes[i], n_levels[i] = others.codes[k], others.n_levels[k]
    return replace(rows, codes=codes, n_levels=n_levels)
