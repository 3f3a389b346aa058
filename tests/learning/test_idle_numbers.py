"""Numbers that say nothing about the class alone, and the weights that must not make them seem to."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from banlearn import BANClassifier, load
from banlearn.data.weights import Weighing
from tests.support import assert_same_model, run


def trees(rows=1500):
    """Girth follows height, and only the bark says anything about the species."""
    rng = np.random.default_rng(0)
    y = pd.Series(rng.choice(["ash", "elm"], rows), name="species")
    height = rng.gamma(9, 2, rows)
    X = pd.DataFrame({"height": height, "girth": height * rng.lognormal(0, 0.1, rows), "slope": rng.random(rows)})
    return X.assign(bark=np.where(rng.random(rows) < np.where(y == "ash", 0.8, 0.3), "grey", "brown")), y


def n_bins(clf):
    return dict(zip(clf.model_.schema.names, clf.model_.schema.n_levels, strict=True))


@pytest.mark.parametrize("options", [{}, {"max_parents": 2}, {"criterion": "k2"}, {"criterion": "loglik"}])
def test_idle_numbers_keep_bins_only_where_they_earn_an_arc(options):
    clf = BANClassifier(**options).fit(*trees())
    assert {"height", "girth"} in map(set, clf.structure_.arcs)
    assert n_bins(clf) == {"height": 4, "girth": 4, "slope": 1, "bark": 2}


@pytest.mark.parametrize(
    "options",
    [{"penalty": np.inf}, {"penalty": 100}, {"forbidden_arcs": [("height", "girth"), ("girth", "height")]}],
)
def test_an_arc_that_cannot_be_had_earns_no_bins(options):
    assert n_bins(BANClassifier(**options).fit(*trees())) == {"height": 1, "girth": 1, "slope": 1, "bark": 2}


@pytest.mark.parametrize("option", ["required_arcs", "structure"])
def test_a_given_arc_is_never_empty(option):
    assert BANClassifier(**{option: [("bark", "slope")]}).fit(*trees()).probability_table("slope").shape == (4, 4)


def test_files_and_dask_give_the_same_bins(tmp_path):
    X, y = trees()
    table = X.assign(species=y)
    expected = BANClassifier().fit(X, y)
    table.to_parquet(tmp_path / "t.parquet")
    run("fit", tmp_path / "t.parquet", "-t", "species", "-o", tmp_path / "m.json")
    assert_same_model(load(tmp_path / "m.json"), expected, X)
    lazy = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3)
    assert_same_model(BANClassifier().fit(lazy[list(X)], lazy.species), expected, X)


def test_many_linked_columns_of_noise_do_not_drown_numbers_that_tell_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 100)).repeat(2, axis=1) + rng.normal(0, 0.3, (2400, 200))
    X[:, :2] = rng.normal(size=(2400, 2))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0) ^ (rng.random(2400) < 0.1)
    wide, narrow = (
        log_loss(y[400:], BANClassifier(calibrate=False).fit(part[:400], y[:400]).predict_proba(part[400:]))
        for part in (X, X[:, :2])
    )
    assert narrow < 0.5
    assert wide < narrow + 0.05


def rare_events(rows=8000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["signal", "noise", "hum"])
    X = X.assign(shop=rng.choice(list("abcde"), rows), day=rng.choice(list("mtwfs"), rows))
    return X, rng.random(rows) < 0.004 * np.exp(1.5 * X.signal.to_numpy())


def test_class_weights_change_only_the_prior():
    X, y = rare_events()
    weighted = BANClassifier(calibrate=False).fit(X, y, compute_sample_weight("balanced", y))
    expected = BANClassifier(calibrate=False, class_prior=[0.5, 0.5]).fit(X, y)
    assert_same_model(weighted, expected, X, atol=1e-3)


def test_uneven_weights_buy_neither_cuts_nor_arcs():
    X, y = rare_events()
    clf = BANClassifier().fit(X, np.arange(len(y)) % 2, np.random.default_rng(1).lognormal(0, 1.5, len(y)))
    assert list(n_bins(clf).values()) == [1, 1, 1, 5, 5]
    assert not clf.structure_.arcs


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_effective_rows_of_chunks_add_up_to_kishs_number(scale):
    rng = np.random.default_rng(0)
    weights, labels = rng.random(90), np.sort(rng.integers(3, size=90))
    first, second = (Weighing.of(scale * weights[rows], [], labels[rows], 3) for rows in np.split(np.arange(90), [40]))
    expected = np.bincount(labels, weights) ** 2 / np.bincount(labels, weights**2)
    np.testing.assert_allclose((first + second).effective, expected)
