from dataclasses import replace
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banlearn import BanlearnError, limits, progress
from banlearn.data.rows import Rows
from banlearn.inference.plan import is_tractable
from banlearn.scores.criteria import Score
from banlearn.scores.families import family_gain
from banlearn.search import several
from banlearn.search.climbing import Order
from banlearn.search.constraints import Constraints
from banlearn.search.offers import Offers, best_network_in, total_gain
from banlearn.search.orders import best_order
from banlearn.search.several import best_network, check_search
from banlearn.search.subsets import optimal_order
from tests.support import CRITERIA, load_data, seeds


def planted_rows(rng, size, n_rows, most_levels=3, gaps=0.0):
    """Each attribute is often the sum of up to three earlier columns, of which the first is the class."""
    columns = [rng.integers(2, size=n_rows)]
    n_levels = rng.integers(2, most_levels + 1, size).tolist()
    for levels in n_levels:
        parents = rng.permutation(len(columns))[: rng.integers(1, 4)]
        total = sum(columns[i] for i in parents) % levels
        columns.append(np.where(rng.random(n_rows) < 0.8, total, rng.integers(levels, size=n_rows)))
    codes = [np.where(rng.random(n_rows) < gaps * rng.integers(2), -1, each).astype(np.int8) for each in columns[1:]]
    return Rows(codes, n_levels, columns[0].astype(np.int8), 2).select(rng.permutation(size).tolist())


def chess_rows():
    X, y = load_data("chess", dtype=str)
    codes = [pd.factorize(X[name])[0].astype(np.int8) for name in X]
    return Rows(codes, X.nunique().tolist(), pd.factorize(y)[0].astype(np.int8), 2)


def random_constraints(rng, size, max_parents):
    order = rng.permutation(size).tolist()
    required = [(i, order[k]) for k in range(size) for i in order[:k][-max_parents:] if rng.random() < 0.2]
    others = [arc for arc in permutations(range(size), 2) if arc not in required]
    forbidden = [arc for arc in others if rng.random() < 0.1]
    allowed = (*required, *(arc for arc in others if rng.random() < 0.8)) if rng.random() < 0.3 else None
    tiers = tuple(tuple(i for i in tier if rng.random() < 0.5) for tier in (order[:2], order[2:3], order[3:]))
    return Constraints(tuple(required), tuple(forbidden), tiers, allowed)


def permits(constraints, parents, child):
    tier_of = {i: k for k, tier in enumerate(constraints.tiers) for i in tier}
    return all(i in parents for i, j in constraints.required if j == child) and all(
        (i, child) not in constraints.forbidden
        and (constraints.allowed is None or (i, child) in constraints.allowed)
        and tier_of.get(i, -1) <= tier_of.get(child, np.inf)
        for i in parents
    )


def best_by_enumeration(gains):
    """Every network agrees with some order. gains[i] maps each of i's sets to its gain."""

    def best_after(earlier, i):
        return max((gain for parents, gain in gains[i].items() if set(parents) <= set(earlier)), default=-np.inf)

    return max(sum(best_after(order[:k], i) for k, i in enumerate(order)) for order in permutations(range(len(gains))))


def every_gain(rows, score, constraints, max_parents):
    size = len(rows.n_levels)
    sets = [parents for k in range(max_parents + 1) for parents in combinations(range(size), k)]
    return [
        {each: family_gain(rows, each, i, score) for each in sets if i not in each and permits(constraints, each, i)}
        for i in range(size)
    ]


def gain_of(dag, rows, score):
    assert nx.is_directed_acyclic_graph(nx.DiGraph(dict(enumerate(dag.parents))))
    return sum(family_gain(rows, parents, i, score) for i, parents in enumerate(dag.parents))


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=15)
@given(seeds, st.integers(2, 4), st.booleans(), st.sampled_from([0, 0.3]), st.sampled_from([0, 0.3, 1, 1]))
def test_the_search_equals_enumeration(criterion, seed, max_parents, constrained, gaps, penalty):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 6))
    rows = planted_rows(rng, size, int(rng.integers(10, 500)), gaps=gaps)
    rows = replace(rows, weights=rng.random(len(rows)) * 2 if seed % 2 else None)
    score = Score(criterion, penalty)
    constraints = random_constraints(rng, size, max_parents) if constrained else Constraints()
    constraints.check("abcde"[:size], max_parents)
    gains = every_gain(rows, score, constraints, max_parents)
    best = best_by_enumeration(gains)
    for search in ("exact", "exhaustive", "greedy"):
        dag, optimal = best_network(rows, score, constraints, max_parents, search)
        assert all(parents in gains[i] for i, parents in enumerate(dag.parents))
        assert optimal == (search != "greedy")
        assert not optimal or gain_of(dag, rows, score) == pytest.approx(best, abs=1e-5)


def random_offers(rng, size):
    gains = []
    for i in range(size):
        sets = [tuple(sorted(set(rng.integers(size, size=3).tolist()) - {i})) for _ in range(rng.integers(4))]
        gains.append({parents: float(rng.integers(1, 9)) for parents in sets} | {(): 0.0})
    return gains


@given(seeds, st.integers(1, 6))
def test_the_exact_search_over_orders_equals_enumeration(seed, size):
    rng = np.random.default_rng(seed)
    gains = random_offers(rng, size)
    offers = [Offers.of(each) for each in gains]
    start = list(range(size))
    for order in (optimal_order(offers), best_order(offers, start, rng)[0]):
        assert total_gain(offers, best_network_in(offers, order)) == best_by_enumeration(gains)


