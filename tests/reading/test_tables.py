import csv
import datetime as dt
import gzip
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn import BANClassifier, BanlearnError, DataWarning, read_table
from banlearn.export.predictions import as_text
from banlearn.reading import delimited
from tests.support import ROOT

CLEAN = "colour,size,when,class\nred,1234.5,2024-01-31,yes\nblue,-2,2024-02-03,no\nNone,,,yes\n"
EXPECTED = {
    "colour": ["red", "blue", "None"],
    "size": [1234.5, -2, None],
    "when": [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-03"), None],
    "class": ["yes", "no", "yes"],
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(tmp_path / name, **options)

    return read


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def column(values, separator=";"):
    return f"x{separator}class\n" + "".join(f'"{value}"{separator}a\n' for value in values)


@pytest.mark.parametrize("target", ["class", None])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-2", "(2)"),
        CLEAN.replace("1234.5", "1\u00a0234.5").replace("-2,", "\u22122,"),
        CLEAN.replace(",,,", ",N/A,?,"),
        CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-03", "3/2/2024"),
        CLEAN.replace("2024-01-31", "1/31/24").replace("2024-02-03", "2/3/24"),
        CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-03", '"February 3rd, 2024 12:00 AM"'),
        "Orders by class,,,\n\nsep=,\n" + CLEAN.replace("blue", ",,,\n  \nblue") + ",,\n\nTotal,1232.5,,\n",
        CLEAN.replace("\n", ",\n"),
    ],
)
@pytest.mark.filterwarnings("ignore:Skipped")
def test_everyday_variants_give_the_clean_table(read, text, target):
    assert cells(read(text, target=target)) == EXPECTED


def test_other_formats_give_the_same_table(read, tmp_path):
    frame = read(CLEAN)
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    arff = "@relation r\n@attribute colour {red,blue,None}\n@attribute size numeric\n@attribute when date yyyy-MM-dd\n"
    arff += "@attribute class {yes,no}\n@data\n" + CLEAN.split("\n", 1)[1].replace(",,,", ",?,?,")
    others = [read(arff, "t.arff"), read(gzip.compress(CLEAN.encode()), "t.CSV.gz")]
    for other in others + [read_table(tmp_path / name, "class") for name in ("t.parquet", "t.xlsx")]:
        assert cells(other) == EXPECTED


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1,234", "2,345"], {"decimal": ","}, [1.234, 2.345]),
        (["1,234", "2,345"], {"decimal": "."}, [1234, 2345]),
        (["1,234", "0,345"], {}, [1.234, 0.345]),
        (["01/02/2024"], {"dates": "mdy"}, [pd.Timestamp("2024-01-02")]),
        (["2024-01-02T03:00+02:00", "2024-01-02 03:00"], {}, [pd.Timestamp(2024, 1, 2, hour) for hour in (1, 3)]),
        (["007", "12"], {}, ["007", "12"]),
        (["007", "12"], {"numeric": "x"}, [7, 12]),
        (["9007199254740993", "1"], {}, ["9007199254740993", "1"]),
        (["1_2", "3_4"], {}, ["1_2", "3_4"]),
        (["2", "3", "5more"], {}, ["2", "3", "5more"]),
        (["-999", "inf", "null"], {"na": ["-999"]}, [None, np.inf, None]),
        ([f"{k}%" for k in range(12)], {}, [k / 100 for k in range(12)]),
        ([f"-${k},000.50" for k in range(1, 13)], {}, [-1000 * k - 0.5 for k in range(1, 13)]),
        ([f"{k},5 kg" for k in range(12)], {}, [k + 0.5 for k in range(12)]),
        (["5%", "0.1", "0"], {}, [0.05, 0.1, 0]),
        (["$5", "$ -"], {}, [5, 0]),
        ([*(f"{k}:30" for k in range(12)), "1:15 PM"], {}, [*(dt.time(k, 30) for k in range(12)), dt.time(13, 15)]),
        ([f"{k}:30" for k in range(30)], {}, [dt.timedelta(hours=k + 0.5) for k in range(30)]),
        (["1:10", "1:20"], {}, ["1:10", "1:20"]),
        (["2024-03", "April 2024"], {}, [pd.Timestamp(2024, month, 1) for month in (3, 4)]),
        (["Yes", "yes", "yes"], {"case": "merge"}, ["yes"] * 3),
        (["Aa", "AA"], {"case": "keep"}, ["Aa", "AA"]),
        (["e\u0301", "é"], {}, ["é", "é"]),
    ],
)
def test_values(read, values, options, expected):
    assert cells(read(column(values), **options))["x"] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (column(["1,234", "2,345"], ","), "'x' holds numbers such as '1,234'.*`decimal="),
        (column(["1.234", "2.345"]), "'x' holds numbers such as '1.234'.*`decimal="),
        (column(["01/02/2024"]), "'x' holds dates.*`dates="),
        (column(["25/03/50"]), "'25/03/50', whose century is unclear"),
        (column([*(f"{k}%" for k in range(30)), 15]), "should hold numbers.*'15'"),
        (column([*range(40), *["unknown"] * 40]), "should hold numbers.*'unknown'.*`na="),
        (column(["Yes", "yes"]), r"'x' has values that differ.*merge.*keep"),
        (column([*range(30), "#DIV/0!"]), "'x' should hold numbers.*'#DIV/0!'.*`na="),
        (column([*(f"2024-01-{k:02}" for k in range(1, 33))]), "'x' should hold dates.*'2024-01-32'"),
        ('a,class\n"two\nlines",1\n2\n', "Line 4 has 1 cell"),
        ("a,class\n1,2,3\n4,5,6\n", "Line 2 has 3 cell"),
        ('a,b,class\n"1,2",3\n1,2,3\n', "Line 2 has 2 cell"),
        ('a,class\n1,2\n3,"4\n5,6\n', "Line 3 opens a quote"),
        ("a,class,class\n1,2,2\n", "named 'class', the target"),
        ("a,b\n1,2\n", "no column 'class'.*'a', 'b'"),
        ("\n", "empty"),
        ("größe,class\n1,2\n".encode("cp1252"), "`encoding="),
        ("a,class\n1,2\n".encode("utf-16-le"), "`encoding="),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_by_name(read, text, cause):
    with pytest.raises(BanlearnError, match=cause):
        read(text, target="class")


