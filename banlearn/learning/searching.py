"""Find the arcs by whichever search the constraints and the number of parents call for."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from banlearn import limits
from banlearn.counting.counts import Counts
from banlearn.counting.kernels import has_gaps
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.errors import BanlearnError, listing
from banlearn.graph import Dag
from banlearn.inference.plan import oversized_step
from banlearn.learning.families import rows_of
from banlearn.scores.criteria import Score
from banlearn.scores.families import MAX_PARENTS_WITH_GAPS
from banlearn.scores.gains import gain_matrix, mutual_information
from banlearn.search.best import best_dag
from banlearn.search.constraints import Constraints
from banlearn.search.several import best_network

SPANNING_BONUS = 1e-6  # In nats. TAN is a spanning tree, so it also takes the arcs that gain exactly nothing.


class SearchResult(NamedTuple):
    """`pair_gains` has every possible arc's gain, where arc probabilities can be had from them."""

    dag: Dag
    optimal: bool = False
    pair_gains: np.ndarray | None = None


@dataclass(frozen=True)
class Search:
    score: Score
    max_parents: int
    method: str
    seed: int

    def run(self, counts: Counts, constraints: Constraints, threads: int) -> SearchResult:
        if self.max_parents == 1:
            return self._with_one_parent(counts, constraints, threads)
        rows = rows_of(counts)
        return SearchResult(
            *best_network(rows, self.score, constraints, self.max_parents, self.method, self.seed, threads)
        )

    def _with_one_parent(self, counts: Counts, constraints: Constraints, threads: int) -> SearchResult:
        gains = gain_matrix(counts, self.score, threads)
        constant = np.array(counts.n_levels) == 1
        gains[constant] = gains[:, constant] = -np.inf
        payoffs = constraints.payoffs(gains)
        if self.score.unpenalised:
            payoffs[:-1] += SPANNING_BONUS
        pair_gains = gains if len(gains) <= limits.MAX_POSTERIOR_ATTRIBUTES else None
        del gains  # A wide table's search needs the memory.
        dag = best_dag(payoffs, mutual_information(counts), self.method, self.seed)
        return SearchResult(dag, self.method != "greedy", pair_gains)


def check_families(dag: Dag, schema: Schema) -> None:
    """Refuse given arcs that make a table too large to hold."""
    names, n_levels = schema.names, schema.n_levels
    for child, parents in enumerate(dag.parents):
        cells = prod(n_levels[i] + 1 for i in dag.family(child))  # Prediction has a place for each member's gap.
        most = min(limits.MAX_STEP_CELLS, limits.MAX_TABLE_CELLS // len(schema.target.classes))
        if len(parents) > 1 and cells > most:
            raise BanlearnError(
                f"With the parents {listing(names[i] for i in parents)}, the table of {names[child]!r} would have "
                f"{cells:,} entries for each class, gaps included, and the limit is {most:,}. Give it fewer parents."
            )


def check_inference(dag: Dag, schema: Schema) -> None:
    """Refuse given arcs under which gaps would take too long to sum out."""
    if dag.most_parents > 1 and (scope := oversized_step(dag, schema.n_levels)):
        names = listing((schema.names[i] for i in sorted(scope)), 30)
        cells = prod(schema.n_levels[i] for i in scope)
        raise BanlearnError(
            f"The given arcs tie {names} together. Summing out gaps would take {cells:,} combinations of their levels "
            f"and the limit is {limits.MAX_STEP_CELLS:,}. Drop some of those arcs, or lower `max_levels=` or `bins=`."
        )


def check_gaps(dag: Dag, schema: Schema, rows: Rows) -> None:
    """Refuse given arcs whose score would take too long, as it does with many parents that have gaps."""
    for child, parents in enumerate(dag.parents):
        if sum(has_gaps(rows.codes[i]) for i in parents) > MAX_PARENTS_WITH_GAPS:
            raise BanlearnError(
                f"{schema.names[child]!r} has more than {MAX_PARENTS_WITH_GAPS} parents with gaps, which is the limit. "
                'Give it fewer, or set `missing="level"`.'
            )
