"""Several parents, the user's own structure, tiers, allowed arcs and class weights, from the estimators."""

from itertools import product
from math import log

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.utils.class_weight import compute_sample_weight

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier, load, score_structure
from tests.learning.tables import chain, drawn
from tests.support import assert_same_model, loans, with_gaps

COLLIDER = [("a", "c"), ("b", "c"), ("c", "d")]
both = pytest.mark.parametrize("clf", [BANClassifier(), TunedBANClassifier(subtypes=1)], ids=["ban", "tuned"])


def collider(rows=3000):
    rng = np.random.default_rng(0)
    y = drawn(rng, np.zeros(rows))
    a, b = drawn(rng, y - 0.5), drawn(rng, 0.5 - y)
    c = drawn(rng, 3 * a + 3 * b - 3 + y)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": drawn(rng, 2 * c - 1 - y)}), y


def mdl_by_rows(X, y, arcs):
    table = X.assign(y=y, one=1)
    total = 0
    for name in [*X, "y"]:
        given = ["one"] if name == "y" else ["y", *(parent for parent, child in arcs if child == name)]
        chances = table.groupby([*given, name]).one.transform("size") / table.groupby(given).one.transform("size")
        total += log(len(y)) / 2 * table[given].nunique().prod() * (table[name].nunique() - 1) - np.log(chances).sum()
    return total


def test_two_parents_are_found_and_measured():
    X, y = collider()
    structure = BANClassifier(max_parents=2).fit(X, y).structure_
    assert sorted(structure.arcs) == COLLIDER and structure.optimal
    assert structure.mdl == pytest.approx(mdl_by_rows(X, y, COLLIDER))
    assert structure.mdl == pytest.approx(structure.cost)
    for arc, score in zip(structure.arcs, structure.arc_scores, strict=True):
        others = [each for each in COLLIDER if each != arc]
        assert score.gain == pytest.approx(mdl_by_rows(X, y, others) - structure.mdl)
        assert score_structure(X, y, others) == pytest.approx(mdl_by_rows(X, y, others))
    by_context = [len(part) * mutual_info_score(part.a, part.c) for _, part in X.groupby([y, X.b])]
    assert structure.arc_scores[structure.arcs.index(("a", "c"))].information == pytest.approx(sum(by_context) / len(y))


def test_a_given_structure_is_fitted_as_it_is():
    X, y = collider()
    arcs = [("d", "a"), ("b", "a"), ("c", "a")]
    clf = BANClassifier(structure=arcs, smoothing=0).fit(X, y)
    assert set(clf.structure_.arcs) == set(arcs) and not clf.structure_.optimal
    shares = pd.crosstab([y, X.b, X.c, X.d], X.a, normalize="index")
    np.testing.assert_allclose(clf.probability_table("a"), shares, atol=1e-12)
    assert BANClassifier(structure=[]).fit(X, y).structure_.arcs == []


@pytest.mark.parametrize("criterion", ["mdl", "bdeu", "mit"])
def test_with_gaps_and_weights_the_cost_is_that_of_score_structure_from_any_source(criterion):
    dd = pytest.importorskip("dask.dataframe")
    X, y = collider()
    X = with_gaps(X, 0.1)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    clf = BANClassifier(criterion, max_parents=3).fit(X, y, weights)
    assert clf.structure_.dag.most_parents > 1
    assert clf.structure_.cost == pytest.approx(
        score_structure(X, y, clf.structure_.arcs, criterion, sample_weight=weights)
    )
    frame = dd.from_pandas(X.assign(y=y, weight=weights), npartitions=3)
    assert_same_model(clone(clf).fit(frame[list(X)], frame.y, frame.weight), clf, X, atol=1e-8)


