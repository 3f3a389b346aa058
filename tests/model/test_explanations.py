from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier
from banlearn.inference.factors import Factor
from banlearn.model.reasons import falls, typical_shares
from tests.networks import KINDS_OF_SUBTYPES
from tests.support import brute_force_posterior, load_data, random_model, random_table, seeds, with_gaps, with_network

kinds = st.sampled_from(KINDS_OF_SUBTYPES)


def log_odds(probabilities):
    return np.log(probabilities[:, 1] / probabilities[:, 0])


@given(seeds, kinds)
def test_probabilities_equal_brute_force_and_terms_add_up_to_them(seed, kind):
    clf, X = random_model(seed, kind)
    expected = brute_force_posterior(clf, X)
    assert_allclose(clf.predict_proba(X), expected, atol=1e-12)
    assert_allclose([clf.query(row) for _, row in X[::3].iterrows()], expected[::3], atol=1e-12)
    terms = clf.explain(X, classes=("c1", "c0"))
    assert_allclose(terms.sum(axis=1), log_odds(expected), atol=1e-9)
    assert not terms[X.columns].to_numpy()[X.isna()].any()
    assert_allclose(clf.explain(X).sum(axis=1), np.diff(np.sort(np.log(expected)))[:, -1], atol=1e-9)


@given(seeds, st.sampled_from([None, "gaps"]))
def test_a_term_is_the_effect_and_an_equal_share_of_each_interaction(seed, kind):
    clf, X = random_model(seed, kind)
    row = X.iloc[0]

    def contrast(line):
        return line["effect"] if len(clf.classes_) == 2 else line["effect(c1)"] - line["effect(c0)"]

    terms = clf.explain(X[:1], classes=("c1", "c0")).iloc[0]
    for name in X:
        effect = clf.effect(name)
        expected = contrast(effect.loc[row[name]])
        for column in effect.filter(like="interaction"):
            others = column.removeprefix("interaction(")[:-1].split(", ")
            expected += contrast(clf.effect(name, by=others).loc[tuple(row[[name, *others]])]) / (1 + len(others))
        assert terms[name] == pytest.approx(expected, abs=1e-6)


@given(seeds)
def test_neither_depends_on_the_direction_of_the_arcs(seed):
    X, y = random_table(seed, attributes=4)
    # Without smoothing, a table's empty cell would hold a stand-in for 0 that does depend on the direction.
    table = X.assign(label=y)
    every_row = pd.MultiIndex.from_product([table[name].unique() for name in table], names=table.columns)
    X = pd.concat([table, every_row.to_frame(index=False)], ignore_index=True)
    y = X.pop("label")
    chain = list(zip(X.columns[:-1], X.columns[1:], strict=True))
    one, other = (
        BANClassifier(required_arcs=arcs, smoothing=0, calibrate=False).fit(X, y)
        for arcs in (chain, [arc[::-1] for arc in chain])
    )
    rows = with_gaps(X[:30], 0.3, seed)
    assert_allclose(one.explain(rows, ("c1", "c0")), other.explain(rows, ("c1", "c0")), atol=1e-6)
    pairs = np.tile([1, 0], (len(rows), 1))
    assert_allclose(
        *(falls(each.model_, each.model_.evidence(each._table(rows)), pairs) for each in (one, other)), atol=1e-9
    )


def test_a_proxy_gets_no_credit_for_its_children_until_they_are_gaps():
    rng = np.random.default_rng(0)
    city = rng.random(30_000) < 0.4
    X = pd.DataFrame({"city": city} | {name: rng.random(len(city)) < 0.1 + 0.8 * city for name in "abc"})
    y = rng.logistic(size=len(X)) < X[list("abc")].sum(axis=1) - 2
    clf = TunedBANClassifier(subtypes=1, required_arcs=[("city", name) for name in "abc"]).fit(X, y)
    rows = pd.DataFrame([[True] * 4, [True, None, None, None]], columns=X.columns)
    terms = clf.explain(rows, classes=(True, False))
    assert abs(terms.city[0]) < 0.15 < terms.a[0] and terms.city[1] > 1
    assert clf.reasons(rows, k=1, positive=True).reason_1.str.startswith("city").tolist() == [False, True]


