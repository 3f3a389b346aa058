"""Judging a saved model, and deciding with it, by commands alone."""

import io
import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from banlearn import BANClassifier
from tests.support import DATA, load_data, loans, run


@pytest.fixture
def clf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = loans(600, seed=1)
    X.assign(status=y).to_csv("test.csv", index=False)
    clf = BANClassifier().fit(*loans())
    clf.save("m.json")
    return clf


def test_a_holdouts_figures_are_scikit_learns(clf):
    X, y = loans(600, seed=1)
    chances, bad = clf.predict_proba(X)[:, 0], y == "bad"
    result = json.loads(run("evaluate", "test.csv", "--model", "m.json", "--positive", "bad", "--json").stdout)
    false_rate, true_rate, _ = metrics.roc_curve(bad, chances)
    expected = {
        "accuracy": clf.score(X, y),
        "auc": metrics.roc_auc_score(bad, chances),
        "average_precision": metrics.average_precision_score(bad, chances),
        "ks": (true_rate - false_rate).max(),
        "brier": ((bad - chances) ** 2).mean(),
    }
    assert {name: result["models"]["BAN"][name] for name in expected} == pytest.approx(expected)
    assert result["by_class"][0]["recall"] == pytest.approx((clf.predict(X)[bad] == "bad").mean())
    for line in result["thresholds"]:
        flagged = chances >= line["threshold"]
        assert line["lift"] == pytest.approx(bad[flagged].mean() / bad.mean())
        assert line["recall"] == pytest.approx(flagged[bad].mean())


def test_a_holdout_as_people_save_it(clf):
    rows = pd.read_csv("test.csv")
    rows.status = rows.status.str.upper().mask(rows.index < 5).mask(rows.index == 9, "void")
    rows.rename(columns=str.title).iloc[:, ::-1].to_csv("odd.csv", sep=";", index=False)
    result = run("evaluate", "odd.csv", "--model", "m.json")
    assert "594 rows" in result.stdout and "'void'" in result.stderr and "5 row(s) with no label" in result.stderr
    rows[rows.status == "BAD"].to_csv("one.csv", index=False)
    assert json.loads(run("evaluate", "one.csv", "--model", "m.json", "--json").stdout)["models"]["BAN"]["auc"] is None


def test_threshold_and_reasons(clf):
    X, _ = loans(600, seed=1)
    output = run("predict", "m.json", "test.csv", "--positive", "bad", "--threshold", 0.3, "--reasons", 2).stdout
    scored = pd.read_csv(io.StringIO(output))
    assert ((scored.prediction == "bad") == (clf.predict_proba(X)[:, 0] >= 0.3)).all()
    expected = clf.reasons(X, 2, positive="bad")
    assert scored[expected.columns].fillna("").to_numpy().tolist() == expected.fillna("").to_numpy().tolist()


@pytest.mark.parametrize("decided_by", ["threshold", "costs"])
def test_without_a_positive_class_reasons_are_about_the_decision(clf, decided_by):
    X, _ = loans(600, seed=1)
    options = ["--threshold", 0.9]
    if decided_by == "costs":
        BANClassifier(costs=[[0, 9], [1, 0]]).fit(*loans()).save("m.json")
        options = []
    scored = pd.read_csv(io.StringIO(run("predict", "m.json", "test.csv", "--reasons", 1, *options).stdout))
    assert (scored.prediction != clf.predict(X)).any()
    for label, rows in scored.groupby("prediction"):
        assert list(rows.reason_1.fillna("")) == list(clf.reasons(X.loc[rows.index], 1, label).reason_1.fillna(""))


def test_points(clf):
    bad, good = clf.predict_proba(loans(600, seed=1)[0]).T
    usual = pd.read_csv(io.StringIO(run("predict", "m.json", "test.csv", "--points").stdout))
    np.testing.assert_allclose(usual.points, 600 + 20 * np.log2(good / bad / 50))
    options = ["--points", 0, "--odds", 2, "--pdo", 40, "--positive", "good"]
    turned = pd.read_csv(io.StringIO(run("predict", "m.json", "test.csv", *options).stdout))
    np.testing.assert_allclose(turned.points, 40 * np.log2(bad / good / 2), atol=1e-9)


