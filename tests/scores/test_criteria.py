from collections import Counter
from itertools import product
from math import factorial, log, prod

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.special import gammaln, logsumexp, xlogy
from scipy.stats import chi2
from sklearn.metrics import mutual_info_score

from banlearn import BANClassifier, score_structure
from banlearn.scores.criteria import chi_squared_penalty, n_parameters
from banlearn.scores.nml import log_normaliser
from tests.support import load_data, random_table, row_by_row_log_likelihood, seeds


@given(seeds)
def test_the_mutual_information_form_equals_the_row_by_row_likelihood(seed):
    X, y = random_table(seed)
    structure = BANClassifier("loglik").fit(X, y).structure_
    assert structure.log_likelihood == pytest.approx(row_by_row_log_likelihood(X, y, structure.arcs))
    assert structure.mdl == pytest.approx(log(len(y)) / 2 * structure.n_parameters - structure.log_likelihood)
    assert score_structure(X, y, structure.arcs) == pytest.approx(structure.mdl)


def test_the_popular_parameter_count_is_that_of_one_table():
    levels = [2, 3, 2, 4]
    assert n_parameters(q=prod(levels), r=2) == 48
    rows = np.array(list(product(range(2), *map(range, levels))))
    naive_bayes = BANClassifier(penalty=np.inf).fit(rows[:, 1:], rows[:, 0]).structure_
    assert naive_bayes.n_parameters == n_parameters(1, 2) + sum(n_parameters(2, r) for r in levels) == 15


@pytest.mark.parametrize(
    ("table", "naive_bayes", "tan", "optimal", "arcs"),
    [("car", 13738.5120, 13917.5942, 13738.5120, 0), ("chess", 48052.1594, 39486.3205, 39481.6400, 34)],
)
def test_mdl_equals_bnlearns_and_a_separate_optimum(table, naive_bayes, tan, optimal, arcs):
    X, y = load_data(table, dtype=str)
    best = BANClassifier().fit(X, y).structure_
    assert (best.naive_bayes_mdl, best.mdl, len(best.arcs)) == pytest.approx((naive_bayes, optimal, arcs), abs=1e-3)
    assert BANClassifier("loglik").fit(X, y).structure_.mdl == pytest.approx(tan, abs=1e-3)


def test_aic_on_car_agrees_with_bnclassify():
    structure = BANClassifier("aic").fit(*load_data("car")).structure_
    assert (len(structure.arcs), structure.n_parameters) == (3, 131)


@pytest.mark.parametrize("table", ["car", "chess"])
def test_bdeu_equals_pgmpys(table):
    scores = pytest.importorskip("pgmpy.structure_score")
    X, y = load_data(table, dtype=str)
    arcs = BANClassifier("loglik").fit(X, y).structure_.arcs
    bdeu = scores.BDeu(X.assign(y=y).astype("category"), equivalent_sample_size=5)
    theirs = sum(bdeu.local_score(*family) for family in named_families(X, arcs))
    assert score_structure(X, y, arcs, "bdeu", equivalent_sample_size=5) == pytest.approx(-theirs)


def test_k2_equals_pgmpys_where_every_combination_of_parents_occurs():
    """For one that never occurs the formula adds nothing, but pgmpy 1.1 adds ln Γ(r)."""
    scores = pytest.importorskip("pgmpy.structure_score")
    X, y = random_table(1, attributes=3, rows=2000)
    arcs = [("a0", "a1"), ("a1", "a2")]
    assert all(pd.crosstab(X[parent], y).all(axis=None) for parent, _ in arcs)
    k2 = scores.K2(X.assign(y=y).astype("category"))
    theirs = sum(k2.local_score(*family) for family in named_families(X, arcs))
    assert score_structure(X, y, arcs, "k2") == pytest.approx(-theirs)


def named_families(X, arcs):
    return [("y", ())] + [(name, ("y", *(parent for parent, child in arcs if child == name))) for name in X]


