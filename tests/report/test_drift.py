import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier, DataWarning, TunedBANClassifier, load, read_table
from tests.support import ROOT, run

ESTIMATORS = [BANClassifier, lambda **options: TunedBANClassifier(subtypes=1, **options)]


def accounts(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"load": rng.normal(50, 10, rows), "grade": rng.integers(1, 6, rows), "idle": rng.random(rows)})
    X["branch"] = rng.choice(["east", "west"], rows)
    return X, pd.Series(X.load / 4 + X.grade + rng.logistic(size=rows) > 20, name="late")


def textbook_psi(new, old):
    edges = np.quantile(old, np.arange(1, 10) / 10)
    new_shares, old_shares = (
        np.bincount(np.searchsorted(edges, each), minlength=10) / len(each) for each in (new, old)
    )
    return ((new_shares - old_shares) * np.log(new_shares / old_shares)).sum()


@pytest.mark.parametrize("Model", ESTIMATORS)
@pytest.mark.parametrize("heavy", [7.5, 7])
def test_weights_raise_no_false_alarm(Model, heavy):
    X, y = accounts()
    clf = Model().fit(X, y, np.where(y | (X.branch == "east"), heavy, 1))
    assert clf.drift(X).to_numpy().max() < 1e-12


@pytest.mark.parametrize("Model", ESTIMATORS)
def test_class_weights_raise_no_false_alarm(Model):
    X, y = accounts()
    assert Model(class_weight="balanced").fit(X, y).drift(X).to_numpy().max() < 1e-12


def test_whole_weights_may_also_be_the_frequencies_of_rows():
    X, y = accounts()
    copies = np.where(X.branch == "east", 9, 1)
    assert BANClassifier().fit(X, y, copies).drift(X.loc[X.index.repeat(copies)]).psi.max() < 1e-12


def test_a_shift_is_seen_in_a_column_of_one_bin_and_in_the_score(tmp_path):
    X, y = accounts()
    BANClassifier(bins={"load": 30}).fit(X, y).save(tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    new = X.assign(idle=X.idle**2, load=X.load + 4)
    psi = clf.drift(new).psi
    assert clf.probability_table("idle").shape[1] == 1
    assert psi["idle"] == pytest.approx(textbook_psi(new.idle, X.idle), rel=0.02)
    scores = [clf.predict_proba(rows)[:, 1] for rows in (new, X)]
    assert psi["(score)"] == pytest.approx(textbook_psi(*scores), rel=0.02)
    assert psi["branch"] == 0


def test_the_score_of_many_classes_shows_a_new_mix_of_them():
    X, _ = accounts()
    clf = BANClassifier().fit(X, X.grade.to_numpy() % 3)
    assert clf.drift(accounts(seed=1)[0]).psi.max() < 0.05
    assert clf.drift(X[X.grade > 2]).psi["(score)"] > 0.25


@pytest.mark.parametrize("Model", ESTIMATORS)
@pytest.mark.parametrize(("name", "code"), [("grade", 99), ("grade", 9), ("load", -999)])
def test_numbers_far_outside_the_training_range_are_counted_and_noticed(Model, name, code):
    X, y = accounts()
    clf = Model().fit(X, y)
    new = X.assign(**{name: X[name].mask(X.index < 300, code)})
    assert clf.drift(new).unseen[name] == 0.2
    with pytest.warns(DataWarning, match=f"300 in column '{name}', such as {code}"):
        clf.predict(new)
    clf.predict(X.assign(grade=6, load=X.load.max() + 10))


def test_special_codes_and_markers_are_neither_far_out_nor_part_of_the_range(tmp_path):
    X, y = accounts()
    X.loc[:49, "load"], X.loc[50:99, "load"] = 9999, -999
    X.assign(late=y).to_csv(tmp_path / "t.csv", index=False)
    table = read_table(tmp_path / "t.csv", na=["-999"])
    clf = BANClassifier(special={"load": [9999]}).fit(table, table.pop("late"))
    clf.predict(X)
    assert clf.drift(X).loc["load"].tolist() == pytest.approx([0, 1 / 30, 1 / 30, 0])
    assert clf.drift(X.assign(load=500)).unseen["load"] == 1


def test_a_column_that_has_become_empty_is_noticed(tmp_path):
    X, y = accounts()
    clf = BANClassifier().fit(X, y)
    empty = X.assign(load=np.nan)
    with pytest.warns(DataWarning, match="1,500 rows are empty in 'load'"):
        clf.predict(empty)
    clf.predict(empty[:5])
    clf.save(tmp_path / "m.json")
    empty.to_csv(tmp_path / "t.csv", index=False)
    assert "empty in 'load'" in run("predict", tmp_path / "m.json", tmp_path / "t.csv").stderr


def test_each_bin_has_a_training_value_as_its_typical_one():
    X, y = accounts(1501)
    model = BANClassifier(bins={"load": [40, 60, 1000]}).fit(X, y).model_
    *typical, beyond = model.baseline.columns[0].typical
    assert typical == X.load.groupby(pd.cut(X.load, [0, 40, 60, 1000]), observed=True).quantile(0.5, "lower").tolist()
    assert beyond > 1000


def test_a_model_of_format_2_still_gives_drift():
    fixtures = ROOT / "tests" / "fixtures"
    clf = load(fixtures / "tuned-v2.json")
    assert clf.drift(read_table(fixtures / "orders.csv", like=clf)).psi.max() < 1e-9
