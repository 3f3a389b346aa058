"""Cut points, special codes and monotonic columns."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier, load
from banlearn.learning import chunked
from tests.support import loans, parity_table, run, seeds, with_gaps

both = pytest.mark.parametrize("Model", [BANClassifier, TunedBANClassifier])
KNOWLEDGE = {"bins": {"age": [25, 35, 50], "income": 8}, "special": {"late": [96, 98]}}


@both
def test_the_levels_are_the_users_and_the_counts_are_pandas(Model):
    X, y = loans()
    clf = Model(**KNOWLEDGE).fit(X, y)
    age = clf.effect("age")
    assert age.index.tolist() == ["<=25", "(25, 35]", "(35, 50]", ">50"]
    bins = pd.cut(X.age, [0, 25, 35, 50, 200])
    np.testing.assert_allclose(age.rows, bins.value_counts(sort=False), rtol=1e-5)
    np.testing.assert_allclose(age["rate(bad)"], (y == "bad").groupby(bins, observed=True).mean(), rtol=1e-5)
    assert len(clf.effect("income")) == 8
    np.testing.assert_allclose(clf.effect("late").rows[-2:], X.late.value_counts()[[96, 98]], rtol=1e-5)
    with pytest.warns(DataWarning, match="far outside"):
        assert clf.query({"late": 97}).equals(clf.query({"late": 40}))


@both
def test_the_options_survive_clone_save_and_load(Model, tmp_path):
    X, y = loans()
    extra = {"monotonic_cst": {"late": -1}, "subtypes": 2} if Model is TunedBANClassifier else {}
    clf = clone(Model(**KNOWLEDGE, **extra)).fit(X, y)
    clf.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert loaded.get_params() == clf.get_params()
    for other in (loaded, clone(loaded).fit(X, y)):
        np.testing.assert_array_equal(other.predict_proba(X), clf.predict_proba(X))


def test_a_sorted_stream_keeps_the_users_levels(monkeypatch):
    monkeypatch.setattr(chunked, "HELD_ROWS", 100)
    X, y = loans()
    clf = BANClassifier(**KNOWLEDGE)
    for rows in np.array_split(np.argsort(X.age.to_numpy()), 6):
        clf.partial_fit(X.iloc[rows], y.iloc[rows])
    whole = BANClassifier(**KNOWLEDGE).fit(X, y)
    pd.testing.assert_series_equal(clf.effect("age").rows, whole.effect("age").rows)
    pd.testing.assert_series_equal(clf.effect("late").rows[-2:], whole.effect("late").rows[-2:])
    assert len(clf.effect("income")) == 8


def test_dates_take_cuts_and_codes_as_text_and_float32_finds_its_code():
    days = pd.Series(pd.date_range("2024-01-01", periods=60)).where(np.arange(60) % 6 > 0, pd.Timestamp("1900-01-01"))
    X = pd.DataFrame({"day": days, "dose": np.float32([99.9, 1, 2] * 20)})
    clf = BANClassifier(bins={"day": ["2024-02-01"]}, special={"day": ["1900-01-01"], "dose": 99.9}).fit(X, [0, 1] * 30)
    assert clf.effect("day").rows.to_dict() == {"<=2024-02-01": 26, ">2024-02-01": 24, "1900-01-01": 10}
    assert clf.effect("dose").rows["99.9"] == 20
    large = BANClassifier(special={0: [99_999_999]}).fit(np.float32([[99_999_999], [1], [2]] * 20), [0, 1] * 30)
    assert large.effect("x0").rows.iloc[-1] == 20


@cache
def constrained(name):
    """The data pulls against each constraint somewhere."""
    if name == "patterns":
        X, y = parity_table()
        X = X.assign(noise=X.noise + (y == "odd") * np.sign(X.noise), flag=(X.hint > 1).astype(int))
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return TunedBANClassifier(monotonic_cst={"noise": 1, "hint": 1, "flag": -1}).fit(X, y), X
    X, y = loans()
    options = {"monotonic_cst": {"late": -1, "age": 1}, "special": {"late": [96, 98]}}
    return TunedBANClassifier(subtypes=name, **options).fit(X, y), X


@settings(max_examples=30)
@given(st.sampled_from([1, 3, "patterns"]), seeds, st.floats(0, 0.9))
@pytest.mark.filterwarnings("ignore:Values far outside")
def test_a_monotonic_column_is_so_in_every_row(name, seed, share):
    clf, X = constrained(name)
    rng = np.random.default_rng(seed)
    rows = with_gaps(X.apply(lambda column: rng.choice(column, 40)), share, seed)
    for column, direction in clf.monotonic_cst.items():
        values = np.sort(rng.choice(X[column][X[column] < 96], 6) + rng.normal(size=6))
        chances = [clf.predict_proba(rows.assign(**{column: value}))[:, 1] for value in values]
        assert (direction * np.diff(chances, axis=0)).min() > -1e-12


def test_a_constraint_keeps_the_effect_that_obeys_it_and_frees_the_special_codes():
    late = constrained(1)[0].effect("late").effect
    assert late.iloc[0] > late.iloc[-3] + 1 and late["96"] > late.iloc[-3] + 1
    assert constrained("patterns")[0].model_.network.for_complete_rows.tilts


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"bins": {"agee": 4}}, "`bins=` names 'agee'"),
        ({"bins": {"age": [35, 25]}}, r"'age'.*rising order; got \[35, 25\]"),
        ({"bins": {"age": ["old"]}}, "'age'.*'old'"),
        ({"bins": {"age": 1}}, "'age'.*got 1"),
        ({"bins": {"home": 3}}, "`bins=` is for columns of numbers.*'home'"),
        ({"special": {"latee": [96]}}, "`special=` names 'latee'"),
        ({"special": {"late": ["x"]}}, "'late', `special=`"),
        ({"special": [96]}, "`special=` must be a dict"),
        ({"special": {"late": [96]}, "categorical": ["late"]}, "`special=` name 'late'"),
        ({"monotonic_cst": {"agee": 1}}, "`monotonic_cst=` names 'agee'"),
        ({"monotonic_cst": {"age": 1, 0: -1}}, "'age' twice"),
        ({"monotonic_cst": {"age": 2}}, "'age'.*got 2"),
        ({"monotonic_cst": {"home": 1}}, "'home' can't be monotonic"),
        ({"monotonic_cst": [1, 0]}, "2 entries for 4 columns"),
        ({"monotonic_cst": {"age": 1}, "required_arcs": [("age", "home")]}, "'age' is monotonic"),
    ],
)
def test_a_wrong_option_is_named(options, named):
    with pytest.raises(BanlearnError, match=named):
        TunedBANClassifier(**options).fit(*loans())


def test_a_direction_meant_for_the_other_class_gets_a_warning():
    with pytest.warns(DataWarning, match="against the direction given for 'late'"):
        TunedBANClassifier(subtypes=1, monotonic_cst={"late": 1}, special={"late": [96, 98]}).fit(*loans())


def test_monotonic_needs_two_classes():
    X, _ = loans()
    with pytest.raises(BanlearnError, match="two classes"):
        TunedBANClassifier(monotonic_cst={"age": 1}).fit(X, np.arange(len(X)) % 3)


def test_the_commands_directions_are_about_the_positive_class(tmp_path):
    X, y = loans()
    X.assign(status=y).to_csv(tmp_path / "t.csv", index=False)
    options = "--tune --subtypes 1 --positive bad --increasing Late --cuts age=25,35,50 --bins income=8"
    run("fit", tmp_path / "t.csv", "-t", "status", *options.split(), "--special", "late=96,98", "-o", tmp_path / "m")
    expected = TunedBANClassifier(subtypes=1, monotonic_cst={"late": -1}, **KNOWLEDGE)
    assert load(tmp_path / "m").get_params() == expected.get_params()
    assert "log-odds of bad" in run("show", tmp_path / "m", "--effect", "late").stdout
