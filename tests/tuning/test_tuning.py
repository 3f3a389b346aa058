import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from banlearn import BANClassifier, TunedBANClassifier, progress
from banlearn.data.rows import Rows
from banlearn.model.inference import joint_log_likelihood
from banlearn.model.network import Network
from banlearn.tuning import offsets, tuner
from banlearn.tuning.folding import family_marginals, fold
from banlearn.tuning.sample import Sample
from banlearn.tuning.scorecard import Scorecard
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
    truth = Network(parents, rng.dirichlet([5] * 3), [rng.dirichlet([3] * r, (c, p)) for c, p, r in shapes])
    rows = Rows([rng.integers(r, size=50) for r in levels], levels, np.zeros(50, int), 3)

    card = Scorecard(parents, rng.normal(size=3), [5 * rng.normal(size=shape) for shape in shapes])
    joint = joint_log_likelihood(fold(card, truth), rows.codes, 50)
    np.testing.assert_allclose(softmax(joint, axis=1), softmax(card.scores(rows).T, axis=1), atol=1e-9)

    disguised = [np.log(table) + 3 * rng.normal(size=table.shape[1:]) for table in truth.tables]
    found = fold(Scorecard(parents, np.log(truth.prior), disguised), truth)
    for ours, theirs in zip(family_marginals(found), family_marginals(truth), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_offsets_equal_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(offsets, "ITERATIONS", 500)
    monkeypatch.setattr(offsets, "TOLERANCE", 1e-12)
    rng = np.random.default_rng(0)
    codes = [rng.integers(5, size=600) for _ in range(2)]
    rows = Rows(codes, [5, 5], (codes[0] + codes[1] + rng.integers(4, size=600)) // 4, 3)
    sample, basis = Sample.draw(rows, 1000, 0), np.r_[rng.normal(size=(5, 3)), np.zeros((1, 3))].astype(np.float32)
    fit = offsets.fit_offsets(
        [offsets.Term(0, basis), offsets.Term(1, None)], sample.of(rows), sample, np.array([-1, -1])
    )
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
    monkeypatch.setattr(tuner, "MOST_ROWS", 800)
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
