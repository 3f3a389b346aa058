"""Each estimator parameter has an option that means the same."""

import json

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier, TunedBANClassifier, load
from banlearn.cli.app import app
from tests.support import DATA, assert_same_model, loans, run


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = loans(800)
    X = X.rename(columns={"home": "home, or not"})
    X.assign(status=y).to_csv("t.csv", index=False)
    return X, y


@pytest.mark.parametrize("command", ["fit", "evaluate"])
def test_every_parameter_has_an_option(command):
    parameters = BANClassifier().get_params() | TunedBANClassifier().get_params()
    flags = {flag for option in app.commands[command].params for flag in option.opts}
    assert [name for name in parameters if f"--{name.replace('_', '-')}" not in flags] == ["monotonic_cst"]


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        (["--no-calibrate", "--no-verbose"], {"calibrate": False}),
        (["--max-parents", 2, "--criterion", "loglik"], {"max_parents": 2, "criterion": "loglik"}),
        (["--arc", "Age->late", "--arc", "income -> late"], {"structure": [("age", "late"), ("income", "late")]}),
        (["--tier", 'income, "home, or not"', "--tier", "AGE"], {"tiers": [["income", "home, or not"], ["age"]]}),
        (["--allow", "income->age"], {"allowed_arcs": [("income", "age")]}),
        (["--max-attributes", 2], {"max_attributes": 2}),
        (["--max-attributes", "auto"], {"max_attributes": "auto"}),
        (["--class-weight", "balanced"], {"class_weight": "balanced"}),
        (["--class-weight", '{"bad": 5}'], {"class_weight": {"bad": 5}}),
    ],
    ids=str,
)
def test_an_option_fits_the_model_that_its_parameter_does(table, options, parameters):
    X, y = table
    run("fit", "t.csv", "-t", "status", "-o", "m.json", *options)
    clf = BANClassifier(**parameters).fit(X, y)
    assert_same_model(load("m.json"), clf, X)
    assert load("m.json").model_.parameters == clf.model_.parameters


def test_bootstrap_strengths_reach_the_summary_and_the_graphs(table, tmp_path):
    X, y = table
    clf = BANClassifier().fit(X, y)
    frequencies = clf.bootstrap(X, y, n=8).arc_frequencies
    run("fit", "t.csv", "-t", "status", "--export", "plain.dot")
    exports = ["--export", "g.dot", "--export", "g.pdf"]
    arcs = json.loads(run("fit", "t.csv", "-t", "status", "--bootstrap", 8, "--json", *exports).stdout)["arcs"]
    assert arcs and [arc["strength"] for arc in arcs] == [frequencies.at[arc["parent"], arc["child"]] for arc in arcs]
    shown = f"{arcs[0]['strength']:.0%}"
    assert shown in (tmp_path / "g.dot").read_text("utf-8") and shown not in (tmp_path / "plain.dot").read_text("utf-8")
    assert (tmp_path / "g.pdf").read_bytes().startswith(b"%PDF")


def test_groups_reach_the_inner_folds_of_tuning(table):
    X, y = table
    groups = np.arange(len(y)) // 8
    X.assign(status=y, branch=groups).to_csv("t.csv", index=False)
    run("fit", "t.csv", "-t", "status", "--tune", "--subtypes", 1, "--group", "branch", "-o", "m.json")
    clf = TunedBANClassifier(subtypes=1).fit(X, y, groups=groups)
    np.testing.assert_allclose(load("m.json").predict_proba(X), clf.predict_proba(X))


def test_the_simpler_models_share_the_options_that_are_not_about_structure(table):
    rows = pd.read_csv(DATA / "car.csv")[::4]
    rows.iloc[0, -1] = "lone"
    rows.to_csv("car.csv", index=False)
    options = [
        "-t",
        "class",
        "--folds",
        2,
        "--json",
        "--class-weight",
        '{"lone": 9, "acc": 9}',
        "--max-attributes",
        "auto",
    ]
    models = json.loads(run("evaluate", "car.csv", *options, "--max-parents", 2).stdout)["models"]
    assert list(models) == ["BAN", "one-parent BAN", "naive Bayes", "TAN", "majority class"]
    alone = json.loads(run("evaluate", "car.csv", *options, "--penalty", "inf").stdout)["models"]["BAN"]
    assert models["naive Bayes"] == alone


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tier age,nobody", "no column 'nobody', which --tiers names"),
        ("--arc age->late --arc late->age", "cycle"),
        ("--arc age,late", "--structure takes 'PARENT->CHILD'"),
        ("--tune --max-parents 2", "can't be used with --max-parents"),
        ("--max-attributes few", "--max-attributes must be"),
        ("--class-weight bad=5", "--class-weight takes JSON"),
        ("--subtypes 2", "--subtypes needs --tune"),
    ],
)
def test_a_wrong_option_is_named(table, options, message):
    assert message in run("fit", "t.csv", "-t", "status", *options.split(), fails=True).stderr
