import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from banlearn import BANClassifier, BanlearnError, score_structure
from banlearn.search.best import best_dag
from banlearn.search.constraints import Constraints
from banlearn.search.exhaustive import structures
from banlearn.search.posterior import arc_posteriors
from tests.support import CRITERIA, all_structures, load_data, random_table, seeds


def random_constraints(rng, size):
    order = rng.permutation(size).tolist()
    required = [(order[rng.integers(k)], order[k]) for k in range(1, size) if rng.random() < 0.25]
    pairs = [(i, j) for i in range(size) for j in range(size) if i != j and (i, j) not in required]
    return required, [pair for pair in pairs if rng.random() < 0.25]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_exhaustive_search_visits_each_structure_once(size):
    visited = structures(np.arange((size + 1) ** (size - 1)), size)
    assert sorted(map(tuple, np.where(visited == size, -1, visited).tolist())) == sorted(all_structures(size))


@pytest.mark.parametrize("criterion", CRITERIA)
@given(seeds, st.booleans())
def test_exact_equals_exhaustive_and_greedy_is_never_below(criterion, seed, constrained):
    X, y = random_table(seed, gaps=0.1 * (seed % 2))
    required, forbidden = (
        [(f"a{i}", f"a{j}") for i, j in arcs if constrained]
        for arcs in random_constraints(np.random.default_rng(seed), X.shape[1])
    )
    costs = {}
    for search in ("exact", "exhaustive", "greedy"):
        clf = BANClassifier(criterion, search=search, required_arcs=required, forbidden_arcs=forbidden).fit(X, y)
        arcs = set(clf.structure_.arcs)
        assert arcs >= set(required) and not arcs & set(forbidden)
        costs[search] = score_structure(X, y, arcs, criterion)
    assert costs["exact"] == pytest.approx(costs["exhaustive"], abs=1e-5)
    assert costs["greedy"] >= costs["exact"] - 1e-5


@pytest.mark.parametrize("criterion", CRITERIA)
def test_exact_is_the_cheapest_of_all_structures_scored_one_by_one(criterion):
    X, y = random_table(7, attributes=3, rows=150)
    every = [[(f"a{p}", f"a{j}") for j, p in enumerate(parents) if p >= 0] for parents in all_structures(3)]
    cheapest = min(score_structure(X, y, arcs, criterion) for arcs in every)
    assert BANClassifier(criterion).fit(X, y).structure_.cost == pytest.approx(cheapest)


@given(seeds, st.integers(2, 25), st.booleans())
def test_exact_equals_networkx(seed, size, symmetric):
    rng = np.random.default_rng(seed)
    gains = rng.integers(-8, 6, (size, size)).astype(float)  # with many ties
    gains = gains + gains.T if symmetric else gains
    np.fill_diagonal(gains, 0)
    forest = best_dag(Constraints().payoffs(gains), rng.random(size))
    best = nx.maximum_branching(nx.from_numpy_array(np.maximum(gains, 0), create_using=nx.DiGraph))
    assert len(forest.order) == size
    assert sum(gains[arc] for arc in forest.arcs) == best.size("weight")


@pytest.mark.parametrize("search", ["exact", "greedy", "exhaustive"])
def test_a_planted_forest_is_recovered_and_rooted_at_its_most_informative_attribute(search):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=20_000)

    def noisy(values):
        return np.where(rng.random(len(y)) < 0.6, values, rng.integers(3, size=len(y)))

    X = pd.DataFrame({"root": noisy(y), "alone": noisy(y), "other": noisy(y)})
    X["b"], X["c"], X["e"] = noisy(X.root), noisy(X.root), noisy(X.other)
    X["d"] = noisy(X.b)
    arcs = BANClassifier(search=search).fit(X[X.columns[::-1]], y).structure_.arcs
    assert set(arcs) == {("root", "b"), ("root", "c"), ("b", "d"), ("other", "e")}


def test_ties_go_by_column_order():
    X, y = random_table(0, attributes=1, rows=200)
    assert BANClassifier().fit(X.assign(b=X.a0, c=X.a0), y).structure_.arcs == [("a0", "b"), ("a0", "c")]


def test_exhaustive_takes_eight_attributes_and_refuses_nine():
    X, y = load_data("chess")
    exact, exhaustive = (BANClassifier(search=s).fit(X.iloc[:, :8], y).structure_ for s in ("exact", "exhaustive"))
    assert exhaustive.arcs == exact.arcs
    with pytest.raises(BanlearnError, match=r'100,000,000 structures.*"exact"'):
        BANClassifier(search="exhaustive").fit(X.iloc[:, :9], y)


STRUCTURES = {size: np.array(all_structures(size)) for size in range(1, 7)}


@given(seeds, st.integers(1, 6), st.sampled_from([0, 5000]), st.sampled_from([1, 3000]), st.booleans())
def test_arc_probabilities_equal_enumeration(seed, size, level, scale, constrained):
    rng = np.random.default_rng(seed)
    gains = level * rng.integers(-1, 2, (size, size)) + scale * rng.normal(size=(size, size))
    gains = np.triu(gains) + np.triu(gains).T if seed % 2 else gains
    required, forbidden = random_constraints(rng, size) if constrained else ((), ())
    allowed = STRUCTURES[size]
    for i, j in required:
        allowed = allowed[allowed[:, j] == i]
    for i, j in forbidden:
        allowed = allowed[allowed[:, j] != i]
    posterior = softmax(np.where(allowed < 0, 0, gains[allowed, np.arange(size)]).sum(1))
    expected = [[posterior[allowed[:, j] == i].sum() for j in range(size)] for i in range(size)]
    np.testing.assert_allclose(arc_posteriors(Constraints(required, forbidden).payoffs(gains)), expected, atol=1e-9)


@pytest.mark.parametrize("criterion", ["mdl", "k2"])
def test_the_estimators_arc_probabilities_weigh_structures_by_their_cost(criterion):
    X, y = random_table(11, attributes=3, rows=60)
    every = [[(f"a{p}", f"a{j}") for j, p in enumerate(parents) if p >= 0] for parents in all_structures(3)]
    expected = pd.DataFrame(0.0, X.columns, X.columns)
    for arcs, share in zip(every, softmax([-score_structure(X, y, arcs, criterion) for arcs in every]), strict=True):
        for arc in arcs:
            expected.loc[arc] += share
    found = BANClassifier(criterion).fit(X, y).arc_probabilities()
    np.testing.assert_allclose(found.loc[X.columns, X.columns], expected + expected.T, atol=1e-9)
