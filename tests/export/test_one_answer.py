"""A value has one level, in Python, the commands, SQL and ONNX, however it is typed or padded."""

import io
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banlearn import BANClassifier, load
from banlearn.model.records import Spelling
from tests.export.engines import DIALECTS, ENGINES, by_engine
from tests.support import run, seeds

pytestmark = pytest.mark.filterwarnings("ignore::banlearn.DataWarning")
GAP, UNSEEN = "gap", "unseen"
MOMENTS = list(
    pd.to_datetime(["1931-02-03 00:00:00.000000", "2024-01-01 10:00:59.999600", "2024-01-01 10:00:59.120000"])
)
ZONED = [moment.tz_localize("-03:30") for moment in MOMENTS]
WORDS = ["Red", "dark blue", "École", "Straße", "ΟΔΟΣ", "a|b=c", "U.S."]


def telling(values, na=(), **options):
    """A model of one column in which the k-th value means class k, and a gap means the class after those."""
    X = pd.DataFrame({"a": pd.Series(values).reindex(np.arange(len(values) + 1).repeat(5))})
    clf = BANClassifier(missing="level", **options).fit(X, X.index.to_numpy())
    return clf.from_model(replace(clf.model_, spelling=Spelling(na=list(na))))


def assert_levels(engine, clf, column, expected, sql_type=None):
    X = pd.DataFrame({"a": column})
    if engine == "python":
        probabilities = clf.predict_proba(X)
        np.testing.assert_allclose([clf.query({"a": value}) for value in X.a.array], probabilities)
    else:
        probabilities = by_engine(engine, clf, X, {"a": sql_type})[1]
    last = len(clf.classes_) - 1
    found = [UNSEEN if np.ptp(row) < 1e-6 else GAP if row.argmax() == last else row.argmax() for row in probabilities]
    assert found == expected


everywhere = pytest.mark.parametrize("engine", ["python", *ENGINES])
in_sql = pytest.mark.parametrize("engine", ["python", *DIALECTS])


@everywhere
@pytest.mark.parametrize("n_more", [0, 160], ids=["few", "many"])
def test_padding_letter_case_width_and_final_periods(engine, n_more):
    values = [*WORDS, "Aa", "AA", "n/a"]
    if n_more:  # A class for each would be too many, so they share the first value's class.
        more = pd.Series([f"k{k}" for k in range(n_more)] + values + [None]).repeat(5)
        labels = np.r_[np.zeros(n_more, int), np.arange(len(values) + 1)].repeat(5)
        clf = BANClassifier(missing="level", max_levels=200, class_prior=[1 / 11] * 11).fit(more.to_frame("a"), labels)
        clf = clf.from_model(replace(clf.model_, spelling=Spelling(na=["none", "N/A"])))
    else:
        clf = telling(values, na=["none", "N/A"])
    cases = {
        **{"Red ": 0, "\tRED\u00a0": 0, "ｒｅｄ.": 0, "Dark Blue": 1, "éCOLE": 2, "E\u0301cole": 2, "STRASSE": 3},
        **{"οδος": 4, "A|B=C": 5, "u.s": 6, " Aa ": 7, "AA  ": 8, "n/a": 9, "aa": UNSEEN, "darkblue": UNSEEN},
        **{"red|1=dark blue": UNSEEN, "  ": GAP, " ?": GAP, "None": GAP, "N/A": GAP, None: GAP},
    }
    assert_levels(engine, clf, list(cases), list(cases.values()))


@everywhere
def test_numerals_and_truth_values_as_categories(engine):
    clf = telling(["007", "10", "0.5", "-2", "True", "0", "1.2.10", "12345678901234567890"], na=["-999"])
    cases = {"7": 0, "+7.0": 0, "10.00": 1, ".50": 2, "-2.0": 3, "1": 4, "TRUE": 4, "false": 5, "0.00": 5}
    cases |= {"100": UNSEEN, "1.2.1": UNSEEN, "12345678901234567891": UNSEEN, "-999.0": GAP}
    assert_levels(engine, clf, list(cases), list(cases.values()))


@everywhere
@pytest.mark.parametrize("n_more", [0, 40])
def test_a_float32_on_a_cut_falls_below_it_and_the_next_double_above(engine, n_more):
    clf = telling([0.2, 0.35, 0.5], na=["-999", "-99.9"], bins={"a": [*np.arange(n_more) - 50, 0.3, 0.4]})
    assert_levels(engine, clf, np.float32([0.3, 0.4, 0.41, -999, -99.9]), [0, 1, 2, GAP, GAP])
    assert_levels(engine, clf, [0.3, np.nextafter(0.3, 1), float(np.float32(0.3))], [0, 1, 0])


def test_a_float32_on_a_cut_is_counted_below_it():
    X = pd.DataFrame({"a": np.float32([0.3, 0.3, 0.4, 0.5])})
    assert BANClassifier(bins={"a": [0.3, 0.4]}).fit(X, [0, 0, 1, 1]).effect("a").rows.tolist() == [2, 1, 1]