@given(seeds)
def test_an_order_keeps_its_total_as_attributes_move(seed):
    rng = np.random.default_rng(seed)
    offers = [Offers.of(each) for each in random_offers(rng, 30)]
    order = Order(offers, list(range(30)))
    order.sweep(5.0, rng)
    assert order.total() == total_gain(offers, best_network_in(offers, order.nodes.tolist()))


@pytest.mark.parametrize(("max_parents", "tabu_mdl"), [(2, 37157.46), (3, 36549.03)])
def test_on_chess_it_beats_bnlearns_tabu_search_and_claims_no_proof(max_parents, tabu_mdl):
    rows = chess_rows()
    dag, optimal = best_network(rows, Score(), Constraints(), max_parents)
    naive_bayes_mdl = 48052.16
    assert naive_bayes_mdl - gain_of(dag, rows, Score()) < tabu_mdl - 400
    assert dag.most_parents == max_parents and not optimal


def test_the_result_depends_on_neither_row_order_nor_copies_nor_threads():
    rng = np.random.default_rng(0)
    rows = chess_rows().take(np.arange(0, 3000, 4)).select(list(range(28)))
    copies = rng.integers(1, 4, len(rows))
    copied = rows.take(rng.permutation(np.repeat(np.arange(len(rows)), copies)))
    weighted = replace(rows, weights=copies.astype(float))
    assert best_network(copied, Score(), Constraints(), 2) == best_network(
        weighted, Score(), Constraints(), 2, threads=2
    )


def test_a_wide_table_keeps_to_its_constraints():
    rng = np.random.default_rng(1)
    rows = planted_rows(rng, 36, 400, most_levels=2, gaps=0.1)
    constraints = Constraints(((0, 5), (1, 5), (5, 30)), ((2, 3),), (tuple(range(10)), tuple(range(30, 36))))
    dag, optimal = best_network(rows, Score("aic"), constraints, 3)
    assert all(permits(constraints, parents, i) for i, parents in enumerate(dag.parents))
    assert len(dag.order) == 36 and dag.most_parents == 3 and not optimal


def test_a_tier_for_each_attribute_gives_a_proof_on_a_larger_table():
    rows = planted_rows(np.random.default_rng(2), 25, 300, most_levels=2)
    constraints = Constraints(tiers=tuple((i,) for i in range(25)))
    dag, optimal = best_network(rows, Score(), constraints, 2)
    best = sum(max(gains.values()) for gains in every_gain(rows, Score(), constraints, 2))
    assert optimal and gain_of(dag, rows, Score()) == pytest.approx(best)


@pytest.mark.parametrize(("name", "value"), [("PROOF_ALLOWANCE", 50), ("CANDIDATES", 3)])
def test_no_proof_is_claimed_where_sets_were_left_out(monkeypatch, name, value):
    rows = planted_rows(np.random.default_rng(3), 8, 500)
    assert best_network(rows, Score(), Constraints(), 3).optimal
    monkeypatch.setattr(several, name, value)
    assert not best_network(rows, Score(), Constraints(), 3).optimal


@pytest.mark.parametrize("limit", [4, 8, 16, 64])
@pytest.mark.parametrize("required", [(), ((0, 1), (1, 2))])
def test_inference_stays_within_the_limit_and_beats_one_parent(monkeypatch, limit, required):
    rows = planted_rows(np.random.default_rng(4), 12, 400, most_levels=2)
    score, constraints = Score("loglik"), Constraints(required)
    unlimited = best_network(rows, score, constraints, 3).dag
    one_parent = gain_of(best_network(rows, score, constraints, 1).dag, rows, score)
    monkeypatch.setattr(limits, "MAX_STEP_CELLS", limit)
    dag, optimal = best_network(rows, score, constraints, 3)
    assert is_tractable(dag, rows.n_levels) and not is_tractable(unlimited, rows.n_levels) and not optimal
    assert set(required) <= set(dag.arcs)
    assert gain_of(dag, rows, score) > one_parent if limit >= 8 else dag.most_parents == 1


def test_an_infinite_penalty_leaves_the_required_arcs_alone():
    rows = planted_rows(np.random.default_rng(5), 4, 300)
    assert best_network(rows, Score(penalty=np.inf), Constraints(((0, 2), (1, 2))), 3).dag.arcs == [(0, 2), (1, 2)]


@pytest.mark.parametrize("criterion", CRITERIA)
def test_constant_and_empty_attributes_get_no_arc(criterion):
    rows = planted_rows(np.random.default_rng(6), 5, 300)
    rows = rows.with_column(0, np.zeros(300, np.int8), 1).with_column(1, np.full(300, -1, np.int8), 1)
    dag, optimal = best_network(rows, Score(criterion), Constraints(), 99)
    assert optimal and not {0, 1} & {end for arc in dag.arcs for end in arc}


def test_progress_is_reported():
    stages = set()
    with progress._listening(lambda stage, _: stages.add(stage)):
        best_network(planted_rows(np.random.default_rng(7), 4, 100), Score(), Constraints(), 2)
    assert stages == {"Scoring parents, 1 at a time", "Scoring parents, 2 at a time", "Ordering attributes"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("exact", 0, 5, 10), "whole number from 1 up; got 0"),
        (("exact", 2.5, 5, 10), "whole number from 1 up; got 2.5"),
        (("exact", 2, 5001, 10), "5,001 attributes.*max_attributes"),
        (("exact", 2, 100, 10**8), "100,000,000 rows of 100 attributes"),
        (("exhaustive", 2, 9, 10), "stops at 8 attributes"),
    ],
)
def test_what_the_search_cannot_do_is_refused(arguments, cause):
    with pytest.raises(BanlearnError, match=cause):
        check_search(*arguments)
