"""Figures that don't flatter: groups, time, weights, and what `evaluate` notices by itself."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

from banlearn import BANClassifier, load
from tests.support import DATA, assert_same_model, load_data, loans, run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluate(rows, *options):
    rows.to_csv("t.csv", index=False)
    result = run("evaluate", "t.csv", "--json", *options)
    return json.loads(result.stdout), result.stderr


def customers(ids):
    """Ten rows for each customer, whose class is a coin toss. Their age tells who they are, and nothing else."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(len(ids)), 10))
    columns = {"customer": np.array(ids), "age": rng.normal(50, 10, len(ids)), "y": rng.random(len(ids)) < 0.4}
    return pd.DataFrame(columns).iloc[who].assign(usage=rng.normal(size=len(who)))


@pytest.mark.parametrize("ids", [[f"C{k}" for k in range(200)], list(range(1000, 1200))], ids=["text", "numbers"])
def test_an_id_that_repeats_is_named_and_group_undoes_its_luck(ids):
    flattering, notes = evaluate(customers(ids), "-t", "y", "--folds", 3)
    assert flattering["models"]["BAN"]["auc"] > 0.6 and "--group customer" in notes
    honest, notes = evaluate(customers(ids), "-t", "y", "--folds", 3, "--group", "Customer", "--drop", "customer")
    assert honest["models"]["BAN"]["auc"] == pytest.approx(0.5, abs=0.1) and "--group" not in notes
    guess = honest["models"]["majority class"]
    assert guess["standard_error"] == pytest.approx((guess["accuracy"] * (1 - guess["accuracy"]) / 199) ** 0.5)


def test_a_measurement_that_predicts_well_is_not_taken_for_an_id():
    rng = np.random.default_rng(0)
    pulse = rng.integers(50, 150, 2000)
    rows = pd.DataFrame({"pulse": pulse, "town": rng.integers(60, size=2000), "y": pulse + rng.normal(0, 8, 2000) > 99})
    assert evaluate(rows.sort_values("y"), "-t", "y", "--folds", 2)[1] == ""


def test_time_tests_on_later_rows_only():
    """The rule turns round in the new year, so that a fit to December gets January wrong."""
    rng = np.random.default_rng(0)
    month, sign = rng.integers(2, size=600), rng.integers(2, size=600)
    rows = pd.DataFrame({"day": np.array(["2023-12", "2024-01"])[month], "sign": sign})
    rows["y"] = sign ^ month ^ (rng.random(600) < 0.1)
    result, _ = evaluate(rows, "-t", "y", "--time", "day")
    later = rows[month == 1]
    assert (result["rows"], result["folds"]) == (len(later), 1)
    assert result["models"]["BAN"]["accuracy"] == pytest.approx((later.y == later.sign).mean())
    assert "later rows by 'day'" in run("evaluate", "t.csv", "-t", "y", "--time", "day").stdout


def test_time_and_group_together_test_on_later_rows_of_new_groups():
    rows = customers([f"C{k}" for k in range(200)]).sort_values("customer")
    rows["day"] = np.arange(2000) + np.random.default_rng(0).integers(400, size=2000)
    assert evaluate(rows, "-t", "y", "--time", "day")[0]["models"]["BAN"]["auc"] > 0.65
    assert evaluate(rows, "-t", "y", "--time", "day", "--group", "customer")[0]["models"]["BAN"]["auc"] < 0.6


def test_auc_and_the_paired_difference_from_naive_bayes_are_scikit_learns():
    X, y = load_data("vote", keep_default_na=False, na_values=[""])
    result = json.loads(run("evaluate", DATA / "vote.csv", "-t", "class", "--json").stdout)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert result["models"]["BAN"]["auc"] == pytest.approx(
        cross_val_score(BANClassifier(), X, y, cv=folds, scoring="roc_auc").mean()
    )
    right = [cross_val_predict(BANClassifier(penalty=penalty), X, y, cv=folds) == y for penalty in (1, np.inf)]
    gain = right[0].astype(int) - right[1]
    difference = result["minus_naive_bayes"]["BAN"]
    assert (difference["accuracy"], difference["accuracy_standard_error"]) == pytest.approx((gain.mean(), gain.sem()))