@both
def test_tiers_and_allowed_arcs_bind(clf):
    X, y = chain(2000)
    backward = clone(clf).set_params(tiers=[["x3"], ["x2", 1], ["x0"]]).fit(X, y).structure_.arcs
    assert ("x3", "x2") in backward and not {("x2", "x3"), ("x0", "x1")} & set(backward)
    allowed = [("x2", "x1")]
    assert clone(clf).set_params(allowed_arcs=allowed).fit(X, y).structure_.arcs == allowed


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"structure": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: .*'a' -> 'b'"),
        ({"structure": [("a", "e")]}, "`structure=` names 'e'"),
        ({"structure": [("a", "b")], "required_arcs": [("c", "d")]}, "'c' -> 'd' is required, but `structure=`"),
        ({"structure": [("a", "b")], "tiers": [["b"], ["a"]]}, "'a' -> 'b'.*earlier tier"),
        ({"required_arcs": COLLIDER}, "'c' two parents"),
        ({"tiers": [["a"], ["e"]]}, "`tiers=` names 'e'"),
        ({"tiers": [["a"], ["y"]]}, "`tiers=` names 'y', but the class"),
        ({"tiers": [["a"], ["a", "b"]]}, "'a' in more than one tier"),
        ({"tiers": ["a", "b"]}, "list of lists"),
        ({"allowed_arcs": [("a", "e")]}, "`allowed_arcs=` names 'e'"),
        ({"max_parents": 0}, "`max_parents=` must be"),
        ({"max_parents": "two"}, "`max_parents=` must be"),
        ({"class_weight": "auto"}, '`class_weight=` must be "balanced"'),
        ({"class_weight": {2: 5}}, "`class_weight=` names '2'"),
        ({"class_weight": {1: -5}}, "must not be negative"),
    ],
)
def test_a_wrong_option_is_named(options, named):
    with pytest.raises(BanlearnError, match=named):
        BANClassifier(**options).fit(*collider(100))


def test_arcs_that_are_too_large_to_use_are_refused_by_name():
    X = np.random.default_rng(0).integers(10, size=(200, 64))
    y = np.arange(200) % 2
    family = [(k, 8) for k in range(8)]
    with pytest.raises(BanlearnError, match=r"the table of 'x8' would have .* entries"):
        BANClassifier(structure=family).fit(X, y)
    with pytest.raises(BanlearnError, match="the table of 'x8'"):
        score_structure(X, y, family)
    grid = [(k, k + step) for k, step in product(range(64), (1, 8)) if k + step < 64 and (k + 1) % 8 + step > 1]
    with pytest.raises(BanlearnError, match=r"tie 'x\d+', .* together"):
        BANClassifier(structure=grid).fit(X, y)


@pytest.mark.parametrize(
    "options",
    [
        {"max_parents": 2, "tiers": [["a", "b"], ["c"]], "calibrate": False, "class_weight": "balanced"},
        {"structure": COLLIDER, "max_attributes": "auto", "class_weight": {0: 1, 1: 3}},
        {"allowed_arcs": COLLIDER, "max_attributes": 3},
    ],
)
def test_the_options_survive_clone_save_and_load(options, tmp_path):
    X, y = collider(500)
    clf = clone(BANClassifier(**options)).fit(X, y)
    clf.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert loaded.get_params() == clf.get_params()
    for other in (loaded, clone(loaded).fit(X, y)):
        assert_same_model(other, clf, X)


@both
def test_a_class_weight_multiplies_the_odds_and_changes_nothing_else(clf):
    X, y = loans(1000)
    plain, weighted = (clone(clf).set_params(class_weight=w).fit(X, y) for w in (None, {"bad": 50}))
    odds = [np.divide(*each.predict_proba(X).T) for each in (plain, weighted)]
    np.testing.assert_allclose(odds[1], 50 * odds[0])
    np.testing.assert_allclose(clone(clf).set_params(class_weight="balanced").fit(X, y).query({}), 0.5)


def test_balanced_class_weights_are_balanced_sample_weights():
    X, y = loans(1000)
    by_rows = BANClassifier().fit(X, y, compute_sample_weight("balanced", y))
    assert_same_model(BANClassifier(class_weight="balanced").fit(X, y), by_rows, X, atol=1e-8)
