import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.model_selection import train_test_split

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier, progress
from banlearn.learning.tuning import preparing
from tests.support import load_data, loans


def held_out_loss(clf, X, y, hidden=0.0):
    X, X_test, y, y_test = train_test_split(X, y, random_state=0, stratify=y)
    X_test = X_test.mask(np.random.default_rng(0).random(X_test.shape) < hidden)
    return log_loss(y_test, clf.fit(X, y).predict_proba(X_test))


@pytest.mark.parametrize("table", ["car", "chess", "german", "soybean-large", "vote"])
def test_it_beats_the_textbook_model(table):
    X, y = load_data(table)
    assert held_out_loss(TunedBANClassifier(subtypes=1), X, y) < held_out_loss(BANClassifier(), X, y)


def test_it_beats_the_textbook_model_with_cells_hidden(german, vote):
    for table in (german, vote):
        assert held_out_loss(TunedBANClassifier(), *table, hidden=0.3) < held_out_loss(
            BANClassifier(), *table, hidden=0.3
        )


def test_an_interaction_wins_over_a_stronger_dependence():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 1500))
    X = pd.DataFrame({"a": a, "b": b, "noise": rng.normal(size=1500), "like_noise": 0.0})
    X["like_noise"] = X.noise + rng.normal(size=1500) / 10
    y = (a * b > 0) ^ (rng.random(1500) < 0.05)
    clf = TunedBANClassifier().fit(X[:1000], y[:1000])
    assert {"a", "b"} in map(set, clf.structure_.arcs)
    assert set(clf.tuning_.interactions) & {"a", "b"}
    assert clf.score(X[1000:], y[1000:]) > 0.87
    assert clf.tuning_.bins["noise"] < clf.tuning_.bins["a"]
    assert "shrinkage" in clf.summary()


def test_noise_gives_no_confidence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1300, 30)), rng.integers(2, size=1300)
    assert log_loss(y[300:], TunedBANClassifier().fit(X[:300], y[:300]).predict_proba(X[300:])) < 0.72


def test_only_telling_gaps_become_a_level():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    X = pd.DataFrame(rng.normal(size=(1000, 2)) + y[:, None], columns=["telling", "random"])
    clf = TunedBANClassifier().fit(X.mask(rng.random((1000, 2)) < np.c_[0.1 + 0.6 * y, np.full(1000, 0.3)]), y)
    assert ["(missing)" in clf.probability_table(name) for name in X] == [True, False]


def test_one_finding_is_right_when_gaps_depend_on_it():
    """An X-ray is mostly taken of those who cough, so the rows that have one are a biased sample."""
    rng = np.random.default_rng(0)
    ill = rng.random(8000) < 0.4
    cough = rng.random(8000) < np.where(ill, 0.7, 0.3)
    shadow = rng.random(8000) < np.where(ill, 0.55, 0.05) + np.where(cough, 0.35, 0)
    X = pd.DataFrame({"cough": cough, "xray": np.where(shadow, "shadow", "clear")})
    X["xray"] = X.xray.where(rng.random(8000) < np.where(cough, 0.9, 0.15))
    for subtypes in (1, "auto"):
        clf = TunedBANClassifier(subtypes=subtypes).fit(X, ill)
        for value in (True, False):
            assert clf.query({"cough": value})[True] == pytest.approx(ill[cough == value].mean(), abs=0.03)


def test_groups_keep_a_customers_rows_from_judging_each_other():
    """The label is a coin toss for each customer, whose rows are near-copies."""
    rng = np.random.default_rng(0)
    customer = np.repeat(np.arange(240), 12)
    X = rng.normal(size=(240, 6))[customer] + rng.normal(size=(len(customer), 6)) / 20
    y = (rng.random(240) < 0.5)[customer]
    known = customer < 80
    grouped = TunedBANClassifier().fit(X[known], y[known], groups=customer[known])
    ungrouped = TunedBANClassifier().fit(X[known], y[known])
    assert log_loss(y[~known], grouped.predict_proba(X[~known])) < 0.8
    assert log_loss(y[~known], ungrouped.predict_proba(X[~known])) > 1


