import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.model_selection import train_test_split

from banlearn import BANClassifier, TunedBANClassifier, progress
from banlearn.data.rows import Rows
from banlearn.forest import Forest
from banlearn.learning.tuning import preparing, ridge
from banlearn.learning.tuning.features import Term
from banlearn.learning.tuning.normalising import as_network
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Scorecard
from banlearn.model.inference import joint_log_likelihood
from banlearn.model.network import Network
from tests.support import load_data, seeds


def held_out_loss(clf, X, y, hidden=0.0):
    X, X_test, y, y_test = train_test_split(X, y, random_state=0, stratify=y)
    X_test = X_test.mask(np.random.default_rng(0).random(X_test.shape) < hidden)
    return log_loss(y_test, clf.fit(X, y).predict_proba(X_test))


@given(seeds)
def test_folding_keeps_the_posteriors_and_mends_the_marginals(seed):
    rng = np.random.default_rng(seed)
    parents, levels = np.array([rng.integers(-1, j) for j in range(5)]), rng.integers(2, 5, 5).tolist()
    shapes = [(3, 1 if p < 0 else levels[p], r) for p, r in zip(parents, levels, strict=True)]
    forest = Forest(tuple(None if parent < 0 else parent for parent in parents.tolist()))
    truth = Network(forest, rng.dirichlet([5] * 3), [rng.dirichlet([3] * r, (c, p)) for c, p, r in shapes])
    rows = Rows([rng.integers(r, size=50) for r in levels], levels, np.zeros(50, int), 3)

    card = Scorecard(forest, rng.normal(size=3), [5 * rng.normal(size=shape) for shape in shapes])
    joint = joint_log_likelihood(as_network(card, truth), rows.codes, 50)
    np.testing.assert_allclose(softmax(joint, axis=1), softmax(card.scores(rows).T, axis=1), atol=1e-9)

    disguised = [np.log(table) + 3 * rng.normal(size=table.shape[1:]) for table in truth.tables]
    found = as_network(Scorecard(forest, np.log(truth.prior), disguised), truth)
    for ours, theirs in zip(found.family_marginals(), truth.family_marginals(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_offsets_equal_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(ridge, "SOLVER", {"maxiter": 500, "ftol": 1e-12})
    monkeypatch.setattr(ridge, "VARIANCE_PER_ROW", np.inf)
    rng = np.random.default_rng(0)
    codes = [rng.integers(5, size=600) for _ in range(2)]
    rows = Rows(codes, [5, 5], (codes[0] + codes[1] + rng.integers(4, size=600)) // 4, 3)
    sample, basis = (
        Sample.deal(None, rows, np.ones(600, int), rng),
        np.r_[rng.normal(size=(5, 3)), np.zeros((1, 3))].astype(np.float32),
    )
    fit = ridge.fit_ridge([Term(0, basis), Term(1, None)], sample, Forest.without_arcs(2))
    features = np.c_[basis[codes[0]], np.sqrt(2) * np.eye(5)[codes[1]]]
    theirs = LogisticRegression(C=1 / fit.ridge, tol=1e-8, max_iter=1000).fit(features, rows.labels)
    np.testing.assert_allclose(softmax(fit.card.scores(rows).T, axis=1), theirs.predict_proba(features), atol=0.01)


@pytest.mark.parametrize("table", ["car", "chess", "german", "soybean-large", "vote"])
def test_it_beats_the_textbook_model(table):
    X, y = load_data(table)
    assert held_out_loss(TunedBANClassifier(), X, y) < held_out_loss(BANClassifier(), X, y)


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
    clf = TunedBANClassifier(required_arcs=[tuple(X.columns[:2])]).fit(X, y)
    assert tuple(X.columns[:2]) in clf.structure_.arcs
    assert len({name for arc in clf.structure_.arcs for name in arc}) <= 7
    assert clf.score(X, y) > 0.95