def test_notices(read):
    with pytest.warns(DataWarning, match="Kept 'NA' as a category in 'x'"):
        assert read(column(["NA", "EU"])).x.tolist() == ["NA", "EU"]
    with pytest.warns(DataWarning, match="Skipped 3 row"):
        assert cells(read("x,Class\n1,1\nwords,\n3,?\n4,NA\n", target="class")) == {"x": [1], "class": [1]}


def test_a_single_column_is_not_split_and_signed_labels_stay_as_written(read):
    assert cells(read("colour\nyellow\nbrown\n")) == {"colour": ["yellow", "brown"]}
    assert read("x,y\n1,+1\n2,-1\n", target="y").y.tolist() == ["+1", "-1"]


CELLS = st.text('ab,"\n;', max_size=4) | st.builds(
    lambda k, end: "a" * k + end, st.integers(0, 50), st.text("bé", max_size=2)
)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=40), st.integers(1, 60) | st.just(10_000))
def test_pieces_of_any_size_read_as_the_csv_module_does(read, rows, size):
    rows = [[f"<{cell}>" for cell in row] for row in rows]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([["x", "y", "z"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "PIECE_CHARACTERS", size)
        patch.setattr(delimited, "COLUMN_CHARACTERS", 1)
        assert read(text.getvalue(), target="z").to_numpy().tolist() == rows


@pytest.mark.parametrize("decimal", [".", ","])
def test_long_columns_of_numbers_are_read_exactly(read, decimal):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"real": rng.normal(size=40_000), "whole": rng.integers(10**6, size=40_000)})
    frame["real"] = frame.real.mask(rng.random(40_000) < 0.1)
    frame["code"] = [*map(str, range(39_999)), "007"]
    frame["word"] = [f"{k}" if k < 30_000 else f"n°{k}" for k in range(40_000)]
    frame["class"] = rng.choice([f"a rather long label {k}" for k in range(300)], 40_000)
    text = frame.to_csv(index=False, sep=";", decimal=decimal, na_rep="NA")
    for size in (2**17, 2**22):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "PIECE_CHARACTERS", size)
            assert cells(read(text, target="class")) == cells(frame)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "arff", "xlsx", "parquet"])