@given(seeds)
def test_in_a_complete_row_a_fall_is_from_the_mean_over_the_other_values(seed):
    clf, X = random_model(seed)
    model = clf.model_
    found = falls(model, model.evidence(clf._table(X[:4])), np.tile([1, 0], (4, 1)))
    for i, (name, shares) in enumerate(zip(X, typical_shares(model), strict=True)):
        others = [log_odds(clf.predict_proba(X[:4].assign(**{name: level}))) for level in model.levels(i)]
        assert_allclose(found[:, i], log_odds(clf.predict_proba(X[:4])) - shares @ others, atol=1e-9)


@given(seeds, kinds, st.sampled_from([1, 3]))
def test_falls_with_gaps_and_subtypes_equal_brute_force(seed, kind, most_parents):
    clf, X = random_model(seed, kind, most_parents)
    model, network = clf.model_, clf.model_.network
    found = falls(model, model.evidence(clf._table(X)), np.tile([1, 0], (len(X), 1)))
    i = seed % X.shape[1]

    def typical(factor):
        if i not in factor.variables:
            return factor
        mean = np.average(factor.logs, factor.axis(i), typical_shares(model)[i], keepdims=True)
        return Factor(factor.variables, mean + 0 * factor.logs)

    changed = replace(network, tables=[*map(typical, network.tables)], tilts=[*map(typical, network.tilts)])
    pair = (with_network(clf, each, calibration=type(model.calibration)()) for each in (network, changed))
    actual, without = (log_odds(brute_force_posterior(each, X)) for each in pair)
    divisors = model.calibration.divisors(model.evidence(clf._table(X)))
    assert_allclose(found[:, i], X.iloc[:, i].notna() * (actual - without) / divisors, atol=1e-9)


def test_reasons_support_the_prediction_unless_a_class_is_named(german):
    X, y = german
    clf = BANClassifier(costs=[[0, 5], [1, 0]]).fit(X, y)
    rows = X[100:200]
    reasons = clf.reasons(rows)
    assert reasons.index.equals(rows.index) and list(reasons) == ["reason_1", "reason_2", "reason_3"]
    assert reasons.stack().dropna().str.contains(r" \(\+\d").all()
    for label in clf.classes_:
        chosen = clf.predict(rows) == label
        pd.testing.assert_frame_equal(reasons[chosen], clf.reasons(rows, positive=label)[chosen])
    assert clf.reasons(rows.iloc[:1].mask(np.ones((1, X.shape[1]), bool))).isna().all(axis=None)
    with pytest.raises(BanlearnError, match="number of reasons"):
        clf.reasons(rows, k=0)
    with pytest.raises(BanlearnError, match="'whig', which is not a class"):
        clf.explain(rows, classes=("whig", "bad"))


def test_points_are_the_log_odds_on_the_scorecards_scale(german):
    X, y = german
    clf = BANClassifier(penalty=np.inf, calibrate=False).fit(X, y)
    rows = with_gaps(X[:50], 0.2)
    bad, good = clf.predict_proba(rows).T
    assert_allclose(clf.points(rows, points=500, odds=10, pdo=30), 500 + 30 * np.log2(good / bad / 10))
    lines = clf.scorecard().query("attribute == 'housing'").set_index("level")
    X = X[:20]
    change = clf.points(X.assign(housing=None)) - clf.points(X)
    assert_allclose(change, (lines.gap_points - lines.points)[X.housing])
    with pytest.raises(BanlearnError, match="two classes"):
        BANClassifier().fit(*load_data("car")).points(load_data("car")[0])


def test_two_near_copies_of_noise_do_not_outweigh_a_real_effect():
    rng = np.random.default_rng(0)
    owned = rng.integers(10, size=6000)
    rented = np.clip(9 - owned + (rng.random(6000) < 0.005), 0, 9)
    X = pd.DataFrame({"owned": owned, "rented": rented, "car": rng.random(6000) < 0.5})
    clf = BANClassifier().fit(X, rng.logistic(size=6000) < 0.8 * X.car.to_numpy() - 3)
    assert clf.feature_importances_.argmax() == 2
    assert clf.explain(X)[list(X)].abs().mean().idxmax() == "car"
