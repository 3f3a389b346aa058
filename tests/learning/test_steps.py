"""Tuning's steps, each against its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from banlearn.data.attributes import Bins, Categories
from banlearn.data.merging import merged
from banlearn.data.rows import Rows
from banlearn.graph import Dag
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.learning.tuning import ridge
from banlearn.learning.tuning.bases import CURVE, LEVEL_VARIANCE, LINE, SURFACE, Axis
from banlearn.learning.tuning.features import Term, main_terms
from banlearn.learning.tuning.folds import Groups, deal_observations
from banlearn.learning.tuning.merging import averaged, fewest_bins
from banlearn.learning.tuning.normalising import as_network
from banlearn.learning.tuning.pruning import arc_worth, pruned
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import class_scores, sizes_in
from tests.networks import random_network, summed_to, whole_joint
from tests.support import seeds

BINS = Bins("x", "number", tuple(np.arange(1.0, 12)))


def scorecard(dag, tables, bias=(0, 0)):
    factors = [Factor(dag.family(i), table[:, None]) for i, table in enumerate(tables)]
    return Network(dag, Factor((), np.array(bias, float)[:, None]), factors)


def mean_divergence(before, after):
    before, after = log_softmax(before, axis=0), log_softmax(after, axis=0)
    return (np.exp(before) * (before - after)).sum(0).mean()


@given(seeds, st.sampled_from([LINE, CURVE, SURFACE]), st.booleans())
def test_a_basis_is_centred_and_uncorrelated_over_the_rows_and_zero_for_a_gap(seed, shape, ordered):
    counts = np.random.default_rng(seed).integers(1, 100, 12)
    axis = Axis.of(Categories("x", "text", tuple("abcdefghijkl"), ordered=ordered), counts / counts.sum())
    *basis, gap = axis.basis(shape)
    covariance = np.transpose(basis) * axis.shares @ basis
    assert not gap.any()
    np.testing.assert_allclose(axis.shares @ basis, 0, atol=1e-5)
    np.testing.assert_allclose(covariance, np.diag(np.diag(covariance)), atol=1e-5)


def test_a_lines_basis_is_straight_and_a_categorys_gives_each_difference_the_same_variance():
    [line] = Axis.of(BINS, np.full(12, 1 / 12)).basis(LINE)[:-1].T
    np.testing.assert_allclose(np.diff(line[1:-1], 2), 0, atol=1e-6)
    basis = Axis.of(Categories("x", "text", tuple("abc")), np.array([0.01, 0.09, 0.9])).basis(CURVE)
    np.testing.assert_allclose(((basis[[0, 0, 1]] - basis[[1, 2, 2]]) ** 2).sum(1), 2 * LEVEL_VARIANCE, rtol=1e-5)


def test_the_ridge_fit_equals_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(ridge, "SOLVER", {"maxiter": 500, "ftol": 1e-12})
    monkeypatch.setattr(ridge, "VARIANCE_PER_ROW", np.inf)
    rng = np.random.default_rng(0)
    codes = [rng.integers(size, size=600) for size in (5, 15)]
    rows = Rows(codes, [5, 15], (codes[0] + codes[1] // 3 + rng.integers(4, size=600)) // 4, 3)
    sample = Sample.of(None, rows, deal_observations(rows.labels, np.ones(600, int), rng))
    basis = np.r_[rng.normal(size=(5, 3)), np.zeros((1, 3))].astype(np.float32)
    _, indicators = main_terms([Axis(np.full(size, 1 / size), None) for size in rows.n_levels], CURVE)
    fit = ridge.fit_ridge([Term((0,), [basis]), indicators], sample)
    features = np.c_[basis[codes[0]], np.sqrt(LEVEL_VARIANCE) * np.eye(15)[codes[1]]]
    theirs = LogisticRegression(C=1 / fit.ridge, tol=1e-8, max_iter=1000).fit(features, rows.labels)
    np.testing.assert_allclose(softmax(class_scores(fit.card, rows).T, 1), theirs.predict_proba(features), atol=0.01)


@given(seeds)
def test_a_group_is_in_one_fold_whatever_its_name(seed):
    rng = np.random.default_rng(seed)
    groups, places = rng.integers(12, size=100), rng.permutation(100)
    names = rng.permutation(12)
    dealt, renamed = (Groups.of(places, each).deal(np.random.default_rng(0)) for each in (groups, names[groups]))
    folds = dealt.argmax(1)[places]
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert set(folds) == set(range(5))
    np.testing.assert_array_equal(dealt, renamed)


def binned_columns(rng, size):
    return Rows([rng.integers(12, size=500) for _ in range(size)], [12] * size, rng.integers(2, size=500), 2)


def test_merging_undoes_a_needless_split_and_keeps_every_real_step():
    rng = np.random.default_rng(0)
    rows = binned_columns(rng, 2)
    first, second = np.arange(12) // 4, np.arange(12) // 6
    tables = [rng.normal(size=(2, 3))[:, first], rng.normal(size=(2, 3, 2))[:, first][:, :, second]]
    card, sizes = scorecard(Dag(((), (0,))), tables), sizes_in(rows)
    found = fewest_bins(card, (BINS, BINS), rows, sizes, tolerance=1e-9)
    assert [merged(BINS, each).cuts for each in found] == [(4, 8), (6,)]
    after = class_scores(averaged(card, found, sizes), rows.recoded(found))
    np.testing.assert_allclose(after, class_scores(card, rows))


@given(seeds, st.sampled_from([1e-3, 0.05]), st.booleans())
def test_merging_moves_the_probabilities_by_less_than_the_tolerance(seed, tolerance, has_subtypes):
    rng = np.random.default_rng(seed)
    rows = binned_columns(rng, 2)
    card = scorecard(Dag(((), (0,))), [rng.normal(size=shape).cumsum(-1) / 4 for shape in ((2, 12), (2, 12, 12))])
    if has_subtypes:
        card = card.with_tilts([Factor((i,), rng.normal(size=(2, 3, 12)).cumsum(-1) / 4) for i in range(2)])
    maps = fewest_bins(card, (BINS, BINS), rows, sizes_in(rows), tolerance)
    after = class_scores(averaged(card, maps, sizes_in(rows)), rows.recoded(maps))
    assert mean_divergence(class_scores(card, rows), after) <= tolerance


def test_pruning_drops_a_faint_interaction_exactly_and_keeps_a_strong_one():
    rng = np.random.default_rng(0)
    rows = binned_columns(rng, 3)
    faint = rng.normal(size=(2, 12, 12)) / 50 + rng.normal(size=(2, 1, 12))
    card = scorecard(Dag(((), (0,), (0,))), [np.zeros((2, 12)), faint, rng.normal(size=(2, 12, 12))])
    short = pruned(card, rows, sizes_in(rows), tolerance=1e-3)
    assert mean_divergence(class_scores(card, rows), class_scores(short, rows)) < 1e-3
    np.testing.assert_allclose(np.diff(np.diff(short.tables[1].logs), axis=-2), 0, atol=1e-12)
    np.testing.assert_array_equal(short.tables[2].logs, card.tables[2].logs)
    assert arc_worth(short, rows, sizes_in(rows))[1] == pytest.approx(0, abs=1e-12)


@settings(max_examples=20)
@given(seeds)
def test_normalising_keeps_the_posteriors_and_finds_the_marginals(seed):
    rng = np.random.default_rng(seed)
    truth = random_network(rng, rng.integers(2, 4, 5).tolist(), 3, most_parents=1)
    steep = scorecard(truth.dag, [5 * rng.normal(size=t.logs[:, 0].shape) for t in truth.tables], rng.normal(size=3))
    ours, theirs = (whole_joint(each) for each in (as_network(steep, truth), steep))
    np.testing.assert_allclose(ours / ours.sum(0), theirs / theirs.sum(0), atol=1e-9)

    disguised = [Factor(t.variables, t.logs + 3 * rng.normal(size=t.n_levels)) for t in truth.tables]
    found = whole_joint(as_network(Network(truth.dag, truth.prior, disguised), truth))
    for family in map(truth.dag.family, range(5)):
        np.testing.assert_allclose(summed_to(found, family), summed_to(whole_joint(truth), family), atol=0.01)
