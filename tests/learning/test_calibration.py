"""Fitting `calibrate=True`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from banlearn import BANClassifier, BanlearnError, load
from banlearn.counting.row_counts import RowCounts
from banlearn.data.rows import Rows
from banlearn.graph import Dag
from banlearn.learning import coded
from banlearn.learning.families import Families
from banlearn.learning.hashed_sample import HashedSample
from banlearn.learning.held_out import HeldOut
from banlearn.learning.smoothing import Additive
from tests.learning.tables import alike_signs, chain
from tests.support import assert_same_model, run, seeds, with_gaps


def overlap(clf):
    return clf.model_.calibration.overlap


def test_alike_findings_give_honest_probabilities_from_the_same_network():
    X, y = alike_signs(8000)
    clf, raw = (BANClassifier(calibrate=calibrate).fit(X[:3000], y[:3000]) for calibrate in (True, False))
    for model, least, most in ((clf, 0, 0.03), (raw, 0.15, 1)):
        risks = model.predict_proba(X[3000:])[:, 1]
        riskiest = risks > np.quantile(risks, 0.8)
        assert least <= abs(risks[riskiest].mean() - y[3000:][riskiest].mean()) < most
    assert (clf.structure_.arcs, clf.structure_.mdl) == (raw.structure_.arcs, raw.structure_.mdl)
    pd.testing.assert_frame_equal(clf.probability_table("sign3"), raw.probability_table("sign3"))
    pd.testing.assert_series_equal(clf.query({"sign0": "yes"}), raw.query({"sign0": "yes"}))


def test_an_idle_finding_changes_nothing():
    X, y = alike_signs(3000)
    clf = BANClassifier().fit(pd.concat([X.assign(coin=0), X.assign(coin=1)]), pd.concat([y, y]))
    findings = {"sign0": "yes", "sign1": "yes"}
    assert overlap(clf) > 0
    np.testing.assert_allclose(clf.query(findings | {"coin": 1}), clf.query(findings))


def test_a_pair_that_tells_only_together_counts_as_a_finding():
    X, y = alike_signs(3000)
    rng = np.random.default_rng(1)
    switch = rng.integers(2, size=3000)
    clf = BANClassifier().fit(X.assign(switch=switch, lamp=switch ^ y ^ (rng.random(3000) < 0.2)), y)
    weights = pd.Series(clf.model_.calibration.weights, clf.feature_names_in_)
    assert weights[["switch", "lamp"]].sum() > weights[list(X)].max()


@pytest.mark.parametrize("rows", [400, 2000, 30_000])
@pytest.mark.parametrize("smoothing", ["hierarchical", 0])
def test_rows_from_a_ban_are_left_alone(rows, smoothing):
    for seed in range(3):
        X, y = chain(rows, length=8, seed=seed)
        assert overlap(BANClassifier(smoothing=smoothing).fit(with_gaps(X, 0.05), y)) == 0


@pytest.mark.parametrize(
    ("cuts", "options"), [([0], {}), ([0, 1], {}), (None, {}), ([0, 1], {"max_attributes": 15})], ids=str
)
def test_the_luck_of_arcs_smoothing_cuts_and_selection_does_not_pass_for_skill(cuts, options):
    noise = np.random.default_rng(0).normal(size=(1100, 300))
    X = noise if cuts is None else np.digitize(noise, cuts)
    y = np.arange(1100) % 2
    clf = BANClassifier(**options).fit(X[:100], y[:100])
    assert log_loss(y[100:], clf.predict_proba(X[100:])) < 1.03 * np.log(2)


def test_noise_in_a_table_of_many_rows_is_no_worse_than_guessing():
    X = np.random.default_rng(0).integers(4, size=(5000, 40))
    y = np.arange(5000) % 2
    assert log_loss(y[1000:], BANClassifier().fit(X[:1000], y[:1000]).predict_proba(X[1000:])) < 1.01 * np.log(2)


def test_a_few_rows_that_are_mostly_repeats_are_left_alone():
    for seed in range(5):
        assert overlap(BANClassifier(structure=[(0, 1), (1, 2)]).fit(*chain(400, length=3, seed=seed))) == 0


def test_many_rare_levels_are_judged_without_their_own_rows():
    rng = np.random.default_rng(0)
    office = rng.integers(250, size=9000)
    y = rng.random(9000) < rng.beta(4, 4, 250)[office]
    X = pd.DataFrame({k: np.where(rng.random(9000) < 0.9, office, rng.integers(250, size=9000)) for k in "abcde"})
    clf = BANClassifier(categorical=list(X)).fit(X[:3000], y[:3000])
    assert log_loss(y[3000:], clf.predict_proba(X[3000:])) < np.log(2)


def random_rows(seed, n_rows, gaps):
    rng = np.random.default_rng(seed)
    codes = [rng.integers(-gaps, r, n_rows).astype(np.int8) for r in (2, 3, 4, 5)]
    return Rows(codes, [2, 3, 4, 5], rng.integers(3, size=n_rows), 3)


def test_leaving_a_row_out_equals_counting_without_it():
    rows = random_rows(0, 40, gaps=False)
    dag = Dag(((), (0,), (0, 1), ()))
    found = HeldOut.of_counted_rows(Families.of(RowCounts(rows), dag), Additive(0.5), rows)
    for k in range(len(rows)):
        others = Families.of(RowCounts(rows.take(np.delete(np.arange(len(rows)), k))), dag)
        expected = HeldOut.of_new_rows(others, Additive(0.5), rows.take(np.array([k])))
        np.testing.assert_allclose(found.log_likelihoods[:, k], expected.log_likelihoods[:, 0])


def as_table(rows):
    return np.array([*rows.codes, rows.labels, rows.row_weights]).T


@given(seeds, st.integers(1, 400))
def test_the_sample_ignores_order_chunks_and_weights_in_place_of_repeats(seed, size):
    rng = np.random.default_rng(seed)
    rows = random_rows(seed, 1500, gaps=True)
    times = rng.integers(1, 4, len(rows))
    weighted = HashedSample.of(replace(rows, weights=times.astype(float)), size)
    repeats = rng.permutation(np.repeat(np.arange(len(rows)), times))
    first, second = (HashedSample.of(rows.take(part), size) for part in np.split(repeats, [rng.integers(1500)]))
    merged = first.merge(second)
    np.testing.assert_array_equal(as_table(merged.rows), as_table(weighted.rows))
    n_patterns = len(np.unique(np.array(rows.codes), axis=1).T)
    assert merged.complete == weighted.complete == (n_patterns <= size)
    assert len(np.unique(np.array(merged.rows.codes), axis=1).T) == min(size, n_patterns)


@settings(max_examples=3)
@given(seeds, st.sampled_from([200, 1500]))
def test_the_overlap_ignores_order_names_and_weights_in_place_of_repeats(seed, rows):
    X, y = alike_signs(rows)
    rng = np.random.default_rng(seed)
    times = np.where(rng.random(rows) < 0.2, 2, 1)
    weighted = BANClassifier().fit(X, y, times)
    order = rng.permutation(np.repeat(np.arange(rows), times))
    renamed = X[rng.permutation(X.columns)].replace({"yes": "a", "no": "b"})
    repeated = BANClassifier().fit(renamed.iloc[order], y.iloc[order])
    assert overlap(weighted) > 0
    np.testing.assert_allclose(repeated.predict_proba(renamed), weighted.predict_proba(X))


def test_every_source_gives_the_same_overlap(tmp_path, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr(coded, "MOST_ROWS", 1000)
    X, y = alike_signs(3000)
    expected = BANClassifier().fit(X, y)
    assert overlap(expected) > 0
    table = X.assign(y=y).sort_values("y")
    table.to_csv(tmp_path / "t.csv", index=False)
    run("fit", tmp_path / "t.csv", "-t", "y", "-o", tmp_path / "m.json")
    assert_same_model(load(tmp_path / "m.json"), expected, X, atol=1e-5)
    frame = dd.from_pandas(table, npartitions=3, sort=False)
    assert_same_model(BANClassifier().fit(frame[list(X)], frame.y), expected, X)
    monkeypatch.setattr("banlearn.learning.chunked.HELD_ROWS", 0)
    chunked = BANClassifier().partial_fit(X[:1000], y[:1000]).partial_fit(X[1000:], y[1000:])
    assert_same_model(chunked, expected, X)


def test_a_partitioned_table_past_the_surveys_sample_gives_the_overlap_of_memory():
    dd = pytest.importorskip("dask.dataframe")
    X, y = alike_signs(210_000, signs=6)
    X = (X == "yes").astype(np.int8)
    frame = dd.from_pandas(X.assign(y=y), npartitions=3)
    expected = BANClassifier().fit(X, y)
    assert overlap(expected) > 0
    assert_same_model(BANClassifier().fit(frame[list(X)], frame.y), expected, X[:100])


def test_calibrate_is_true_or_false():
    with pytest.raises(BanlearnError, match="`calibrate=` must be True or False"):
        BANClassifier(calibrate="isotonic").fit(*chain(50))
