"""Tell copies of a row from rows that coincide by nature.

Oversampling, bootstraps and joins make copies, which are one observation however many there are. In a small table of
frequencies, equal rows are separate observations. The difference is whether the table's values leave room for rows to
meet by chance.
"""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.counting.families import families
from banlearn.counting.row_counts import RowCounts
from banlearn.data.attributes import Categories
from banlearn.data.codes import recode
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.weights import Weighing
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.search.best import best_forest
from banlearn.search.constraints import Constraints

MOST_LINKED_LEVELS = 256  # a column with more is taken as independent, which keeps the pairs' counts small
FEWEST_LONE_ROWS = 5  # to judge how often a class's rows were copied
MOST_TIMES_USUAL = 10  # a row with more than this many times the usual copies really does recur


@dataclass(frozen=True)
class DistinctRows:
    """Each different row once, with its total weight and the number of times that it occurs."""

    rows: Rows
    copies: np.ndarray

    @classmethod
    def of_weighed(cls, rows: Rows, weighing: Weighing) -> "DistinctRows":
        """Whole weights are copies too."""
        copies = rows.row_weights if weighing.whole else np.ones(len(rows))
        return cls.of(replace(rows, weights=weighing.as_rows(rows.row_weights)), copies)

    @classmethod
    def of(cls, rows: Rows, copies: np.ndarray) -> "DistinctRows":
        """They are sorted by a hash, so neither the rows' order nor whole weights in place of repeats matter."""
        keys = _hashes([rows.labels, *rows.codes], [rows.n_classes, *rows.n_levels], len(rows))
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(inverse, rows.row_weights)
        return cls(replace(rows.take(first), weights=weights), np.bincount(inverse, copies))


def _hashes(columns: list[np.ndarray], n_levels: list[int], n_rows: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    keys = np.zeros(n_rows, np.uint64)
    for codes, size in zip(columns, n_levels, strict=True):
        keys += rng.integers(2**64, size=size + 1, dtype=np.uint64)[codes]
    return keys


def count_observations(schema: Schema, distinct: DistinctRows) -> np.ndarray:
    """How many separate observations each distinct row stands for."""
    rows, copies = distinct.rows, distinct.copies
    if (copies == 1).all():
        return copies.astype(np.int64)
    keys = _hashes(rows.codes, rows.n_levels, len(rows))
    _, first, pattern, n_labels = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    log_chances = _log_chances(schema, replace(rows, weights=copies))
    coverage = np.exp(log_chances[first]).sum()  # the chance that a new row has the values of an old one
    # Good and Turing: the share of rows that chance gives no twin is about 1 − coverage. Two labels prove a twin.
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
    forest = best_forest(Constraints().payoffs(gains), np.zeros(len(linked))).placed(linked, len(codes))
    total = np.zeros(len(rows))
    for i, [n] in enumerate(families(RowCounts(unlabelled), forest)):
        parent = forest.parents[i]
        parent_codes = 0 if parent is None else codes[parent]
        total += np.log(n[parent_codes, codes[i]] / n.sum(1)[parent_codes])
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
    # A forest misses some ties between columns, and so underrates the coverage. Where even it finds much, many
    # repeats of every class are likelier nature's work than a join's.
    excess = max(1, usual.min() * coverage / 2)
    return usual / excess
