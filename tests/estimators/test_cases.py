"""Inputs that break tools of this kind."""

import warnings
from datetime import date
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier, load
from tests.support import random_table

both = pytest.mark.parametrize("Model", [BANClassifier, TunedBANClassifier])


def column(values, **options):
    return pd.DataFrame({"x": pd.Series(values, **options)})


def states(clf, name="x"):
    return list(clf.probability_table(name).columns)


@both
def test_an_unseen_value_is_a_gap_with_one_warning(Model):
    clf = Model().fit(column(["red", "blue"] * 10), ["a", "b"] * 10)
    with pytest.warns(DataWarning, match="'green' in column 'x'") as caught:
        found = clf.predict_proba(column(["green", "green", None]))
    assert len(caught) == 1
    np.testing.assert_array_equal(found[0], found[2])


def test_unused_levels_change_nothing():
    X, y = random_table(4, attributes=3)
    declared = X.astype(pd.CategoricalDtype(["v9", "v3", "v2", "v1", "v0"]))
    plain, clf = BANClassifier().fit(X, y), BANClassifier().fit(declared, y)
    assert repr(plain.structure_) == repr(clf.structure_)
    declared.iloc[0, 0] = "v9"
    with pytest.warns(DataWarning):
        assert np.isfinite(clf.predict_log_proba(declared)).all()


@pytest.mark.parametrize("smoothing", ["hierarchical", 1, 0])
def test_conflicting_evidence_is_even(smoothing):
    clf = BANClassifier(smoothing=smoothing).fit([["a", "x"], ["b", "y"]], ["P", "Q"])
    np.testing.assert_allclose(clf.predict_proba([["a", "y"]]), [[0.5, 0.5]])


@both
def test_a_row_of_gaps_gives_the_prior(Model, german):
    X, y = german
    clf = Model().fit(X, y)
    empty = pd.DataFrame([[None] * 20], columns=X.columns)
    np.testing.assert_allclose(clf.predict_proba(empty), clf.probability_table("class"))
    np.testing.assert_allclose(clf.predict_proba(empty), [[0.3, 0.7]], atol=0.002)


def test_every_kind_of_gap_is_one_and_no_text_is():
    X = column([None, np.nan, np.float32("nan"), pd.NA, pd.NaT, "NA", "None"], dtype=object)
    assert states(BANClassifier().fit(X, [0] * 7)) == ["NA", "None"]
    assert states(BANClassifier(missing="level").fit(X, [0] * 7)) == ["NA", "None", "(missing)"]


def test_a_level_for_gaps_can_predict_and_clashes_with_no_value():
    clf = BANClassifier(missing="level").fit(column(["(missing)", None] * 5), [0, 1] * 5)
    assert len(set(states(clf))) == 2
    assert clf.predict(column([None, "(missing)"])).tolist() == [1, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("fitted", "asked"), list(product([[2, 3], [2.0, 3.0], ["2", "3"], ["2.0", "3"]], repeat=2)))
def test_a_number_is_one_level_however_it_is_written(fitted, asked):
    assert BANClassifier().fit(column(fitted * 3), ["a", "b"] * 3).predict(column(asked)).tolist() == ["a", "b"]


@pytest.mark.filterwarnings("error")
def test_float32_levels_and_mixed_spellings():
    clf = BANClassifier().fit(column([0.1, 0.7] * 3, dtype="float32"), [0, 1] * 3)
    assert clf.predict(column([0.1, 0.7])).tolist() == [0, 1]
    assert states(BANClassifier().fit(column([2, "2", "x", 2.0]), [0, 0, 1, 0])) == [2, "x"]


@both
def test_two_thousand_attributes(Model):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100)
    X = (rng.random((100, 2000)) < 0.2 + 0.6 * y[:, None]).astype(float)
    clf = Model().fit(X, y)
    X[rng.random(X.shape) < 0.3] = np.nan
    assert np.isfinite(clf.predict_log_proba(X)).all()
    np.testing.assert_allclose(clf.predict_proba(X).sum(1), 1)
    assert clf.score(X, y) == 1
    with pytest.raises(BanlearnError, match="stop at 1,000"):
        clf.arc_probabilities()


@pytest.mark.parametrize("criterion", ["mdl", "loglik"])
def test_copies_of_the_class_and_a_constant_column(criterion):
    X, y = random_table(1, attributes=4, rows=500)
    for k in range(3):
        X[f"copy{k}"] = y.mask(np.random.default_rng(k).random(500) < 0.1, "c0")
    arcs = BANClassifier(criterion).fit(X, y).structure_.arcs
    X.insert(0, "constant", "k")
    structure = BANClassifier(criterion).fit(X, y).structure_
    assert structure.arcs == arcs
    assert set(structure.to_networkx()["label"]) == set(X.columns)
    assert structure.to_networkx().in_degree("label") == 0


