"""The search for a network in which an attribute may have several parents.

It scores sets of parents for each attribute, and then looks for the order of the attributes in which their best sets
gain most. Where it couldn't score every set, it scores those that the order suggests, and looks again.
"""

from collections.abc import Sequence
from functools import partial
from math import inf
from numbers import Integral
from typing import NamedTuple

import numpy as np

from banlearn.counting.distinct import merge_equal_rows
from banlearn.counting.row_counts import RowCounts
from banlearn.data.rows import Rows
from banlearn.errors import BanlearnError
from banlearn.graph import Dag
from banlearn.inference.plan import is_tractable
from banlearn.progress import report
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix, mutual_information
from banlearn.search import best
from banlearn.search.constraints import Constraints
from banlearn.search.offers import best_network_in, total_gain
from banlearn.search.orders import best_order
from banlearn.search.parent_sets import LEAST_GAIN, ParentSets
from banlearn.search.subsets import MOST_ATTRIBUTES
from banlearn.search.tractable import tractable_network
from banlearn.threads import thread_map

MAX_ATTRIBUTES = 5_000  # A sweep over an order takes quadratic time.
MAX_CODES = 2**30  # Rows × attributes. All are held in memory, at a byte or two each.

CANDIDATES = 50  # An attribute's parents come from this many others: those that gain most as its only parent.
ROUNDS = 4  # Each scores what the last order suggests, and searches the orders. More seldom gain anything.
# Every set is scored while the work is within an allowance, counted in families with small tables. It is a few seconds'
# worth where the attributes are few enough for a proof, and less where they aren't.
PROOF_ALLOWANCE = 200_000
ALLOWANCE = 25_000
MERGED_SHARE = 0.8  # Weights slow the counting, so equal rows are merged only if that leaves at most this share.


class Found(NamedTuple):
    """`optimal` is true only if the search has proved that no network which meets the constraints costs less."""

    dag: Dag
    optimal: bool


def check_search(search: str, max_parents: int, n_attributes: int, n_rows: int) -> None:
    """Refuse what the search can't do, before any rows are gathered."""
    if not isinstance(max_parents, Integral) or isinstance(max_parents, bool) or max_parents < 1:
        raise BanlearnError(
            f"`max_parents=` must be a whole number from 1 up; got {max_parents!r}. "
            "For naive Bayes, which has no arcs, set `penalty=` to inf."
        )
    best.check_search(search, n_attributes)
    if max_parents > 1 and n_attributes > MAX_ATTRIBUTES:
        raise BanlearnError(
            f"The table has {n_attributes:,} attributes, and the limit with several parents is {MAX_ATTRIBUTES:,}. "
            "Keep fewer with `max_attributes=`, or set `max_parents=` to 1."
        )
    if max_parents > 1 and n_rows * n_attributes > MAX_CODES:
        raise BanlearnError(
            f"The search for several parents holds every row in memory. {n_rows:,} rows of {n_attributes:,} attributes "
            f"are over its limit of {MAX_CODES:,} cells. Fit on a sample of the rows, or set `max_parents=` to 1."
        )


def best_network(
    rows: Rows,
    score: Score,
    constraints: Constraints,
    max_parents: int,
    search: str = "exact",
    seed: int = 0,
    threads: int = 1,
) -> Found:
    """The best network found among those whose inference is within the limit. The required arcs must be within it.

    The result is the best network with one parent each, unless another costs less.
    """
    size = len(rows.n_levels)
    required = Dag.of_arcs(constraints.required, [""] * size)
    if score.penalty == inf or size <= 1:
        return Found(required, optimal=True)
    counts = RowCounts(rows, threads)
    gains = gain_matrix(counts, score, threads)
    start = required
    if required.most_parents <= 1:
        start = best.best_dag(constraints.payoffs(gains), mutual_information(counts))

    constraints.rule_out(gains)
    gains[np.array(rows.n_levels) == 1] = -inf  # A constant tells its children nothing.
    rows = _merged_if_that_pays(rows)
    sets = [
        ParentSets(rows, score, i, required.parents[i], [*_candidates(gains[:, i]), *start.parents[i]], max_parents)
        for i in range(size)
    ]
    all_are_candidates = np.isfinite(gains).sum(0).max() <= CANDIDATES
    all_scored = _grow(sets, _allowance(search, size), threads) and all_are_candidates

    rng = np.random.default_rng(seed)
    order = start.order
    for round_number in range(ROUNDS):
        report("Ordering attributes", round_number / ROUNDS)
        if round_number and not all_scored:
            _extend_as_suggested(sets, order, threads)
        offers = [each.offers() for each in sets]
        order, order_proved = best_order(offers, order, rng, greedy=search == "greedy")
        if order_proved and all_scored:
            break

    dag = best_network_in(offers, order)
    optimal = all_scored and order_proved and not any(each.met_limit for each in sets)
    if not is_tractable(dag, rows.n_levels):
        cut_down = [tractable_network(offers, each, rows.n_levels) for each in (order, start.order)]
        dag = max(cut_down, key=lambda each: total_gain(offers, each))
        optimal = False
    beats_start = total_gain(offers, dag) > total_gain(offers, start) + LEAST_GAIN
    return Found(dag if beats_start else start, bool(optimal))


def _merged_if_that_pays(rows: Rows) -> Rows:
    merged, _ = merge_equal_rows(rows)
    return merged if len(merged) <= MERGED_SHARE * len(rows) else rows


def _candidates(gains: np.ndarray) -> list[int]:
    best_first = np.argsort(-gains.round(6), kind="stable")[:CANDIDATES]
    return best_first[np.isfinite(gains[best_first])].tolist()


def _allowance(search: str, size: int) -> float:
    if search == "exact":
        return PROOF_ALLOWANCE if size <= MOST_ATTRIBUTES else ALLOWANCE
    return inf if search == "exhaustive" else 0


def _grow(sets: Sequence[ParentSets], allowance: float, threads: int) -> bool:
    """Score ever larger sets: all of them while the allowance lasts, and then the promising ones. True if it lasted."""
    for added in range(max(each.room for each in sets)):
        for each in sets:
            if allowance >= 0:
                allowance -= each.work_of_all(added)
        extend = ParentSets.extend_all if allowance >= 0 or not added else ParentSets.extend_best
        for done, _ in enumerate(thread_map(partial(extend, added=added), sets, threads), start=1):
            report(f"Scoring parents, {added + 1} at a time", done / len(sets))
    return allowance >= 0


def _extend_as_suggested(sets: Sequence[ParentSets], order: list[int], threads: int) -> None:
    list(thread_map(lambda k: sets[order[k]].extend_within(set(order[:k])), range(len(order)), threads))
