"""What must not matter: the order of rows and columns, and the names of categories."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn import BANClassifier, TunedBANClassifier
from tests.support import assert_same_model, mixed_table, seeds

models = st.sampled_from([BANClassifier, TunedBANClassifier])


@given(seeds, models)
def test_the_order_of_rows(seed, Model):
    X, y = mixed_table(seed)
    rows = np.random.default_rng(seed).permutation(len(y))
    assert_same_model(Model().fit(X, y), Model().fit(X.iloc[rows], y.iloc[rows]), X)


@given(seeds, models)
def test_the_order_of_columns(seed, Model):
    X, y = mixed_table(seed)
    shuffled = X.to_numpy()[:, np.random.default_rng(seed).permutation(X.shape[1])]
    np.testing.assert_allclose(Model().fit(shuffled, y).predict_proba(shuffled), Model().fit(X, y).predict_proba(X))


@given(seeds, models)
def test_the_names_of_categories_and_classes(seed, Model):
    X, y = mixed_table(seed)
    renamed = X.replace({"v0": "z", "v1": "x", "v2": "y", "v3": "a"})
    reversed_classes = y.map({"c0": "r", "c1": "q", "c2": "p"})
    found = Model().fit(renamed, reversed_classes).predict_proba(renamed)[:, ::-1]
    np.testing.assert_allclose(found, Model().fit(X, y).predict_proba(X))


def test_the_seed_does_not_flip_a_level_for_gaps():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    X = pd.DataFrame(rng.normal(size=(600, 6)) + y[:, None] / 2)
    X = X.mask(rng.random(X.shape) < 0.2 + np.outer(y, np.linspace(0, 0.4, 6)))  # from useless to telling

    def levels(seed):
        clf = TunedBANClassifier(random_state=seed).fit(X, y)
        return tuple("(missing)" in clf.probability_table(name) for name in X)

    [chosen] = set(map(levels, range(4)))
    assert chosen[-1] and not chosen[0]


def in_chunks(X, y, size):
    clf = BANClassifier()
    for start in range(0, len(y), size):
        clf.partial_fit(X[start : start + size], y[start : start + size])
    return clf


@pytest.mark.parametrize("order", ["time", "class"])
@pytest.mark.parametrize("held_rows", [0, 3000, 50_000])
def test_partial_fit_is_close_to_fit_on_sorted_rows(order, held_rows, monkeypatch):
    monkeypatch.setattr("banlearn.learning.chunked.HELD_ROWS", held_rows)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.normal(100, 10, 20_000) + np.arange(20_000) / 100, "noise": rng.normal(size=20_000)})
    y = (X.price // 20 % 3).astype(int).rename("y")
    X["hint"] = y + rng.normal(size=len(y))
    rows = np.argsort(y, kind="stable") if order == "class" else np.arange(len(y))
    chunked = in_chunks(X.iloc[rows], y.iloc[rows], 1000)
    assert chunked.score(X, y) > BANClassifier().fit(X, y).score(X, y) - 0.04
    assert chunked.structure_.n_rows == len(y)


def test_streamed_counts_are_exact_for_the_cuts_that_were_chosen(monkeypatch):
    monkeypatch.setattr("banlearn.learning.chunked.HELD_ROWS", 0)
    monkeypatch.setattr("banlearn.learning.stream.FINEST_GRID", 4)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=3000) * np.linspace(1, 30, 3000)}).mask(rng.random((3000, 1)) < 0.1)
    y = X.x.abs().to_numpy() + rng.normal(size=3000) > 8
    clf = in_chunks(X, y, 100)
    [bins] = clf.structure_.schema.attributes
    binned = pd.DataFrame({"x": pd.cut(X.x, [-np.inf, *bins.cuts, np.inf], ordered=False, labels=bins.levels)})
    assert clf.structure_.log_likelihood == pytest.approx(BANClassifier().fit(binned, y).structure_.log_likelihood)