def test_a_model_that_knows_nothing_ranks_by_chance():
    rows = pd.DataFrame({"x": "same", "y": ["die"] * 32 + ["live"] * 123})
    models = evaluate(rows, "-t", "y", "--folds", 10)[0]["models"]
    assert {figures["auc"] for figures in models.values()} == {0.5}
    assert models["majority class"]["ks"] == 0


def test_weights_reach_the_fit_and_the_figures():
    X, y = loans(900)
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 4.5], len(y))
    X.assign(status=y, w=weights).to_csv("train.csv", index=False)
    run("fit", "train.csv", "-t", "status", "--weight", "w", "-o", "m.json")
    clf = BANClassifier().fit(X, y, sample_weight=weights)
    assert_same_model(load("m.json"), clf, X)

    X, y = loans(900, seed=1)
    result, _ = evaluate(X.assign(status=y, w=weights), "--model", "m.json", "--weight", "w")
    chances = clf.predict_proba(X)[:, 1]
    expected = {
        "accuracy": clf.score(X, y, sample_weight=weights),
        "log_loss": metrics.log_loss(y, chances, sample_weight=weights),
        "auc": metrics.roc_auc_score(y, chances, sample_weight=weights),
    }
    assert {name: result["models"]["BAN"][name] for name in expected} == pytest.approx(expected)
    for line in result["thresholds"]:
        flagged = chances >= line["threshold"]
        assert line["precision"] == pytest.approx(np.average(y[flagged] == "good", weights=weights[flagged]))


def test_a_table_of_frequencies_is_judged_as_the_rows_that_it_counts():
    X, y = loans(2000)
    rows = pd.DataFrame({"late": X.late > 1, "home": X.home, "status": y}).sort_values(["late", "home", "status"])
    counted = rows.groupby(list(rows)).size().rename("n").reset_index()
    spelt_out, _ = evaluate(rows, "-t", "status")
    assert evaluate(counted, "-t", "status", "--weight", "n")[0]["models"] == spelt_out["models"]


@pytest.mark.parametrize(
    ("rows", "is_noted"),
    [(slice(0, 700), True), (slice(0, 1000), True), (slice(0, 600), True), (slice(700, None), False)],
)
def test_training_rows_are_noticed_in_any_order_and_among_others(rows, is_noted):
    table = pd.read_csv(DATA / "german.csv")
    table[:700].to_csv("train.csv", index=False)
    run("fit", "train.csv", "-t", "class", "-o", "m.json")
    result, notes = evaluate(table[rows].sample(frac=1, random_state=0), "--model", "m.json")
    assert ("fitted on" in notes) == ("fitted on" in " ".join(result["cautions"])) == is_noted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group nobody", "no column 'nobody', which --group names"),
        ("--group y", "--group and --target both name 'y'"),
        ("--group word", "--group has 2 value(s)"),
        ("--time word", "--time needs dates or numbers, but 'word' holds 'a'"),
        ("--time gappy", "'gappy' has 20 gap(s)"),
        ("--time zero", "no earlier rows"),
        ("--weight word", "--weight needs numbers, but 'word' holds 'a'"),
        ("--weight gappy", "'gappy' has a gap"),
        ("--weight signed", "'signed' has -1"),
        ("--weight zero", "Every weight in 'zero' is 0"),
    ],
)
def test_a_column_that_cannot_serve_is_named(options, message):
    columns = {"word": ["a", "b"], "gappy": [1, None], "signed": [1, -1], "zero": 0, "y": [0, 1]}
    pd.concat([pd.DataFrame(columns)] * 20).to_csv("t.csv", index=False)
    assert message in run("evaluate", "t.csv", "-t", "y", *options.split(), fails=True).stderr