@given(st.randoms(use_true_random=True))
def test_damaged_tables_are_refused_or_fit(read, tmp_path, suffix, random):
    path = tmp_path / f"whole.{suffix}"
    if not path.exists():
        frame = read_table(ROOT / "tests/fixtures/orders.csv")[:25]
        if suffix == "arff":
            head = "@relation r\n@attribute price real\n@attribute returned {yes,no}\n@data\n"
            path.write_text(head + frame[["price", "returned"]].to_csv(index=False, header=False, na_rep="?"))
        else:
            {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(suffix, frame.to_csv)(path, index=False)
    content = bytearray(path.read_bytes())
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(content) + 1)
        content[start : start + random.choice([0, 1, 5, 4000])] = random.choices(
            b',"\n\r\0\xff;?-e9.', k=random.randint(0, 3)
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            X = read(bytes(content), f"damaged.{suffix}", target="returned")
            y = X.pop("returned")
            probabilities = BANClassifier().fit(X, y).predict_proba(X)
        except BanlearnError:
            return
    np.testing.assert_allclose(probabilities.sum(1), 1)


@pytest.mark.parametrize(
    "path", sorted(Path("/usr/share/doc/weka/examples").glob("*.arff")), ids=lambda path: path.name
)
@pytest.mark.filterwarnings("ignore:There are no values")
def test_wekas_examples_are_read_whole(path):
    data = path.read_text("utf-8").lower().split("\n@data")[1]
    assert len(read_table(path)) == sum(bool(line.strip()) and line[0] != "%" for line in data.split("\n"))


def test_formulas_are_written_as_text_and_ordinary_labels_are_not_changed():
    for label in ["=SUM(A1)", "@SUM(A1)", "+A1", "-2+3", "-cmd|x!A0", "\t=1+1"]:
        assert as_text(label) == "'" + label
    for label in ["+", "-", "-1", "+1.5", "-ve", "<=50K", "+/-", "-5 kg", "+44 20 7946 0958", "a=b", -1]:
        assert as_text(label) == label


@pytest.mark.parametrize("labels", [["bad", "default", "default"], ["bad", "bad", "default"], ["default", "default"]])
def test_a_label_spelt_like_the_target_is_not_a_header(read, labels):
    with pytest.raises(BanlearnError, match=r"no column 'default'.*'a', 'b', 'Label'"):
        read("a,b,Label\n" + "".join(f"{k},u,{label}\n" for k, label in enumerate(labels)), target="default")


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=80))
def test_numbers_are_pythons_to_the_last_bit(read, numbers):
    assert read(column(map(repr, numbers), ","), decimal=".").x.tolist() == numbers


def test_a_no_break_space_is_a_space(read):
    assert read("x,y\nNew York,a\nNew\xa0York,b\nNew\u202fYork,a\n").x.tolist() == ["New York"] * 3


def test_stray_quotes_swallow_no_rows(read):
    with pytest.raises(BanlearnError, match=r"Line 2 .*quotes"):
        read('a,b\n"Big deal,1\nplain,2\na 5" nail,3\n')
    assert read('a,b\na 5" nail,1\n"Big" deal,2\n').a.tolist() == ['a 5" nail', "Big deal"]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_total_can_be_a_value_and_a_repeated_header_is_not(read, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 1)
    monkeypatch.setattr(delimited, "COLUMN_CHARACTERS", 1)
    text = "brand,n,y\n" + "Shell,1,a\n" * 99 + "Total,2,b\nbrand,n,y\nEsso,3,a\nEsso,3,a\nTotal,4,b\n"
    X = read(text, target="y")
    assert X.n.tolist() == [1] * 99 + [2, 3, 3, 4]
    assert len(read("brand,n\nEsso,1\nTotal,2\n", like=BANClassifier().fit(X, X.pop("y")))) == 2


def test_a_unit_may_first_appear_late(read):
    assert read(column([0] * 40_000 + [f"${k}" for k in range(1, 30)])).x.sum() == sum(range(30))


def test_a_numeric_gap_marker_matches_by_value(read):
    assert cells(read(column(["-999.0", "1.5"]), na="-999"))["x"] == [None, 1.5]


def test_long_whole_numbers_keep_their_digits_at_prediction(read):
    clf = BANClassifier().fit(pd.DataFrame({"x": [2**53, 2**53 + 1]}), ["p", "q"])
    assert clf.predict(read(column([2**53, 2**53 + 1]), like=clf)).tolist() == ["p", "q"]