def test_sql_gives_the_points_and_reasons_that_predict_does(clf, tmp_path):
    options = ["--points", 500, "--pdo", 30, "--reasons", 2, "--positive", "bad"]
    run("export", "m.json", "m.sql", *options)
    with duckdb.connect() as database:
        database.register("data", pd.read_csv("test.csv"))
        scored = database.sql((tmp_path / "m.sql").read_text("utf-8")).df()
    expected = pd.read_csv(io.StringIO(run("predict", "m.json", "test.csv", *options).stdout))
    np.testing.assert_allclose(np.sort(scored.points), np.sort(expected.points))
    assert sorted(scored.reason_2.dropna()) == sorted(expected.reason_2.dropna())
    assert "--points is only for a .sql file" in run("export", "m.json", "g.dot", "--points", fails=True).stderr


def test_the_report_has_its_title_and_the_holdouts_cautions(clf, tmp_path):
    X, y = loans()
    X.assign(status=y).to_csv("train.csv", index=False)
    for table, is_flattering in [("train.csv", True), ("test.csv", False)]:
        run("report", "m.json", table, "--title", "Loans <b>", "-o", "page.html")
        page = (tmp_path / "page.html").read_text("utf-8")
        assert "<title>Loans &lt;b&gt;</title>" in page and ("figures are optimistic" in page) == is_flattering


def test_explanations_of_two_classes_have_one_sign(clf):
    X, _ = loans(600, seed=1)
    rows = [np.argmax(clf.predict(X) == label) for label in clf.classes_]
    assert all("favour good" in run("explain", "m.json", "test.csv", "--row", row).stdout for row in rows)
    assert "favour bad" in run("explain", "m.json", "test.csv", "--positive", "bad").stdout


def test_drift_and_the_scorecard(clf):
    X, _ = loans(600, seed=1)
    drift = pd.DataFrame(json.loads(run("drift", "m.json", "test.csv", "--json").stdout)).set_index("attribute")
    np.testing.assert_allclose(drift.loc[[*X.columns, "(score)"]], clf.drift(X))
    card = json.loads(run("show", "m.json", "--scorecard", "--positive", "bad", "--pdo", 40, "--json").stdout)
    np.testing.assert_allclose([line["points"] for line in card], clf.scorecard(pdo=40, good="good").points)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("predict m.json test.csv --threshold 30", "--threshold must be a probability from 0 to 1; got 30"),
        ("predict m.json test.csv --threshold nan", "--threshold must be"),
        ("predict m.json test.csv --positive awful", "--positive names 'awful'"),
        ("evaluate test.csv", "--target"),
        ("evaluate test.csv --model m.json --tune", "--tune"),
        ("evaluate test.csv --model m.json -t home", "are not classes"),
        ("evaluate test.csv --model m.json -t outcome", "no column 'outcome'"),
        ("fit test.csv -t status --positive awful", "--positive names 'awful'"),
        ("fit test.csv -t status --cuts age=50,25", "'age'"),
        ("fit test.csv -t status --cuts agee=25", "'agee'"),
        ("fit test.csv -t status --special late", "COLUMN=A,B,C"),
        ("fit test.csv -t status --increasing late", "--increasing needs --tune"),
        ("report m.json -o m.json", "overwrite"),
    ],
)
def test_a_slip_is_named(clf, command, named):
    assert named in run(*command.split(), fails=True).stderr


def test_many_classes_need_a_positive_one_for_a_threshold(tmp_path):
    BANClassifier().fit(*load_data("car")).save(path := tmp_path / "car.json")
    assert "needs --positive" in run("predict", path, DATA / "car.csv", "--threshold", 0.2, fails=True).stderr
    assert "Thresholds" not in run("evaluate", DATA / "car.csv", "--model", path).stdout
    assert "P(vgood)" in run("evaluate", DATA / "car.csv", "--model", path, "--positive", "vgood").stdout


def test_with_many_classes_a_reason_is_about_the_positive_one(tmp_path):
    X, y = load_data("car")
    clf = BANClassifier().fit(X, y)
    clf.save(path := tmp_path / "car.json")
    why = json.loads(run("explain", path, DATA / "car.csv", "--positive", "vgood", "--json").stdout)
    assert (why["first"], why["second"]) == ("vgood", "unacc")
    scored = pd.read_csv(
        io.StringIO(run("predict", path, DATA / "car.csv", "--positive", "vgood", "--reasons", 1).stdout)
    )
    assert list(scored.reason_1.fillna("")) == list(clf.reasons(X, 1, positive="vgood").reason_1.fillna(""))