@in_sql
@pytest.mark.parametrize(
    ("values", "options", "stored", "sql_type"),
    [
        (["A  ", "BB ", "Bb "], {}, None, "CHAR(3)"),
        (["A", "BB", "CCC"], {}, ["A  ", "BB ", "CCC"], "CHAR(3)"),
        (pd.Categorical([10, 20, 0.5]), {}, [*map(Decimal, ["10.00", "20.00", "0.50"])], "DECIMAL(5, 2)"),
        ([12.3, 12.4, 13], {"bins": {"a": [12.3, 12.4]}}, [*map(Decimal, ["12.3", "12.4", "13"])], "DECIMAL(38, 25)"),
        ([0, 1], {}, [False, True], "BOOLEAN"),
        ([False, True], {}, [0, 1], "INTEGER"),
        ([1.5, 2, 30], {"numeric": ["a"], "bins": 3}, [" 1.50", "2", "3e1"], "TEXT"),
        ([*range(100, 1600, 100), 0.1], {"categorical": ["a"]}, None, "REAL"),
        (MOMENTS, {"categorical": ["a"]}, None, "TIMESTAMP"),
        (ZONED, {"categorical": ["a"]}, None, "TIMESTAMPTZ"),
        (pd.Categorical(MOMENTS), {}, MOMENTS, "TIMESTAMP"),
        (pd.Categorical(pd.DatetimeIndex(MOMENTS).as_unit("ns")), {}, MOMENTS, "TIMESTAMP"),
        (pd.Categorical(ZONED), {}, ZONED, "TIMESTAMPTZ"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_typed_columns(engine, values, options, stored, sql_type):
    assert_levels(engine, telling(values, **options), stored or values, [*range(len(values))], sql_type)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_a_caseless_collation_merges_nothing(dialect):
    assert_levels(dialect, telling(["aa", "Aa", "AA"]), ["aa", "Aa", "AA"], [0, 1, 2], "TEXT COLLATE NOCASE")


@in_sql
def test_gap_texts_among_numbers(engine):
    clf = telling([1, 2, 3], na=["a=-1", "b=2", "refused"])
    assert_levels(engine, clf, ["2", "-1", "refused", " NA", "", "?"], [1, GAP, GAP, GAP, GAP, GAP])


@everywhere
def test_a_date_as_a_gap_marker(engine):
    days = pd.to_datetime(["2020-01-01", "2021-01-01", "1900-01-01"])
    assert_levels(engine, telling(days[:2], na=["1900-01-01"], bins=2), days, [0, 1, GAP])


def random_typed_table(rng, n_rows):
    """Columns as a warehouse holds them, with markers, and the SQL types that pandas has no dtype for."""

    def some(values):
        return pd.Series(values).sample(n_rows, replace=True, random_state=rng, ignore_index=True)

    spellings = [str.upper, str.lower, str.title, "{} ".format, " {}.".format, str]
    X = pd.DataFrame(
        {
            "word": [rng.choice(spellings)(word) for word in some([*WORDS, "none", "?"])],
            "padded": some(["A   ", "Bb  ", "BB  ", "    "]),
            "amount": some([Decimal(k).scaleb(-2) for k in (10, 30, 31, 1230, -99900)]),
            "code": some([Decimal("10.0"), Decimal("20.5"), Decimal("30.0"), Decimal("-999.0")]),
            "ratio": some(np.float32([*np.arange(12) / 10, -999])),
            "flag": some([False, True]),
            "day": some(pd.Timestamp("1969-12-30") + pd.to_timedelta(rng.integers(4 * 86_400 * 10**6, size=9), "us")),
            "zoned": some(ZONED),
        }
    )
    return X, {"padded": "CHAR(4)", "amount": "DECIMAL(9, 2)", "code": "DECIMAL(5, 1)", "zoned": "TIMESTAMPTZ"}


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=8)
@given(seeds, st.sampled_from(["marginalize", "level"]))
def test_random_typed_columns_get_one_answer(engine, seed, missing):
    rng = np.random.default_rng(seed)
    X, _ = random_typed_table(rng, 40)
    X = X.assign(word=rng.choice(WORDS, 40), flag=X.flag.astype(rng.choice([int, bool])))
    X = X.assign(code=X.code.astype(float).replace(-999, np.nan).astype(rng.choice(["category", "float32"])))
    cuts = {"amount": [0.3, 12.3], "ratio": np.sort(rng.choice(11, 4, replace=False)) / 10, "day": 4}
    clf = BANClassifier(missing=missing, bins=cuts, categorical=["zoned"]).fit(X, rng.integers(3, size=40))
    clf = clf.from_model(replace(clf.model_, spelling=Spelling(na=["-999", "word=none"])))
    new, types = random_typed_table(rng, 25)
    np.testing.assert_allclose(by_engine(engine, clf, new, types)[1], clf.predict_proba(new), rtol=0, atol=1e-9)


def test_the_commands_and_drift_match_as_python_does(tmp_path):
    rows = [f"{color},{size},{k}" for k, (color, size) in enumerate([("Red", 1), ("Blue", 5), ("Grey", 9)])]
    (tmp_path / "t.csv").write_text("\n".join(["color,size,y", *rows * 9, "Red,-999,0"]))
    run("fit", tmp_path / "t.csv", "-t", "y", "--na", "-999", "-o", tmp_path / "m.json")
    new = pd.DataFrame({"color": ["RED ", "blue.", "?", "-999"], "size": [-999, 5, 9, 1]})
    new.to_csv(tmp_path / "new.csv", index=False)
    clf = load(tmp_path / "m.json")
    expected = clf.predict_proba(pd.DataFrame({"color": ["Red", "Blue", None, None], "size": [None, 5, 9, 1]}))
    printed = run("predict", tmp_path / "m.json", tmp_path / "new.csv", "--proba").stdout
    np.testing.assert_allclose(pd.read_csv(io.StringIO(printed)).filter(like="P("), expected, atol=1e-4)
    np.testing.assert_allclose(clf.predict_proba(new), expected)
    assert clf.drift(new).loc[["color", "size"], ["gaps", "unseen"]].to_numpy().tolist() == [[0.5, 0], [0.25, 0]]
