import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import CategoricalNB

from banlearn import BANClassifier, TunedBANClassifier
from banlearn.learning.smoothing import shrunk, shrunk_without_a_row
from tests.support import load_data, random_table, seeds, summed_posterior

estimators = st.sampled_from(
    [
        BANClassifier(calibrate=False),
        BANClassifier("loglik", calibrate=False),
        TunedBANClassifier(missing="marginalize", subtypes=1),
    ]
)


def hide(X, seed, share=0.4):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


@given(seeds, estimators)
def test_predictions_with_gaps_equal_sums_over_the_joint(seed, clf):
    X, y = random_table(seed, gaps=0.1)
    clf.fit(X, y)
    rows = hide(X[:6], seed)
    expected = [summed_posterior(clf, row) for _, row in rows.iterrows()]
    np.testing.assert_allclose(clf.predict_proba(rows), expected, atol=1e-12)


def test_naive_bayes_equals_scikit_learns():
    X, y = load_data("car")
    codes = X.apply(lambda column: pd.factorize(column)[0])
    prior = y.value_counts(normalize=True).sort_index().to_numpy()
    ours = BANClassifier(penalty=np.inf, smoothing=0.5, class_prior=prior, calibrate=False).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), CategoricalNB(alpha=0.5).fit(codes, y).predict_proba(codes))


def test_the_closed_form_for_leaving_a_row_out():
    n = np.random.default_rng(0).integers(1, 5, (2, 3, 4, 1)).astype(float)
    left_out = shrunk_without_a_row(n, 0.25, 3.0)
    for cell in np.ndindex(n.shape):
        fewer = n.copy()
        fewer[cell] -= 1
        assert left_out[cell] == pytest.approx(shrunk(fewer, 0.25, 3.0)[cell])


def test_smoothing_shrinks_a_useless_arc_away_and_keeps_a_strong_one():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(6, size=(400, 2)), columns=["a", "noise"]).assign(copy=lambda t: t.a)
    clf = BANClassifier(required_arcs=[("a", "noise"), ("a", "copy")]).fit(X, rng.integers(2, size=400))
    assert np.ptp(clf.probability_table("noise").loc[0].to_numpy(), axis=0).max() < 0.05
    assert np.diag(clf.probability_table("copy").loc[0]).min() > 0.98


def test_long_tables_and_threads_give_the_same_rows():
    X, y = random_table(0, attributes=6, rows=100)
    clf, rows = BANClassifier("loglik", n_jobs=2).fit(X, y), hide(X, 0)
    long = pd.concat([rows] * 400)
    np.testing.assert_allclose(clf.predict_proba(long), np.tile(clf.predict_proba(rows), (400, 1)), atol=1e-14)
    np.testing.assert_allclose(clf.explain(long), np.tile(clf.explain(rows), (400, 1)), atol=1e-12)
