"""Tables by EM, where gaps depend on other values."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier
from banlearn.learning import coded, gaps
from tests.learning.tables import chain
from tests.support import assert_same_model, with_gaps

ARCS = [("x0", "x1"), ("x1", "x2"), ("x2", "x3")]


def mostly_hidden_unless(X, hidden, seen, seed=1):
    """`hidden` is recorded mostly in the rows where `seen` is 1."""
    recorded = np.random.default_rng(seed).random(len(X)) < np.where(X[seen] == 1, 0.9, 0.15)
    return X.assign(**{hidden: X[hidden].where(recorded)})


def assert_close_tables(clf, expected, atol):
    for name in ("x0", "x1", "x2", "x3"):
        np.testing.assert_allclose(clf.probability_table(name), expected.probability_table(name), atol=atol)


@pytest.mark.parametrize(("hidden", "seen"), [("x0", "x1"), ("x1", "x3"), ("x2", "x0")])
@pytest.mark.parametrize("arcs", [ARCS, [*ARCS, ("x0", "x2")]], ids=["one parent", "two parents"])
def test_the_tables_are_those_of_the_rows_without_gaps(hidden, seen, arcs):
    X, y = chain(40_000)
    clf = BANClassifier(structure=arcs).fit(mostly_hidden_unless(X, hidden, seen), y)
    assert_close_tables(clf, BANClassifier(structure=arcs).fit(X, y), atol=0.035)
    assert clf.query({seen: 1})[1] == pytest.approx(y[X[seen] == 1].mean(), abs=0.01)


@pytest.mark.parametrize("rows", [200, 3000], ids=["classes together", "each class apart"])
def test_unsmoothed_tables_are_those_of_em_by_enumeration(rows, monkeypatch):
    monkeypatch.setattr(gaps, "SETTLED", 1e-8)
    X, y = chain(rows, length=3)
    X = with_gaps(X, 0.25)
    weights = np.random.default_rng(0).integers(1, 3, rows)
    clf = BANClassifier(structure=ARCS[:2], smoothing=0).fit(X, y, weights)

    fillings = np.array(list(product([0, 1], repeat=3)))
    agrees = (X.isna().to_numpy()[:, None] | (X.to_numpy()[:, None] == fillings)).all(2)
    for c in (0, 1):
        joint = np.full(8, 1 / 8)
        for _ in range(200):
            shares = agrees[y == c] * joint
            n = (weights[y == c] @ (shares / shares.sum(1, keepdims=True))).reshape(2, 2, 2)
            last = n.sum(0) / n.sum((0, 2))[:, None]
            joint = (n.sum(2)[:, :, None] * last).ravel() / n.sum()
        np.testing.assert_allclose(clf.probability_table("x2").loc[c], last, atol=1e-6)
        np.testing.assert_allclose(clf.probability_table("x0").loc[c], joint.reshape(2, 4).sum(1), atol=1e-6)


@pytest.fixture
def small_sample(monkeypatch):
    """The table has far more distinct rows than the sample takes."""
    monkeypatch.setattr(coded, "MOST_ROWS", 3000)
    X, y = chain(30_000)
    coins = pd.DataFrame(np.random.default_rng(2).integers(8, size=(30_000, 5))).add_prefix("coin")
    return X.join(coins), y


def test_a_sample_serves_in_memory_in_partitions_and_in_chunks(small_sample, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    whole, y = small_sample
    X = mostly_hidden_unless(whole, "x0", "x1")
    truth = BANClassifier(structure=ARCS).fit(whole, y)
    clf = BANClassifier(structure=ARCS).fit(X, y)
    assert_close_tables(clf, truth, atol=0.04)
    frame = dd.from_pandas(X.assign(y=y)[::-1], npartitions=3, sort=False)
    assert_same_model(BANClassifier(structure=ARCS).fit(frame[list(X)], frame.y), clf, X[:100])

    monkeypatch.setattr("banlearn.learning.chunked.HELD_ROWS", 0)
    monkeypatch.setattr("banlearn.learning.stream.SAMPLED_ROWS", 8000)
    chunked = BANClassifier(structure=ARCS).partial_fit(X[:9000], y[:9000]).partial_fit(X[9000:], y[9000:])
    assert_close_tables(chunked, truth, atol=0.04)


def test_a_large_table_whose_gaps_depend_on_nothing_takes_no_noise_from_the_sample(small_sample):
    X, y = small_sample
    X = with_gaps(X, 0.2)
    clf = BANClassifier(structure=ARCS, smoothing=0).fit(X, y)
    np.testing.assert_allclose(clf.probability_table("x1"), pd.crosstab([y, X.x0], X.x1, normalize="index"))
