"""SQL and ONNX give predict_proba's numbers."""

import datetime
import sqlite3
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier, load
from tests.export.engines import DIALECTS, ENGINES, assert_agrees, by_onnx, by_sql, connect
from tests.support import AWKWARD, load_data, loans, random_table, run, seeds, with_gaps, with_random_subtypes

pytestmark = pytest.mark.filterwarnings("ignore:Values not seen", "ignore:Values far outside")
engines = pytest.mark.parametrize("engine", ENGINES)


def with_unseen(X, seed=0):
    rng = np.random.default_rng(seed)
    texts = X.select_dtypes(exclude=["number", "datetime", "bool"])
    return X.assign(**{name: X[name].mask(rng.random(len(X)) < 0.05, "never seen") for name in texts})


@cache
def fitted(name, Model):
    X, y = load_data(name)
    return Model().fit(X, y), with_gaps(with_unseen(X.sample(40, random_state=0)), 0.2)


@engines
@pytest.mark.parametrize("Model", [BANClassifier, TunedBANClassifier])
@pytest.mark.parametrize("name", ["car", "chess", "german", "soybean-large", "vote"])
def test_the_tables_in_data(name, Model, engine):
    assert_agrees(engine, *fitted(name, Model))


@engines
@settings(max_examples=6)
@given(seeds, st.sampled_from([None, "gaps", "patterns"]), st.sampled_from(["marginalize", "level"]), st.booleans())
def test_random_networks(engine, seed, subtypes, missing, with_costs):
    X, y = random_table(seed, gaps=0.1)
    costs = np.random.default_rng(seed).random((y.nunique(),) * 2) if with_costs else None
    clf = BANClassifier(penalty=seed % 2, missing=missing, costs=costs).fit(X, y)
    assert_agrees(engine, with_random_subtypes(clf, subtypes, seed), with_gaps(with_unseen(X[:15]), 0.3, seed))


@cache
def every_kind(Model):
    X, y = loans(1200)
    rng = np.random.default_rng(0)
    bad = (y == "bad").to_numpy()
    X["shop"] = [f"shop {k}" for k in rng.integers(20, size=len(X)) + 10 * bad]
    X["opened"] = pd.Timestamp("1969-06-01") + pd.to_timedelta(rng.integers(900, size=len(X)) + 300 * bad, "D")
    X["flag"] = rng.random(len(X)) < 0.3 + 0.4 * bad
    X["few"] = rng.integers(3, size=len(X)) + 2.0 * bad
    X["code"] = np.float32([0.1, 0.7, 20])[rng.integers(2, size=len(X)) + bad]
    X["grade"] = pd.Categorical(rng.integers(3, size=len(X)) + bad)
    options = {"special": {"late": [96, 98]}, "bins": {"age": [30, 45]}, "categorical": ["code"], "max_levels": 12}
    clf = Model(**options).fit(X, bad.astype(int))
    new = X[:60].astype({"grade": float})
    new.loc[:5, ["age", "few", "shop", "income"]] = pd.DataFrame(
        {"age": [30, 45] * 3, "few": [0.5, 1.4, 9] * 2, "shop": "new", "income": [np.inf, -np.inf] * 3}
    )
    return clf, with_gaps(new, 0.2).assign(flag=new.flag)


@engines
@pytest.mark.parametrize("Model", [BANClassifier, TunedBANClassifier])
@pytest.mark.filterwarnings("ignore:Kept the 12 commonest")
def test_codes_groups_dates_truth_values_and_numbers_on_a_cut(Model, engine):
    assert_agrees(engine, *every_kind(Model))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_times_and_durations(dialect):
    minutes = np.arange(0, 1440, 13)
    X = pd.DataFrame({"at": [datetime.time(*divmod(k, 60)) for k in minutes], "for": pd.to_timedelta(3 * minutes, "m")})
    clf = BANClassifier(bins=5).fit(X, minutes > 600)
    if dialect == "sqlite":
        with pytest.raises(BanlearnError, match="no type for the times in 'at'"):
            clf.to_sql("t", dialect)
    else:
        assert_agrees(dialect, clf, X)


@engines
def test_names_and_values_stay_text(engine):
    texts = [
        "it's",
        'a "b"',
        "x'); DROP TABLE t; --",
        "back\\",
        "\\'",
        "two\nlines",
        "/* c */",
        "$$",
        "%s ?",
        "{x}",
        "c",
        "v",
    ]
    texts += [text for text in AWKWARD if text != "A"]
    X, y = random_table(0, attributes=len(texts), rows=200)
    X = pd.DataFrame({text: X.iloc[:, k].replace(["v0", "v1"], [text, texts[k - 1]]) for k, text in enumerate(texts)})
    clf = BANClassifier("loglik").fit(X, y.replace(["c0", "c1"], texts[2:4]))
    assert_agrees(engine, with_random_subtypes(clf, "gaps", 0), with_gaps(X[:10], 0.2))
    if engine != "onnx":
        np.testing.assert_allclose(by_sql(clf, X[:3], engine, "a\";' --")[1], clf.predict_proba(X[:3]))


@engines
def test_probabilities_of_zero_and_one_class(engine):
    X, y = load_data("car")
    assert_agrees(engine, BANClassifier(smoothing=0).fit(X, y), with_gaps(X[::60], 0.2))
    assert_agrees(engine, BANClassifier().fit(X, ["same"] * len(X)), X[:3])