@pytest.mark.parametrize(("criterion", "alpha"), [("k2", 1), ("jeffreys", 0.5)])
def test_bayesian_costs_equal_the_length_of_coding_row_after_row(criterion, alpha):
    X, y = random_table(3, attributes=2, rows=25)
    length = 0.0
    for values, parents in [(y, y.map(len)), (X.a0, y), (X.a1, y + X.a0)]:
        seen = Counter()
        for value, parent in zip(values, parents, strict=True):
            length -= log((seen[value, parent] + alpha) / (seen[parent] + alpha * values.nunique()))
            seen.update([(value, parent), parent])
    assert score_structure(X, y, [("a0", "a1")], criterion) == pytest.approx(length)


def test_mdl_stays_within_a_constant_of_jeffreys():
    X, y = random_table(1, attributes=3, rows=300_000)
    arcs = [("a0", "a1"), ("a1", "a2")]
    gaps = [
        score_structure(X[:n], y[:n], arcs) - score_structure(X[:n], y[:n], arcs, "jeffreys") for n in (3000, 300_000)
    ]
    assert abs(gaps[1] - gaps[0]) < 1  # the penalty itself grows by more than 50


def test_the_nml_normaliser():
    np.testing.assert_allclose(log_normaliser(np.array([50, 500]), 10), [13.24, 22.67], atol=0.005)
    splits = [k for k in product(range(7), repeat=3) if sum(k) == 6]
    direct = sum(factorial(6) * prod((h / 6) ** h / factorial(h) for h in k) for k in splits)
    assert log_normaliser(np.array([6, 0]), 3) == pytest.approx([log(direct), 0])
    for n in (1001, 1_000_000):
        h = np.arange(n + 1)
        terms = gammaln(n + 1) - gammaln(h + 1) - gammaln(n - h + 1) + xlogy(h, h / n) + xlogy(n - h, 1 - h / n)
        assert log_normaliser(np.array(n), 2) == pytest.approx(logsumexp(terms), abs=1e-8)


def test_fnml_is_a_probability_over_all_tables():
    y = ["p", "p", "q", "q", "q"]
    one_level = score_structure(pd.DataFrame({"a": ["k"] * 5}), y, [], "fnml")  # the class's own cost
    binary = [bits for bits in product("01", repeat=5) if len(set(bits)) == 2]
    total = sum(np.exp(one_level - score_structure(pd.DataFrame({"a": bits}), y, [], "fnml")) for bits in binary)
    constant = 2 * np.exp(-log_normaliser(np.array([2, 3]), 2).sum())  # the two columns that have one level
    assert total + constant == pytest.approx(1)


def test_mit():
    assert chi_squared_penalty(3, (2, 4, 3), 0.999) == pytest.approx(112.89, abs=0.005)
    X, y = random_table(5, attributes=2, rows=300)
    tests = 2 * 300 * (mutual_info_score(X.a0, y) + mutual_info_score(X.a1, y + X.a0))
    r, s, c = X.a0.nunique(), X.a1.nunique(), y.nunique()
    degrees = [(r - 1) * (c - 1), (s - 1) * (max(r, c) - 1), (s - 1) * (min(r, c) - 1) * max(r, c)]
    assert score_structure(X, y, [("a0", "a1")], "mit") == pytest.approx(-(tests - chi2.ppf(0.999, degrees).sum()) / 2)


def test_with_gaps_a_gain_uses_the_rows_that_have_both_values():
    X, y = random_table(2, attributes=2, rows=400, gaps=0.2)
    both = X.notna().all(axis=1)
    information = sum(len(part) * mutual_info_score(part.a0, part.a1) for _, part in X[both].groupby(y))
    penalty = log(400) / 2 * y.nunique() * (X.a0.nunique() - 1) * (X.a1.nunique() - 1)
    assert score_structure(X, y, []) - score_structure(X, y, [("a0", "a1")]) == pytest.approx(information - penalty)
