import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier, load
from tests.support import DATA, assert_same_model, mixed_table, seeds

estimators = st.sampled_from([BANClassifier(), BANClassifier("k2", bins=3, missing="level"), TunedBANClassifier()])


@given(seeds, estimators)
def test_integer_weights_equal_repeated_rows(seed, clf):
    X, y = mixed_table(seed)
    weights = np.random.default_rng(seed).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    assert_same_model(clone(clf).fit(X, y, weights), clone(clf).fit(X.iloc[rows], y.iloc[rows]), X.iloc[rows])


def test_weights_that_sum_to_one_are_scaled_up(german):
    X, y = german
    assert_same_model(BANClassifier().fit(X, y), BANClassifier().fit(X, y, np.full(1000, 0.001)), X)


def test_hash_seed_and_threads_change_nothing():
    script = f"""if True:
        import sys, banlearn
        X = banlearn.read_table({str(DATA / "german.csv")!r}); y = X.pop("class")
        for Model in banlearn.BANClassifier, banlearn.TunedBANClassifier:
            clf = Model(n_jobs=int(sys.argv[1])).fit(X, y)
            print(clf.summary(), clf.predict_proba(X).tolist())
    """
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script, n], env=os.environ | {"PYTHONHASHSEED": n, "OPENBLAS_NUM_THREADS": n}
        )
        for n in "12"
    }
    assert len(outputs) == 1


def polars_frame(X):
    return pytest.importorskip("polars").DataFrame(
        X.astype(object).where(X.notna(), None).to_dict("list"), strict=False
    )


CONTAINERS = {
    "object": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda X: X.astype(dict.fromkeys(["purpose", "job", "flag"], "category")),
    "sparse columns": lambda X: X.astype({"age": pd.SparseDtype(float)}),
    "polars": polars_frame,
    "pyarrow": lambda X: pytest.importorskip("pyarrow").table(X),
    "array": lambda X: X.to_numpy(object),
    "lists": lambda X: X.to_numpy(object).tolist(),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_model(container, german):
    X, y = german
    X = X.assign(flag=X.age > 30, day=pd.Timestamp("2020-01-01") + pd.to_timedelta(X.duration, "D"))
    X = X.astype({"flag": object}).mask(np.random.default_rng(0).random(X.shape) < 0.05)
    expected, other = BANClassifier().fit(X, y), CONTAINERS[container](X)
    clf = BANClassifier().fit(other, y)
    assert clf.structure_.mdl == pytest.approx(expected.structure_.mdl)
    np.testing.assert_allclose(clf.predict_proba(other), expected.predict_proba(X))


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (np.array([3, 7], np.int16), "i"),
        (np.array([3.0, 7.0]), "f"),
        (np.array(["3", "7"]), "U"),
        (np.array([b"3", b"7"]), "S"),
        ([True, False], "b"),
        (["a", "b"], "O"),
        (pd.Series([3, 7], dtype="Int64"), "i"),
        (pd.Series([True, False], dtype="boolean"), "b"),
        (pd.Series([7, 3], dtype="category"), "i"),
        (pd.Series(["b", "a"], dtype="string"), "O"),
        (pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"])), "M"),
    ],
)
def test_labels_come_back_in_their_type_also_after_loading(y, kind, tmp_path):
    X = np.array([[10], [20]])
    clf = BANClassifier().fit(X, y)
    clf.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert list(clf.predict(X)) == list(loaded.predict(X)) == list(y)
    assert clf.predict(X).dtype.kind == loaded.predict(X).dtype.kind == kind
    np.testing.assert_array_equal(clf.predict_proba(X), loaded.predict_proba(X))


def test_names(german):
    X, y = german
    assert list(BANClassifier().fit(X.to_numpy()[:, :2], list(y)).structure_.to_networkx()) == ["class", "x0", "x1"]
    assert next(iter(BANClassifier().fit(X, y.rename("risk").to_frame()).structure_.to_networkx())) == "risk"
    with pytest.warns(DataWarning, match="drop it from X"):
        assert "class_" in BANClassifier().fit(X.assign(**{"class": y}), y).structure_.to_networkx()
    numbered = X.set_axis(range(20), axis=1)
    with pytest.raises(BanlearnError, match="another order"):
        BANClassifier().fit(numbered, y).predict(numbered.iloc[:, ::-1])


def test_kinds_can_be_declared(german):
    X, y = german
    clf = BANClassifier(categorical=["duration"], numeric="existing_credits", bins=2).fit(X, y)
    assert clf.probability_table("duration").shape[1] == X.duration.nunique()
    assert list(clf.probability_table("existing_credits").columns) == ["<=1.5", ">1.5"]


@pytest.mark.parametrize("Model", [BANClassifier, TunedBANClassifier])
def test_a_prior_moves_the_odds_and_costs_move_only_the_decision(Model, german):
    X, y = german
    usual = Model().fit(X, y)
    p = usual.predict_proba(X)
    moved = p / usual.probability_table("class").to_numpy() * [0.8, 0.2]
    for prior in ([0.8, 0.2], {"good": 0.2, "bad": 0.8}):
        np.testing.assert_allclose(Model(class_prior=prior).fit(X, y).predict_proba(X), moved / moved.sum(1)[:, None])
    for costs in ([[0, 5], [1, 0]], pd.DataFrame([[0, 1], [5, 0]], ["good", "bad"], ["good", "bad"])):
        clf = Model(costs=costs).fit(X, y)
        np.testing.assert_array_equal(clf.predict_proba(X), p)
        np.testing.assert_array_equal(clf.predict(X) == "bad", 5 * p[:, 0] > p[:, 1])


def test_each_axis_of_a_cost_frame_goes_by_its_labels(german):
    X, y = german
    expected = BANClassifier(costs=[[0, 5], [1, 0]]).fit(X, y).predict(X)
    swapped = pd.DataFrame({"good": [5, 0], "bad": [0, 1]})
    np.testing.assert_array_equal(BANClassifier(costs=swapped).fit(X, y).predict(X), expected)


@pytest.mark.parametrize(("option", "value"), [("costs", [[0, 5], [1, 0]]), ("class_prior", np.array([0.8, 0.2]))])
def test_a_list_by_class_is_refused_where_the_classes_have_another_declared_order(option, value, german):
    X, y = german
    with pytest.raises(BanlearnError, match=f"`{option}=` is a list.*'good', 'bad'.*'bad', 'good'"):
        BANClassifier(**{option: value}).fit(X, pd.Categorical(y, ["good", "bad"], ordered=True))
    in_order = pd.Categorical(y, ["bad", "fair", "good"], ordered=True)
    assert_same_model(BANClassifier(**{option: value}).fit(X, in_order), BANClassifier(**{option: value}).fit(X, y), X)


@pytest.mark.parametrize("option", [{"special": {"job": [1]}}, {"bins": {"job": 3}}, {"numeric": ["job"]}])
def test_an_option_for_numbers_is_refused_by_name_on_a_text_column(option, german):
    with pytest.raises(BanlearnError, match=f"`{next(iter(option))}=` is for columns of numbers.*'job' holds text"):
        BANClassifier(**option).fit(*german)
