import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier, load, read_table
from tests.support import ROOT, load_data, loans, parity_table, random_table, run, seeds, with_random_subtypes


def score(card, row):
    def matches(names, levels):
        return [
            pd.isna(name) or name == "(base)" or row[name] == level for name, level in zip(names, levels, strict=True)
        ]

    return card.points[
        np.logical_and(matches(card.attribute, card.level), matches(card.parent, card.parent_level))
    ].sum()


@given(seeds, st.sampled_from([None, "gaps"]), st.booleans())
def test_the_scorecards_points_reproduce_predict_proba(seed, subtypes, good):
    X, y = random_table(seed, rows=80)
    clf = with_random_subtypes(BANClassifier("loglik").fit(X, y == y[0]), subtypes, seed)
    card = clf.scorecard(points=500, odds=20, pdo=40, good=good)
    odds = np.array([20 * 2 ** ((score(card, row) - 500) / 40) for _, row in X[:8].iterrows()])
    np.testing.assert_allclose(odds / (1 + odds), clf.predict_proba(X[:8])[:, int(good)])
    assert card.columns[-1] == "points"


@given(seeds)
def test_main_effects_and_interactions_add_up_to_the_change_in_score(seed):
    X, y = random_table(seed, rows=150)
    clf = BANClassifier("loglik").fit(X, y)

    def total(row):
        main = sum(clf.effect(name).filter(regex="^effect").loc[row[name]] for name in X)
        return main + sum(clf.effect(a, by=b).loc[row[a], row[b]] for a, b in clf.structure_.arcs)

    change = np.subtract(*clf.predict_log_proba(X[:2]))
    expected = np.diff(change) if len(change) == 2 else change - change.mean()
    np.testing.assert_allclose(total(X.iloc[0]) - total(X.iloc[1]), expected, atol=1e-6)


def test_effects_recover_a_known_model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(20_000, 4)), columns=["strong", "a", "b", "noise"])
    signs = 2 * X - 1
    y = signs.strong + 0.5 * signs.a * signs.b + rng.logistic(size=len(X)) > 0
    clf = TunedBANClassifier(subtypes=1).fit(X, y)
    np.testing.assert_allclose(clf.effect("strong").effect, [-1, 1], atol=0.06)
    np.testing.assert_allclose(clf.effect("a")[["effect", "interaction(b)"]], [[0, 0.5]] * 2, atol=0.06)
    expected = np.array([1, 0.5 / 2**0.5, 0.5 / 2**0.5, 0])
    np.testing.assert_allclose(clf.feature_importances_, expected / expected.sum(), atol=0.03)
    np.testing.assert_allclose(clf.effect("strong", positive=False).effect, -clf.effect("strong").effect)


def test_patterns_count_toward_importance_and_refuse_a_scorecard():
    X, y = parity_table()
    clf = TunedBANClassifier().fit(X, y)
    assert clf.feature_importances_[:3].min() > 2 * clf.feature_importances_[3]
    assert clf.effect("a")["interaction(subtype)"].min() > 0.5
    with pytest.raises(BanlearnError, match="subtypes=1"):
        clf.scorecard()


def test_wrong_requests_are_named():
    clf = BANClassifier(penalty=np.inf).fit(*loans(300))
    for call, named in [
        (lambda: clf.effect("agee"), "'agee'"),
        (lambda: clf.effect("age", by="home"), "no arc with 'home'"),
        (lambda: clf.effect("age", positive="awful"), "'awful'"),
        (lambda: clf.scorecard(pdo=0), "`pdo=`"),
        (BANClassifier().fit(*load_data("car")).scorecard, "two classes"),
    ]:
        with pytest.raises(BanlearnError, match=named):
            call()


def test_drift_is_the_textbook_psi():
    X, y = loans()
    clf = BANClassifier(bins={"age": [30, 50]}).fit(X, y)
    assert clf.drift(X).to_numpy().max() < 1e-12
    new = X.assign(age=X.age + 10, home=X.home.replace("family", "boat"), income=X.income.mask(X.index % 4 == 0))
    old_shares, new_shares = (pd.cut(each.age, [0, 30, 50, 200]).value_counts(normalize=True) for each in (X, new))
    drift = clf.drift(new)
    assert drift.psi["age"] == pytest.approx(((new_shares - old_shares) * np.log(new_shares / old_shares)).sum())
    assert drift.unseen["home"] == pytest.approx((X.home == "family").mean())
    assert drift.gaps["income"] == 0.25 and drift.psi["income"] > 0.25


def test_a_format_1_model_has_effects_but_no_counts(tmp_path):
    path, table = ROOT / "tests/fixtures/tuned-v1.json", ROOT / "tests/fixtures/orders.csv"
    clf = load(path)
    effect = clf.effect(clf.structure_.schema.names[0])
    assert effect.rows.isna().all() and effect.filter(like="effect").notna().all(axis=None)
    with pytest.raises(BanlearnError, match="format 1"):
        clf.drift(read_table(table, like=clf))
    assert "format 1" in run("drift", path, table, fails=True).stderr
    clf.report(tmp_path / "old.html")


def test_points_rise_with_the_commoner_class_whatever_its_label():
    X, y = loans()
    by_name, by_number = (BANClassifier().fit(X, labels).scorecard() for labels in (y, (y == "bad").astype(int)))
    np.testing.assert_allclose(by_name.points, by_number.points)
    assert by_name.points[by_name.attribute == "late"].iloc[0] > 0


def test_grouped_categories_are_counted_as_the_model_reads_them():
    X, y = loans(1500)
    X["shop"] = [f"shop {k}" for k in np.random.default_rng(0).integers(700, size=len(X))]
    clf = TunedBANClassifier(subtypes=1).fit(X, y)
    assert clf.drift(X).psi.max() == 0 and clf.effect("shop").rows["(other)"] == 0
