import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier
from tests.support import assert_same_model, load_data, mixed_table, seeds


def noisy_numbers(columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, columns)))
    return X, pd.Series(np.where(X[0] + rng.logistic(size=1500) > 1.5, "rare", "common"))


TABLES = {"german": lambda: load_data("german"), "vote": lambda: load_data("vote"), "numbers": lambda: noisy_numbers(3)}
COPIES = {
    "twice": lambda y, rng: np.full(len(y), 2),
    "a join": lambda y, rng: rng.geometric(0.2, len(y)),
    "a bootstrap": lambda y, rng: 1 + rng.poisson(1, len(y)),
    "a survey": lambda y, rng: rng.integers(500, 1500, len(y)),
    "oversampled": lambda y, rng: np.where(y == y.value_counts().idxmin(), 20, 1),
}


@pytest.mark.parametrize(("table", "copies"), list(product(TABLES, COPIES)))
def test_tuning_takes_copies_of_a_row_for_one_observation(table, copies):
    X, new, y, truth = train_test_split(*TABLES[table](), test_size=0.4, random_state=0)
    times = COPIES[copies](y, np.random.default_rng(0))
    prior = y.value_counts(normalize=True).to_dict()
    once = TunedBANClassifier().fit(X, y)
    copied = TunedBANClassifier(class_prior=prior).fit(X, y, times)
    # Uneven copies also weigh the rows unevenly, which wastes some of them, so the loss may rise a little.
    assert log_loss(truth, copied.predict_proba(new)) < log_loss(truth, once.predict_proba(new)) + 0.03


def test_one_number_with_survey_weights_is_not_overfitted():
    X, new, y, truth = train_test_split(*noisy_numbers(1), test_size=0.6, random_state=0)
    once, weighted = (TunedBANClassifier().fit(X, y, w) for w in (None, np.full(len(y), 900)))
    assert log_loss(truth, weighted.predict_proba(new)) == pytest.approx(
        log_loss(truth, once.predict_proba(new)), abs=0.01
    )


@pytest.mark.parametrize(
    ("Model", "one_hot"), [(BANClassifier, False), (TunedBANClassifier, False), (TunedBANClassifier, True)]
)
def test_a_table_of_frequencies_is_evidence(Model, one_hot):
    cells = pd.DataFrame(product("abcd", "uv", [False, True]), columns=["kind", "side", "y"])
    risk = cells.kind.map({"a": 0.05, "b": 0.3, "c": 0.6, "d": 0.95})
    frequencies = (1000 * np.where(cells.y, risk, 1 - risk)).round()
    X = pd.get_dummies(cells[["kind", "side"]]) if one_hot else cells[["kind", "side"]]
    found = Model().fit(X, cells.y, frequencies).predict_proba(X)[:, 1]
    np.testing.assert_allclose(found, risk, atol=0.03)


def test_repeats_that_a_derived_column_hides_are_still_evidence():
    X = pd.DataFrame(np.random.default_rng(0).integers(6, size=(5000, 2)), columns=["a", "b"])
    X["total"] = (X.a + X.b).astype(str)
    y = X.a % 2 == X.b % 2
    assert log_loss(y, TunedBANClassifier().fit(X, y).predict_proba(X)) < 0.1


def test_one_row_that_fills_a_third_of_the_table_does_not_drown_the_others(german):
    X, new, y, truth = train_test_split(*german, random_state=0)
    once = TunedBANClassifier().fit(X, y)
    spiked = TunedBANClassifier().fit(X, y, np.r_[400, np.ones(len(y) - 1)])
    assert log_loss(truth, spiked.predict_proba(new)) < log_loss(truth, once.predict_proba(new)) + 0.06


@given(seeds, st.sampled_from([BANClassifier, TunedBANClassifier]), st.sampled_from([1e-300, 1e-3, 977.7, 1e40]))
def test_the_scale_of_fractional_weights_changes_nothing(seed, Model, scale):
    X, y = mixed_table(seed)
    weights = np.random.default_rng(seed).uniform(0.5, 1.5, len(y))
    assert_same_model(Model().fit(X, y, weights), Model().fit(X, y, weights * scale), X, atol=1e-6)


def test_the_smallest_floats_are_weights_too(german):
    assert_same_model(BANClassifier().fit(*german), BANClassifier().fit(*german, np.full(1000, 1e-320)), german[0])
    with pytest.raises(BanlearnError, match="too large to add up"):
        BANClassifier().fit(*german, np.full(1000, 1e308))


def test_whole_weights_that_can_hardly_be_counts_get_a_warning_whose_cure_works(german):
    weights = np.random.default_rng(0).integers(500, 1500, 1000)
    with pytest.warns(DataWarning, match=r"sample_weight / sample_weight.sum\(\)"):
        assert BANClassifier().fit(*german, weights).structure_.n_rows == weights.sum()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        effective = sum(own.sum() ** 2 / (own**2).sum() for _, own in pd.Series(weights).groupby(german[1]))
        assert BANClassifier().fit(*german, weights / weights.sum()).structure_.n_rows == pytest.approx(effective)
        census = np.array(list(product(range(40), range(2), range(2))))
        BANClassifier().fit(census[:, :2], census[:, 2], weights[:160])
