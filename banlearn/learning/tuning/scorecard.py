"""A scorecard is a `Network` whose tables are not normalised: a class's score is the sum of a row's entries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_softmax

from banlearn.counting.families import family_counts
from banlearn.data.rows import Rows
from banlearn.graph import Dag
from banlearn.inference.engine import collect
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import SUBTYPE, Factor, log_sum
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import Sample, level_shares

Sizes = Callable[[tuple[int, ...]], np.ndarray]  # It counts the rows in each cell of a table of those attributes.


@dataclass(frozen=True)
class Fit:
    """One method's scorecard, fitted to all rows. held_out_scores[c, k] scores each validation row without its fold."""

    card: Network
    held_out_scores: np.ndarray


def uninformed(sample: Sample) -> Network:
    """The network in which each attribute has its own shares, whatever the class and the other attributes."""
    rows = sample.rows
    tables = [np.tile(level_shares(rows, i), (rows.n_classes, 1)) for i in range(len(rows.codes))]
    return Network.of_probabilities(Dag.without_arcs(len(tables)), np.exp(sample.log_prior), tables)


def exact_scores(network: Network, rows: Rows) -> np.ndarray:
    """scores[c, n], with the gaps summed out."""
    runs = Evidence(rows.codes, len(rows)).runs(network)
    return np.hstack([log_sum(collect(network, run), SUBTYPE)[:, 0] for _, run in runs])


def class_scores(card: Network, rows: Rows) -> np.ndarray:
    """scores[c, n]. A gap takes the mean entry over the rows, which is much quicker than summing it out."""
    total = np.zeros((*card.components, len(rows)))
    for factor in card.factors:
        total += entries(factor, rows)
    return log_sum(total, SUBTYPE)[:, 0]


def entries(factor: Factor, rows: Rows) -> np.ndarray:
    """entries[c, h, n]: each row's entry in the factor."""
    logs = factor.logs
    for i in factor.variables:
        if rows.codes[i].min() < 0:
            mean = np.average(logs, factor.axis(i), level_shares(rows, i), keepdims=True)
            logs = np.concatenate([logs, mean], factor.axis(i))
    cells = tuple(rows.codes[i] for i in factor.variables)
    return logs[..., *cells] if cells else logs[..., None]  # type: ignore[arg-type]


def sizes_in(rows: Rows) -> Sizes:
    """Each table also gets one more row, shared among its cells, so that none is empty."""

    @cache
    def sizes(variables: tuple[int, ...]) -> np.ndarray:
        counts = family_counts(rows, variables[:-1], variables[-1]).sum(0)
        return counts + 1 / counts.size

    return sizes


def divergence(before: np.ndarray, after: np.ndarray, rows: Rows) -> float:
    """The mean Kullback-Leibler divergence between the probabilities that two sets of scores[c, n] give."""
    before, after = log_softmax(before, axis=0), log_softmax(after, axis=0)
    return float(np.average((np.exp(before) * (before - after)).sum(0), weights=rows.weights))