def test_independent_attributes_get_no_arc_but_tan_spans_them():
    rows = np.array(list(product([0, 1], repeat=3)) * 10)
    assert BANClassifier().fit(rows[:, :2], rows[:, 2]).structure_.arcs == []
    assert BANClassifier("loglik").fit(rows[:, :2], rows[:, 2]).structure_.arcs == [("x0", "x1")]


@pytest.mark.parametrize("rows", [50, 1_000_000])
def test_an_identifier_is_left_out(rows):
    y = np.arange(rows) % 2
    X = pd.DataFrame({"name": [f"n{k}" for k in range(rows)], "a": y, "b": y})
    with pytest.warns(DataWarning, match="identifiers.*'name'"):
        clf = BANClassifier("loglik").fit(X, y)
    assert list(clf.structure_.to_networkx()) == ["class", "a", "b"]
    assert "left out" in clf.summary()
    assert clf.score(X, y) == 1


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("sample", range(60)), ("case", range(1000, 1600, 10)), ("user_id", np.arange(60) ** 3)],
)
def test_a_row_number_is_left_out_but_a_measurement_that_never_repeats_is_not(name, numbers):
    X, y = pd.DataFrame({name: numbers, "paid": np.arange(60) ** 2}), np.arange(60) > 29
    part = np.random.default_rng(0).permutation(60)[:40]
    with pytest.warns(DataWarning, match=f"every row: '{name}'. "):
        assert list(BANClassifier().fit(X.iloc[part], y[part]).structure_.to_networkx()) == ["class", "paid"]
    assert len(states(BANClassifier(numeric=[name]).fit(X, y), name)) == 2


def test_information_is_not_flattered_by_gaps_or_many_levels():
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.3
    X = pd.DataFrame({"weak": y ^ (rng.random(1000) < 0.35), "noise": pd.Categorical(rng.integers(250, size=1000))})
    X["sparse"] = pd.Series(y).where(X.index < 20)
    weak, noise, sparse = BANClassifier().fit(X, y).structure_.class_information
    assert weak == pytest.approx(mutual_info_score(X.weak, y), abs=0.002)
    assert noise < 0.005 and 0 < sparse < 0.02 * np.log(2)


def test_a_category_of_many_whole_numbers_is_not_taken_for_unread_text():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(states(BANClassifier().fit(column([*range(1, 51)] * 4, dtype="category"), [0, 0, 1, 1] * 50))) == 50


def test_many_levels_are_pooled():
    codes = np.r_[np.repeat(np.arange(5000), 4), np.repeat(np.arange(4000, 4255), 3)]
    with pytest.warns(DataWarning, match="255 commonest values of 'x'"):
        clf = BANClassifier().fit(column([f"k{code}" for code in codes]), codes % 2)
    assert states(clf) == [*(f"k{code}" for code in range(4000, 4255)), "(other)"]
    assert clf.predict(column(["k4000", "k4001"])).tolist() == [0, 1]


