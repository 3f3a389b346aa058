from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.metrics import log_loss

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier, load
from banlearn.learning.tuning.subtypes.gradient import GapGradient
from banlearn.model.inference import log_posterior
from banlearn.model.subtypes import Subtypes
from tests.support import DATA, load_data, parity_table, random_table, run, seeds, with_gaps


def echoes(rows, seed):
    """Twelve noisy readings of one hidden state, which the class follows: each is redundant, given the others."""
    rng = np.random.default_rng(seed)
    state = rng.random(rows) < 0.4
    X = pd.DataFrame({f"r{j}": np.where(state ^ (rng.random(rows) < 0.12), "yes", "no") for j in range(12)})
    return X.assign(noise=rng.normal(size=rows)), pd.Series(state ^ (rng.random(rows) < 0.15), name="label")


@cache
def fitted(name):
    X, y = parity_table() if name == "patterns" else echoes(900, 0)
    return TunedBANClassifier().fit(X, y), X, y


both_kinds = pytest.mark.parametrize("name", ["patterns", "gaps"])


def test_subtypes_hold_a_pattern_of_three_attributes():
    clf, X, y = fitted("patterns")
    new, truth = parity_table(seed=1)
    assert clf.score(new, truth) > 0.93
    assert TunedBANClassifier(subtypes=1).fit(X, y).score(new, truth) < 0.8


def test_one_finding_gives_the_training_rows_rate():
    clf, X, y = fitted("gaps")
    row = pd.DataFrame([{"r3": "yes"}], columns=X.columns)
    assert clf.predict_proba(row)[0, 1] == pytest.approx(y[X.r3 == "yes"].mean(), abs=0.04)


def test_subtypes_for_gaps_leave_complete_rows_as_they_were():
    clf, X, y = fitted("gaps")
    plain = TunedBANClassifier(subtypes=1).fit(X, y)
    assert clf.tuning_.subtypes > 1 and plain.tuning_.subtypes == 1
    pd.testing.assert_frame_equal(clf.explain(X), plain.explain(X))
    codes = clf.model_.schema.encode(clf._table(X))
    np.testing.assert_allclose(log_posterior(clf.model_.components, codes, len(X), 2), plain.predict_log_proba(X))


def test_independent_attributes_get_no_subtypes():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    assert TunedBANClassifier().fit(y[:, None] + rng.normal(size=(3000, 4)), y).tuning_.subtypes == 1


def test_a_table_of_rules_is_not_overconfident_with_cells_hidden():
    X, y = load_data("car")
    train, test = X.index % 5 > 0, X.index % 5 == 0
    hidden = with_gaps(X[test], 0.3)
    ours, counted = (Model().fit(X[train], y[train]) for Model in (TunedBANClassifier, BANClassifier))
    assert log_loss(y[test], ours.predict_proba(hidden)) < 1.25 * log_loss(y[test], counted.predict_proba(hidden))


@both_kinds
@pytest.mark.parametrize("share", [0, 0.4])
def test_explanations_add_up_and_a_gap_adds_nothing(name, share):
    clf, X, _ = fitted(name)
    rows = with_gaps(X[:200], share)
    terms = clf.explain(rows, classes=clf.classes_)
    logs = clf.predict_log_proba(rows)
    np.testing.assert_allclose(terms.sum(axis=1), logs[:, 0] - logs[:, 1], atol=1e-9)
    assert not terms[X.columns].to_numpy()[rows.isna()].any()


@both_kinds
def test_a_saved_model_keeps_its_subtypes(name, tmp_path):
    clf, X, _ = fitted(name)
    clf.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    np.testing.assert_array_equal(loaded.predict_proba(with_gaps(X, 0.2)), clf.predict_proba(with_gaps(X, 0.2)))
    assert loaded.summary() == clf.summary()


@both_kinds
def test_the_profiles_share_out_the_rows(name):
    clf, _, y = fitted(name)
    profiles = clf.tuning_.profiles
    for label, share in y.value_counts(normalize=True).items():
        assert sum(each.share * each.classes.get(str(label), 0) for each in profiles) == pytest.approx(share)
    assert f"{profiles[0].marks[0].attribute}: {profiles[0].marks[0].value}" in clf.summary()


def test_the_hidden_node_is_a_child_of_the_class_and_a_parent_of_every_attribute(tmp_path):
    X, y = echoes(300, 0)
    X = X.rename(columns={"r0": "subtype"})
    clf = TunedBANClassifier(subtypes=3).fit(X, y)
    graph = clf.structure_.to_networkx()
    assert list(graph.pred["subtype_"]) == ["label"] and list(graph["subtype_"]) == list(X)
    assert clf.probability_table("subtype_").shape == (2, 3)
    assert clf.probability_table("noise").index.names[:2] == ["label", "subtype_"]
    for suffix in ("dot", "graphml", "gexf", "gml", "json", "mmd", "svg"):
        clf.export(tmp_path / f"g.{suffix}")
        assert "subtype" in (tmp_path / f"g.{suffix}").read_text()


def test_the_class_prior_is_the_answer_without_findings():
    _, X, y = fitted("patterns")
    clf = TunedBANClassifier(subtypes=4, class_prior=[0.9, 0.1]).fit(X, y)
    np.testing.assert_allclose(clf.predict_proba(with_gaps(X[:1], 1)), [[0.9, 0.1]])


def test_threads_change_nothing():
    clf, X, y = fitted("patterns")
    np.testing.assert_array_equal(TunedBANClassifier(n_jobs=2).fit(X, y).predict_proba(X), clf.predict_proba(X))


@settings(max_examples=15)
@given(seeds)
def test_the_gradient_is_the_slope_of_exact_inference(seed):
    X, y = random_table(seed, rows=60, gaps=0.4)
    clf = BANClassifier("loglik").fit(X, y)
    plain, n_classes = clf.model_.network, len(clf.classes_)
    codes = clf.model_.schema.encode(clf._table(X))
    rng = np.random.default_rng(seed)
    wanted = rng.dirichlet(np.ones(n_classes), len(X)).T
    shapes = [(n_classes, 3), *((n_classes, 3, table.shape[2]) for table in plain.tables)]
    point, direction = ([rng.normal(size=shape) for shape in shapes] for _ in range(2))

    def loss(step):
        bias, *tilts = (at + step * towards for at, towards in zip(point, direction, strict=True))
        return -(wanted.T * log_posterior(Subtypes(bias, tilts).network(plain), codes, len(X), n_classes)).sum()

    slopes = GapGradient(plain)(Subtypes(point[0], point[1:]), np.array(codes), wanted, np.ones(len(X)))
    ours = sum(map(np.vdot, [slopes.bias, *slopes.tilts], direction))
    assert ours == pytest.approx((loss(1e-5) - loss(-1e-5)) / 2e-5, abs=1e-3)


@pytest.mark.parametrize("subtypes", [0, 2.5, "many", 1000])
def test_a_wrong_number_of_subtypes_is_named(subtypes, vote):
    with pytest.raises(BanlearnError, match="`subtypes=`"):
        TunedBANClassifier(subtypes=subtypes).fit(*vote)


def test_the_command_takes_subtypes_only_with_tune():
    table = DATA / "vote.csv"
    assert "3 subtypes" in run("fit", table, "-t", "class", "--tune", "--subtypes", 3).stdout
    assert "--subtypes needs --tune" in run("fit", table, "-t", "class", "--subtypes", 3, fails=True).stderr