def test_two_groups_are_enough_and_one_is_not(vote):
    X, y = vote
    assert TunedBANClassifier().fit(X, y, groups=X.index % 2).score(X, y) > 0.9
    with pytest.raises(BanlearnError, match="`groups=` has only one group"):
        TunedBANClassifier().fit(X, y, groups=np.zeros(len(y)))


@pytest.mark.parametrize("weight", [1e-50, 1e-300])
def test_a_class_of_almost_no_weight_is_almost_never_predicted(vote, weight):
    X, y = vote
    light = y == y[0]
    clf = TunedBANClassifier().fit(X, y, np.where(light, weight, 1))
    assert np.isfinite(clf.predict_log_proba(X)).all()
    assert y[0] not in clf.predict(X)


def test_a_scorecard_has_no_lines_for_a_pair_that_is_merely_dependent():
    X, y = loans(6000)
    X["twin"] = X.income * np.random.default_rng(1).lognormal(0, 0.1, len(y))
    clf = TunedBANClassifier(subtypes=1).fit(X, y)
    lines = clf.scorecard().dropna(subset="parent")
    assert {"income", "twin"} in map(set, clf.structure_.arcs)
    assert {"income", "twin"} not in map(set, zip(lines.attribute, lines.parent, strict=True))


def test_a_monotonic_column_is_never_left_out():
    X, y = loans(900)
    X["noise"] = np.random.default_rng(1).normal(size=len(y))
    chosen = TunedBANClassifier(max_attributes=2, monotonic_cst={"noise": 1}).fit(X, y)
    assert chosen.structure_.schema.names == ["late", "noise"]


def test_a_large_table_is_tuned_on_a_sample_and_counted_whole(monkeypatch):
    monkeypatch.setattr(preparing, "MOST_ROWS", 800)
    X, y = load_data("chess")
    y = y.mask(y.index == 5, "a class of one row")
    clf = TunedBANClassifier().fit(X, y)
    assert (clf.tuning_.rows, clf.structure_.n_rows, len(clf.classes_)) == (800, len(y), 3)
    assert clf.score(X, y) > 0.95


def test_progress_goes_to_stderr_once_a_fit_is_long(vote, monkeypatch, capsys):
    TunedBANClassifier().fit(*vote)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "PATIENCE", 0)
    TunedBANClassifier(verbose=True).fit(*vote)
    out, err = capsys.readouterr()
    assert not out and "%" in err


def test_arcs_are_on_one_scale_where_those_that_predict_lead():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(3000, 3)), columns=["a", "b", "noise"]).assign(twin=lambda t: t.noise)
    y = (X.a != X.b) ^ (rng.random(3000) < 0.3)
    graph = TunedBANClassifier().fit(X, y).structure_.to_networkx().to_undirected()
    assert graph.edges["a", "b"]["gain"] == pytest.approx(3000 * mutual_info_score(X.a != X.b, y), rel=0.25)
    assert graph.get_edge_data("noise", "twin", {"gain": 0})["gain"] < 1


def test_a_redundant_column_keeps_its_information():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=2000)
    X = pd.DataFrame({"cause": cause, "echo": cause + 2 * rng.normal(size=2000)})
    assert TunedBANClassifier().fit(X, cause > 0).structure_.class_information[1] > 0.04


def test_only_the_most_informative_columns_of_a_wide_table_get_arcs(monkeypatch):
    monkeypatch.setattr("banlearn.learning.tuning.arcs.MAX_POSTERIOR_ATTRIBUTES", 5)
    monkeypatch.setattr("banlearn.learning.tuned.MAX_POSTERIOR_ATTRIBUTES", 5)
    X, y = load_data("chess")
    clf = TunedBANClassifier(subtypes=1, required_arcs=[tuple(X.columns[:2])]).fit(X, y)
    assert tuple(X.columns[:2]) in clf.structure_.arcs
    assert len({name for arc in clf.structure_.arcs for name in arc}) <= 7
    assert clf.score(X, y) > 0.95