@both
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (pd.DataFrame({"empty": [None] * 4, "nan": np.nan, "a": [1, 1, 2, 2]}), [0, 0, 1, 1]),
        (column(np.arange(30) / 7), ["only"] * 30),
        (column(["a", "b"] * 4), [0, 1] * 4),
        (pd.DataFrame({"a": ["u"], "b": [1.5]}), ["z"]),
        (column([f"n{k}" for k in range(30)]), ["only"] * 30),
    ],
)
@pytest.mark.filterwarnings("ignore:Left out as identifiers")
def test_degenerate_tables_fit_predict_and_save(Model, X, y, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        clf = Model().fit(X, y)
    clf.save(tmp_path / "m.json")
    for suffix in ("bif", "svg", "graphml"):
        clf.export(tmp_path / f"m.{suffix}")
    assert clf.predict(X).tolist() == load(tmp_path / "m.json").predict(X).tolist() == y
    assert clf.predict(X[:0]).shape == (0,)
    assert clf.arc_probabilities().notna().all(axis=None)


@both
@pytest.mark.parametrize(
    ("X", "y", "weights", "cause"),
    [
        (column([]), [], None, "no rows"),
        (column([1, 2]), ["a", None], None, "missing label.*position 1"),
        (column([1, 2]), [0.5, 1.7], None, "continuous"),
        (column([1, 2]), [0, 1, 1], None, "X has 2 rows and y has 3"),
        (column([1, 2]), [0, 1], [1, -1], "negative; position 1"),
        (column([1, 2]), [0, 1], [0, 0], "zero"),
        (column([1, 2]), [0, "a"], None, "mixes"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], None, "named 'a'"),
        ([[1, 2], [3]], [0, 1], None, "equal length"),
        (np.zeros((2, 20_001)), [0, 1], None, "limit is 20,000"),
        (np.zeros((2001, 1)), np.arange(2001), None, "limit is 2,000"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_old_model(Model, X, y, weights, cause):
    good, labels = random_table(0)
    clf = Model().fit(good, labels)
    before = clf.predict_proba(good)
    with pytest.raises(BanlearnError, match=cause):
        clf.fit(X, y, sample_weight=weights)
    np.testing.assert_array_equal(clf.predict_proba(good), before)


@pytest.mark.parametrize(
    "option",
    [
        *({name: "nonsense"} for name in ("criterion", "search", "smoothing", "missing", "bins", "n_jobs", "costs")),
        *({name: -1} for name in ("penalty", "smoothing", "bins", "max_levels", "mit_level", "random_state")),
        *({name: ["nobody"]} for name in ("categorical", "numeric", "required_arcs", "class_prior")),
        {"categorical": 1.5},
        {"forbidden_arcs": 3},
        {"penalty": np.nan},
        {"equivalent_sample_size": 0},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(BanlearnError, match=f"`{next(iter(option))}=`"):
        BANClassifier(**option).fit(*random_table(0))


@pytest.mark.parametrize("seed", range(3))
def test_cut_points(seed):
    def bins(values, labels, times):
        order = np.random.default_rng(seed).permutation(len(values) * times)
        return states(
            BANClassifier(numeric=["x"]).fit(column(np.repeat(values, times)[order]), np.repeat(labels, times)[order])
        )

    assert bins([3, 4], ["A", "B"], 10) == ["<=3.5", ">3.5"]
    assert bins([1, 5, 9], ["A", "B", "C"], 20) == ["<=3", "(3, 7]", ">7"]


def test_a_number_that_says_nothing_gets_one_bin():
    clf = BANClassifier().fit(column(np.repeat(np.arange(50.0), 2)), [0, 1] * 50)
    assert states(clf) == ["(any)"]
    assert "one bin" in clf.summary()


@both
def test_extremes_fall_in_the_outermost_bins(Model):
    clf = Model().fit(column([*range(38)] * 2), ([0] * 19 + [1] * 19) * 2)
    with pytest.warns(DataWarning, match="far outside the training range"):
        extremes = clf.predict_proba(column([-np.inf, -1e9, 1e9, np.inf]))
    np.testing.assert_array_equal(extremes, clf.predict_proba(column([0, 0, 37, 37])))
    with pytest.raises(BanlearnError, match="'x' should hold numbers, but it holds 'many'"):
        clf.predict(column(["3", "many"]))


def test_dates_are_cut_whatever_their_unit_or_zone():
    days = pd.date_range("2024-01-01", periods=40)
    clf = BANClassifier().fit(column(days), [0] * 20 + [1] * 20)
    assert states(clf) == ["<=2024-01-20", ">2024-01-20"]
    for asked in (days.as_unit("s"), days.tz_localize("UTC").tz_convert("Asia/Tokyo"), days.date, days.astype(str)):
        assert clf.predict(column(asked)).tolist() == [0] * 20 + [1] * 20
    with pytest.warns(DataWarning, match="far outside the training range"):
        gap, ancient = clf.predict_proba(column([pd.NaT, date(1, 1, 1)], dtype=object))[:, 0]
    # Smoothing keeps the first bin's 20 rows from giving certainty, about as Laplace's rule of succession does.
    assert [gap, ancient] == pytest.approx([0.5, 21 / 22], abs=0.02)
    with pytest.raises(BanlearnError, match="should hold dates"):
        clf.predict(column([45_000]))


@both
@pytest.mark.parametrize(
    ("required", "cause"),
    [
        ([("a0", "a1"), ("a1", "a2"), ("a2", "a0")], "cycle: 'a0' -> 'a1' -> 'a2' -> 'a0'"),
        ([("a0", "a0")], "cycle: 'a0' -> 'a0'"),
        ([("a0", "a2"), ("a1", "a2")], "'a2' two parents, 'a0' and 'a1'"),
        ([("a0", "typo")], "'typo', which is not a column"),
        ([("a1", "a0")], "'a1' -> 'a0' is both required and forbidden"),
    ],
)
def test_impossible_arcs_are_named(Model, required, cause):
    with pytest.raises(BanlearnError, match=cause):
        Model(required_arcs=required, forbidden_arcs=[("a1", "a0")]).fit(*random_table(0, attributes=3))


@both
@pytest.mark.parametrize("arc", [("a0", "a1"), ("a1", "a0")])
def test_a_required_arc_keeps_its_direction(Model, arc):
    X, y = random_table(0, attributes=2)
    clf = Model(required_arcs=[arc]).fit(X, y)
    assert clf.structure_.arcs == [arc]
    assert clf.arc_probabilities().loc[arc] == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:Kept the")
def test_a_huge_category_is_no_identifier_and_case_is_forgiven_when_pooled():
    codes = np.random.default_rng(0).permutation(120_000) // 2
    clf = BANClassifier(max_levels=2).fit(column([f"k{code:05}" for code in codes]), codes == 1)
    assert states(clf) == ["k00000", "k00001", "(other)"]
    np.testing.assert_array_equal(*clf.predict_proba(column(["k00001", "K00001"])))


def test_numbers_left_as_text_get_a_warning():
    with pytest.warns(DataWarning, match="looks like numbers"):
        BANClassifier().fit(column([f"${k}.50" for k in range(40)] * 2), [0, 1] * 40)
