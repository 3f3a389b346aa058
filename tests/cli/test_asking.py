"""The commands that use the network as a network."""

import io
import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier, DataWarning, TunedBANClassifier
from banlearn.cli.commands import sample
from tests.support import loans, run, with_gaps

DAY = pd.Timestamp("2024-01-01")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    X, y = loans(1500)
    X = X.assign(
        rooms=X.late.clip(0, 3),
        job=X.home.map({"own": "cook, head", "rent": "a:1", "family": "b"}),
        day=DAY + pd.to_timedelta(X.age, "D"),
    )
    bins = {"age": [30, 50, 65], "income": [15_000, 30_000], "day": 4}
    clf = BANClassifier(bins=bins, costs=[[0, 5], [1, 0]]).fit(with_gaps(X, 0.05), y)
    clf.save(path := tmp_path_factory.mktemp("model") / "m.json")
    return clf, path


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("age=63", 63),
        ("age=>65", 70),
        ("age=(30, 50]", 40),
        ("age=>50", [55, 70]),
        ("age=<=50", [20, 40]),
        ("age > 50", [55, 70]),
        ("age>=50", [50, 55, 70]),
        ("age=35..60", [40, 55]),
        ("age=(30, 65]", [40, 55]),
        ("age=20|70", [20, 70]),
        ("age=<=30,(50, 65]", [20, 55]),
        ("age=<=30:0.1,>30:0.5", {20: 0.1, 40: 0.5, 55: 0.5, 70: 0.5}),
        ("income=20,000", 20_000),
        ("rooms=1,2", [1, 2]),
        ("rooms=>1.5", [2, 3]),
        ("home=own, Rent", ["own", "rent"]),
        ("home=own:0.2,rent:0.8", {"own": 0.2, "rent": 0.8}),
        ("home=", None),
        ("job=cook, head", "cook, head"),
        ("job=cook, head|b", ["cook, head", "b"]),
        ("job=a:1,b", ["a:1", "b"]),
        ("day=>2024-03-15", DAY + pd.Timedelta(days=79)),
        ("day=2024-01-01..2024-01-20", DAY),
    ],
)
def test_a_typed_finding_means_what_python_is_given(fitted, typed, meant):
    clf, path = fitted
    answer = json.loads(run("query", path, typed, "late=0", "--json").stdout)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        expected = clf.query({re.split(r"\W", typed)[0]: meant, "late": 0})
    assert answer["probabilities"] == pytest.approx(expected.to_dict())


def test_about_an_attribute_given_the_class(fitted):
    clf, path = fitted
    answer = json.loads(run("query", path, "Status=bad", "home=own", "--about", "AGE", "--json").stdout)
    assert answer["probabilities"] == pytest.approx(clf.query({"status": "bad", "home": "own"}, about="age").to_dict())
    assert "(30, 50]" in run("query", path, "--about", "age").stdout


def test_with_costs_the_decision_is_stated(fitted):
    _, path = fitted
    answer = json.loads(run("query", path, "--json").stdout)
    bad, good = answer["probabilities"].values()
    assert bad < good and answer["decision"] == "bad"
    assert answer["expected_costs"] == pytest.approx({"bad": good, "good": 5 * bad})
    assert "The decision is bad" in run("query", path).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("age=40,60", "'40,60' for 'age' is unclear"),
        ("age=60..40", "ends before it starts"),
        ("age=>old", "'old'"),
        ("home=own,boat", "no value 'boat'"),
        ("home=own:-1,rent:1", "must be 0 or more"),
        ("home=own:0,rent:0", "impossible"),
        ("home=own:1,own:2", "two likelihoods"),
        ("status=awful", "'awful'"),
        ("--about nobody", "'nobody' is not in the network"),
        ("--cost age=dear", "'dear'"),
    ],
)
def test_a_wrong_finding_is_named(fitted, arguments, message):
    assert message in run("query", fitted[1], *arguments.split(), fails=True).stderr


def test_samples_come_in_blocks_that_follow_the_findings(fitted, monkeypatch):
    clf, path = fitted
    monkeypatch.setattr(sample, "BLOCK_CELLS", 8 * 700)
    rows = pd.read_csv(io.StringIO(run("sample", path, 5000, "status=bad", "home=own,rent").stdout))
    assert len(rows) == 5000 and set(rows.status) == {"bad"} and set(rows.home) == {"own", "rent"}
    assert not rows[:700].equals(rows[700:1400].reset_index(drop=True))
    expected = clf.query({"status": "bad", "home": ["own", "rent"]}, about="rooms")
    np.testing.assert_allclose(rows.rooms.value_counts(normalize=True)[expected.index], expected, atol=0.025)
    assert run("sample", path, 5).stdout == run("sample", path, 5).stdout != run("sample", path, 5, "--seed", 1).stdout


def test_impute_fills_the_gaps_as_python_does_and_copies_the_rest(tmp_path):
    X, y = loans(500)
    clf = BANClassifier().fit(X, y)
    clf.save(model := tmp_path / "m.json")
    holed = with_gaps(X, 0.2)
    written = holed.assign(id=[f"{k:04}" for k in range(500)], note=None).rename(columns=str.title).iloc[:, ::-1]
    written.to_csv(table := tmp_path / "t.csv", index=False, float_format="%.3f")
    run("impute", model, table, "-o", output := tmp_path / "filled.csv")
    before, after = (pd.read_csv(path, dtype=str) for path in (table, output))
    pd.testing.assert_frame_equal(after.where(before.notna()), before)
    filled = pd.read_csv(output).rename(columns=str.lower)
    pd.testing.assert_frame_equal(filled[X.columns], clf.impute(holed), check_dtype=False)
    assert filled.note.isna().all() and filled[X.columns].notna().all(axis=None)

    scored = pd.read_csv(io.StringIO(run("predict", model, table, "--score-samples").stdout))
    np.testing.assert_allclose(scored.log_likelihood, clf.score_samples(holed), atol=1e-12)


@pytest.mark.parametrize(
    "arguments",
    ["sample m.json 5", "impute m.json t.csv", "query m.json --about a", "predict m.json t.csv --score-samples"],
)
def test_a_tuned_model_is_refused_before_anything_is_written(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"a": ["u", "v"] * 5})
    X.to_csv("t.csv", index=False)
    TunedBANClassifier(subtypes=1).fit(X, [0] * 5 + [1] * 5).save("m.json")
    result = run(*arguments.split(), fails=True)
    assert "isn't tuned" in result.stderr and not result.stdout
