"""Values that training saw seldom or never."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from banlearn import BANClassifier, DataWarning, TunedBANClassifier, load

pytestmark = pytest.mark.filterwarnings("ignore:.*the class away")  # These small tables have exact patterns.
both = pytest.mark.parametrize("Model", [BANClassifier, TunedBANClassifier])


def risks(clf, **columns):
    return clf.predict_proba(pd.DataFrame(columns))[:, 1]


@both
def test_an_unseen_number_takes_the_nearest_level_unless_the_column_is_categorical(Model, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"late": rng.choice([0, 1, 2, 8], 2000)})
    y = rng.random(2000) < 0.1 + X.late.to_numpy() / 10
    Model().fit(X, y).save(tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    with pytest.warns(DataWarning, match="far outside.*such as inf"):
        found = risks(clf, late=[9, np.inf, -3, 1.4, 5, "6"])
    np.testing.assert_array_equal(found, risks(clf, late=[8, 8, 0, 1, 2, 8]))
    with pytest.warns(DataWarning, match="9 in column 'late'"):
        unseen, gap = risks(Model(categorical=["late"]).fit(X, y), late=[9, None])
    assert unseen == gap


@both
@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("label", [False, True])
def test_a_few_rows_buy_no_certainty_even_under_an_arc(Model, rows, label):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice(["basic", "plus"], 20_000), "shop": rng.choice(["n", "s"], 20_000)})
    y = rng.random(20_000) < np.where(X.plan == "plus", 0.3, 0.1)
    X.loc[X.index[(y == label) & (X.shop == "n")][:rows], "plan"] = "trial"
    for arcs in ([], [("shop", "plan")], [("plan", "shop")]):
        found = risks(Model(required_arcs=arcs).fit(X, y), plan=["trial"] * 2, shop=["n", "s"])
        assert found.min() > 0.01 and found.max() < (0.7 if rows == 1 else 0.95)


@both
def test_a_rare_count_is_like_its_neighbours(Model):
    rng = np.random.default_rng(0)
    late = np.repeat([0, 1, 2, 3, 4], [10_000, 500, 100, 40, 1])
    y = (rng.random(len(late)) < np.where(late, 0.6, 0.02)) & (late < 4)
    assert risks(Model().fit(pd.DataFrame({"late": late}), y), late=[4]) > 0.2


@both
def test_an_unseen_value_is_summed_out_where_gaps_are_a_level(Model):
    clf = Model(missing="level").fit(pd.DataFrame({"shop": ["north", None] * 50}), [0, 1] * 50)
    with pytest.warns(DataWarning, match="'west'"):
        unseen, gap = risks(clf, shop=["west", None])
    assert unseen == pytest.approx(0.5, abs=0.01) and gap > 0.9


@pytest.mark.parametrize("n_classes", [2, 4])
def test_tuning_groups_many_categories_by_what_they_say(n_classes, tmp_path):
    rng = np.random.default_rng(0)
    store = rng.integers(1000, size=24_000)
    y = np.where(
        rng.random(24_000) < 0.85, rng.integers(n_classes, size=1000)[store], rng.integers(n_classes, size=24_000)
    )
    X = pd.DataFrame({"store": [f"s{k}" for k in store]})
    TunedBANClassifier().fit(X[:20_000], y[:20_000]).save(tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    assert clf.score(X[20_000:], y[20_000:]) > 0.86
    assert clf.probability_table("store").shape[1] <= 33
    assert "1,000 categories in" in clf.summary()


@pytest.mark.parametrize("copies", [1, 2])
def test_grouping_leaks_no_labels(copies):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": [f"s{k}" for k in rng.integers(1500, size=6000)], "other": rng.normal(size=6000)})
    y = rng.integers(2, size=6000)
    clf = TunedBANClassifier().fit(X[:4000], y[:4000], np.full(4000, copies))
    assert log_loss(y[4000:], clf.predict_proba(X[4000:])) < 0.70


@both
@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
@pytest.mark.parametrize("finite", [3, 30])
def test_infinity_can_be_cut_off_from_every_finite_number(Model, infinity, finite, tmp_path):
    X = pd.DataFrame({"ratio": [*range(finite)] * (30 // finite) + [infinity] * 30})
    Model().fit(X, [0] * 30 + [1] * 30).save(tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    assert clf.predict(pd.DataFrame({"ratio": [-1e9, 1, 1e9, infinity]})).tolist() == [0, 0, 0, 1]
    assert str(infinity) in map(str, clf.probability_table("ratio"))


@both
@pytest.mark.parametrize("dtype", ["int64", "Int64", "uint64", object])
def test_whole_numbers_too_large_for_floats_are_cut_exactly(Model, dtype, tmp_path):
    X = pd.DataFrame({"tick": pd.Series(2**60 + np.arange(60), dtype=dtype)})
    y = np.arange(60) >= 30
    Model().fit(X, y).save(tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    assert clf.score(X, y) == 1
    assert str(2**60 + 29) in " ".join(clf.probability_table("tick"))
