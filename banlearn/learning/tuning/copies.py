"""Tell copies of a row from rows that coincide by nature.

Oversampling, bootstraps and joins make copies, which are one observation however many there are. In a small table of
frequencies, equal rows are separate observations. The difference is whether the table's values leave room for rows to
meet by chance.
"""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.counting.distinct import merge_equal_rows, row_hashes
from banlearn.counting.families import family_counts
from banlearn.counting.row_counts import RowCounts
from banlearn.data.attributes import Categories
from banlearn.data.codes import recode
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.weights import Weighing
from banlearn.graph import Dag
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.search.best import best_dag
from banlearn.search.constraints import Constraints

MOST_LINKED_LEVELS = 256  # A column with more is taken as independent, which keeps the pairs' counts small.
FEWEST_LONE_ROWS = 5  # It takes this many to judge how often a class's rows were copied.
MOST_TIMES_USUAL = 10  # A row with more than this many times the usual copies really does recur.


@dataclass(frozen=True)
class DistinctRows:
    """Each different row once, with its total weight and its number of copies. Training row n is at places[n]."""

    rows: Rows
    copies: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, rows: Rows, weighing: Weighing) -> "DistinctRows":
        """Whole weights are copies too."""
        copies = rows.row_weights if weighing.whole else np.ones(len(rows))
        weights = weighing.as_observations(rows.row_weights, rows.labels)
        merged, places = merge_equal_rows(replace(rows, weights=weights))
        return cls(merged, np.bincount(places, copies), places)

    def recoded(self, rows: Rows) -> "DistinctRows":
        """Its rows with other codes, sorted again by those."""
        merged, places = merge_equal_rows(rows)
        return DistinctRows(merged, np.bincount(places, self.copies), places[self.places])


def count_observations(schema: Schema, distinct: DistinctRows) -> np.ndarray:
    """How many separate observations each distinct row stands for."""
    rows, copies = distinct.rows, distinct.copies
    if (copies == 1).all():
        return copies.astype(np.int64)
    keys = row_hashes(rows.codes, rows.n_levels, len(rows))
    _, first, pattern, n_labels = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    log_chances = _log_chances(schema, replace(rows, weights=copies))
    coverage = np.exp(log_chances[first]).sum()  # This is the chance that a new row has the values of an old one.
    # By Good and Turing's estimate, a share of about 1 − coverage of the rows would have no equal by chance alone.
    # Those are the lone rows. Rows with equal values but different labels can't be copies, so they aren't lone.
    lone = _least_likely(log_chances, distinct, share=1 - coverage) & (n_labels[pattern] == 1)
    usual = _usual_copies(distinct, lone, coverage)[rows.labels]
    observations = np.where(lone, np.ceil(copies / (MOST_TIMES_USUAL * usual)), np.round(copies / usual))
    return np.maximum(observations, 1).astype(np.int64)


def _log_chances(schema: Schema, rows: Rows) -> np.ndarray:
    """ln P(a row's values), where the columns of categories form the best forest and a gap is a value."""
    codes = [recode(each, np.arange(size), gap=size) for each, size in zip(rows.codes, rows.n_levels, strict=True)]
    n_levels = [int(each.max()) + 1 for each in codes]
    unlabelled = Rows(codes, n_levels, np.zeros(len(rows), np.int8), 1, rows.weights)
    linked = [
        i
        for i, attribute in enumerate(schema.attributes)
        if isinstance(attribute, Categories) and n_levels[i] <= MOST_LINKED_LEVELS
    ][:MAX_POSTERIOR_ATTRIBUTES]
    gains = gain_matrix(RowCounts(unlabelled.select(linked)), Score())
    forest = best_dag(Constraints().payoffs(gains), np.zeros(len(linked)))
    dag = Dag.of_arcs([(linked[parent], linked[child]) for parent, child in forest.arcs], schema.names)
    total = np.zeros(len(rows))
    for i, parents in enumerate(dag.parents):
        [n] = family_counts(unlabelled, parents, i)
        cells = tuple(codes[member] for member in dag.family(i))
        total += np.log(n[cells] / n.sum(-1)[cells[:-1]])
    return total


def _least_likely(log_chances: np.ndarray, distinct: DistinctRows, share: float) -> np.ndarray:
    """The least likely rows that make up that share of each class."""
    chosen = np.zeros(len(log_chances), bool)
    for c in np.unique(distinct.rows.labels):
        members = np.flatnonzero(distinct.rows.labels == c)
        members = members[np.argsort(log_chances[members].round(9), kind="stable")]
        copies = distinct.copies[members]
        chosen[members] = np.cumsum(copies) - copies / 2 < share * copies.sum()
    return chosen


def _usual_copies(distinct: DistinctRows, lone: np.ndarray, coverage: float) -> np.ndarray:
    """For each class, the number of copies that one observation usually has."""
    usual = np.ones(distinct.rows.n_classes)
    if np.count_nonzero(lone) < FEWEST_LONE_ROWS:
        return usual
    for c in range(len(usual)):
        own = lone & (distinct.rows.labels == c)
        usual[c] = np.median(distinct.copies[own if np.count_nonzero(own) >= FEWEST_LONE_ROWS else lone])
    # A forest misses some ties between columns, and so underrates the coverage. So if every class has many repeats
    # and even this coverage is high, some of the repeats are taken for separate observations.
    excess = max(1, usual.min() * coverage / 2)
    return usual / excess
