"""Tuning's steps, each against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from banlearn import BANClassifier, TunedBANClassifier
from banlearn.data.attributes import Bins, Categories
from banlearn.data.merging import merged
from banlearn.data.rows import Rows
from banlearn.forest import Forest
from banlearn.learning.textbook import TextbookLearner
from banlearn.learning.tuned import TunedLearner
from banlearn.learning.tuning.bases import CURVE, LEVEL_VARIANCE, LINE, SURFACE, Axis
from banlearn.learning.tuning.coarsening import averaged, cell_sizes, fewest_bins, spread
from banlearn.learning.tuning.scorecard import Scorecard
from tests.support import seeds

BINS = Bins("x", "number", tuple(np.arange(1.0, 12)))


@given(seeds, st.sampled_from([LINE, CURVE, SURFACE]), st.booleans())
def test_a_basis_is_centred_and_uncorrelated_over_the_rows_and_zero_for_a_gap(seed, shape, ordered):
    counts = np.random.default_rng(seed).integers(1, 100, 12)
    axis = Axis.of(Categories("x", "text", tuple("abcdefghijkl"), ordered=ordered), counts)
    *basis, gap = axis.basis(shape)
    covariance = np.transpose(basis) * axis.shares @ basis
    assert not gap.any()
    np.testing.assert_allclose(axis.shares @ basis, 0, atol=1e-5)
    np.testing.assert_allclose(covariance, np.diag(np.diag(covariance)), atol=1e-5)


def test_a_lines_basis_is_straight_and_a_categorys_gives_each_difference_the_same_variance():
    [line] = Axis.of(BINS, np.ones(12)).basis(LINE)[:-1].T
    np.testing.assert_allclose(np.diff(line[1:-1], 2), 0, atol=1e-6)
    basis = Axis.of(Categories("x", "text", tuple("abc")), np.array([5, 50, 500])).basis(CURVE)
    np.testing.assert_allclose(((basis[[0, 0, 1]] - basis[[1, 2, 2]]) ** 2).sum(1), 2 * LEVEL_VARIANCE, rtol=1e-5)


def two_binned_columns(rng):
    return Rows([rng.integers(12, size=500) for _ in range(2)], [12, 12], rng.integers(2, size=500), 2)


def test_merging_undoes_a_needless_split_and_keeps_every_real_step():
    rng = np.random.default_rng(0)
    rows, forest = two_binned_columns(rng), Forest((None, 0))
    maps = [np.arange(12) // 4, np.arange(12) // 6]
    coarse = Scorecard(forest, np.zeros(2), [rng.normal(size=(2, 1, 3)), rng.normal(size=(2, 3, 2))])
    fine, sizes = spread(coarse, maps), cell_sizes(rows, forest)
    found = fewest_bins(fine, (BINS, BINS), rows, sizes, tolerance=1e-9)
    assert [merged(BINS, each).cuts for each in found] == [(4, 8), (6,)]
    np.testing.assert_allclose(averaged(fine, found, sizes).scores(rows.recoded(found)), fine.scores(rows))


@given(seeds, st.sampled_from([1e-3, 0.05]))
def test_merging_moves_the_probabilities_by_less_than_the_tolerance(seed, tolerance):
    rng = np.random.default_rng(seed)
    rows, forest = two_binned_columns(rng), Forest((None, 0))
    card = Scorecard(forest, np.zeros(2), [rng.normal(size=(2, p, 12)).cumsum(2) / 4 for p in (1, 12)])
    sizes = cell_sizes(rows, forest)
    maps = fewest_bins(card, (BINS, BINS), rows, sizes, tolerance)
    before = log_softmax(card.scores(rows), axis=0)
    after = log_softmax(averaged(card, maps, sizes).scores(rows.recoded(maps)), axis=0)
    assert (np.exp(before) * (before - after)).sum(0).mean() <= tolerance


@pytest.mark.parametrize(("Model", "Learner"), [(BANClassifier, TextbookLearner), (TunedBANClassifier, TunedLearner)])
def test_the_commands_and_the_estimators_have_the_same_defaults(Model, Learner):
    assert Model().get_params() == {name: getattr(Learner(), name) for name in Learner.parameter_names()}