def test_what_marks_a_gap_in_the_models_files_marks_one_in_an_engine(tmp_path):
    X, y = loans(600)
    raw = X.assign(age=X.age.mask(X.index % 5 == 0, -999))
    raw.assign(status=y).to_csv(tmp_path / "t.csv", index=False)
    run("fit", tmp_path / "t.csv", "-t", "status", "--na", "age=-999", "--bins", 4, "-o", tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    expected = clf.predict_proba(raw[:20].replace(-999, np.nan))
    np.testing.assert_allclose(by_sql(clf, raw[:20], "duckdb")[1], expected)
    np.testing.assert_allclose(by_onnx(clf, raw[:20])[1], expected)


@pytest.mark.parametrize(
    ("dialect", "kind", "gap"), [("sqlite", "TEXT", ""), *((d, "FLOAT8", "NaN") for d in DIALECTS)]
)
def test_nan_and_an_imported_empty_cell_are_gaps(dialect, kind, gap):
    X, y = loans(600)
    clf = BANClassifier(bins=4).fit(X[["age"]], y)
    connection = connect(dialect)
    connection.execute(f"CREATE TEMPORARY TABLE t (age {kind})")
    connection.execute(f"INSERT INTO t VALUES ('{gap}'), ('70')")
    results = [row[1:] for row in connection.execute(clf.to_sql("t", dialect)).fetchall()]
    connection.close()
    np.testing.assert_allclose(results, [clf.query({}), clf.query({"age": 70})])


@pytest.mark.parametrize(("age", "day"), [("$1,200", "2024-01-02"), ("40", "01/02/2024")])
def test_sqlite_stops_at_a_text_that_it_cannot_read(age, day):
    X = pd.DataFrame({"age": np.arange(40) / 3, "day": pd.date_range("2024-01-01", periods=40)})
    connection = connect("sqlite")
    connection.execute("CREATE TABLE t AS SELECT ? AS age, ? AS day", (age, day))
    with pytest.raises(sqlite3.OperationalError, match=r"banlearn needs plain (numbers in age|dates in day)"):
        connection.execute(BANClassifier().fit(X, [0, 1] * 20).to_sql("t", "sqlite")).fetchall()


def test_a_missing_column_is_an_error_even_in_sqlite(vote):
    connection = connect("sqlite")
    connection.execute("CREATE TABLE t (other)")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        connection.execute(BANClassifier().fit(*vote).to_sql("t", "sqlite"))


def test_what_an_engine_cannot_hold_is_refused(tmp_path):
    def model(**columns):
        return BANClassifier().fit(pd.DataFrame(columns), [0, 1] * 20)

    pair = ["p", "q"] * 20
    for call, cause in [
        (lambda: model(a=pair, A=pair).to_sql("t"), "would be named 'a'"),
        (lambda: model(**{"a" * 70: pair}).to_sql("t", "postgres"), "70 bytes"),
        (lambda: model(a=["p\0p", "q"] * 20).to_sql("t"), "NUL"),
        (lambda: model(a=[2**60, 2**60 + 1] * 20).to_sql("t"), "'a' holds whole numbers beyond"),
        (lambda: model(a=pair).to_sql("t", keep=["prediction"]), "'prediction'"),
        (lambda: model(a=pair).to_sql("t", "duck"), "`dialect=`"),
        (lambda: model(label=pair).export(tmp_path / "m.onnx"), "'label'"),
    ]:
        with pytest.raises(BanlearnError, match=cause):
            call()


@pytest.mark.parametrize("dialect", ["mysql", "spark", "bigquery", "tsql"])
def test_a_dialect_that_no_test_runs_is_refused(dialect):
    with pytest.raises(BanlearnError, match="`dialect=` must be one of 'duckdb', 'postgres', 'sqlite'"):
        BANClassifier().fit([[0], [1]], [0, 1]).to_sql("t", dialect)


def test_the_command(vote, tmp_path):
    clf = BANClassifier().fit(*vote)
    clf.save(path := tmp_path / "m.json")
    run("export", path, tmp_path / "m.sql", "--dialect", "postgres", "--table", "risk.votes", "--keep", "id")
    assert (tmp_path / "m.sql").read_text() == clf.to_sql("risk.votes", "postgres", ["id"]) + ";\n"
    assert "--table is only for" in run("export", path, tmp_path / "m.dot", "--table", "t", fails=True).stderr


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_categorical_of_dates_matches_plain_dates(dialect):
    days = pd.DataFrame({"day": pd.to_datetime(["2024-04-01", "2024-05-01 09:30"] * 20, format="ISO8601")})
    clf = BANClassifier().fit(days.astype("category"), [0, 1] * 20)
    assert clf.query(days.iloc[0])[0] > 0.9
    assert_agrees(dialect, clf, days[:2])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_columns_may_have_the_names_that_the_query_uses(dialect):
    names = ["t", "written", "number", "folded", "rest", "k", "code_0", "value_1", "numbers", "attribute", "one_row"]
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    X = pd.DataFrame({name: y + rng.integers(3, size=200) for name in names}).astype({"folded": str, "rest": str})
    assert_agrees(dialect, BANClassifier().fit(X, y), with_gaps(X[:8], 0.2).assign(folded="1.0", rest=" 2"))


@engines
@pytest.mark.filterwarnings("ignore::banlearn.DataWarning")
def test_columns_that_say_nothing(engine):
    noise = np.random.default_rng(0).random(60)
    X = pd.DataFrame({"no numbers": np.nan, "no texts": None, "same": "k", "noise": noise, "who": noise.astype(str)})
    new = X[:3].assign(**{"no numbers": [1, 2, None], "no texts": ["a", "", None]})
    assert_agrees(engine, BANClassifier().fit(X, [0, 0, 1] * 20), new)
    if engine != "onnx":
        names = pd.DataFrame({"who": [f"person {k}" for k in range(60)]})
        assert_agrees(engine, BANClassifier().fit(names, [0, 0, 1] * 20), names[:2])
