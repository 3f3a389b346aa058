"""Files as people and their programs save them."""

import datetime as dt
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from banlearn import BANClassifier, BanlearnError, DataWarning, load, read_table
from tests.support import run

ROWS = [f"{k % 4},{k}.5,{'ab'[k % 2]}" for k in range(20)]
CLEAN = {"n": [k % 4 for k in range(20)], "mass": [k + 0.5 for k in range(20)], "class": ["a", "b"] * 10}


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_file(*lines, name="t.csv", encoding="utf-8"):
    Path(name).write_text("\n".join(lines) + "\n", encoding)
    return name


def workbook(columns, merge=None, **cells):
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    if merge:
        book.active.merge_cells(merge)
    book.save("t.xlsx")
    return "t.xlsx"


def parquet(columns, **options):
    pq.write_table(pa.table(columns), "t.parquet", **options)
    return "t.parquet"


@pytest.mark.parametrize(
    "lines",
    [
        ["n,mass,class", "count,kg,", *ROWS],
        ["n,mass,class", "discrete,continuous,discrete", ",,class", *ROWS],
        ["n,mass,class", *ROWS[:9], '\ufeff"N", Mass ,CLASS', *ROWS[9:]],
    ],
)
def test_rows_that_are_not_data_are_skipped_with_a_notice(lines):
    with pytest.warns(DataWarning, match="Skipped"):
        assert read_table(text_file(*lines), "class").to_dict("list") == CLEAN


@pytest.mark.parametrize(
    "lines",
    [
        ["n,mass,class,", *ROWS],
        ["n,mass,class", *(row + "," for row in ROWS)],
        ["  n   mass class", *("  " + row.replace(",", "   ") for row in ROWS)],
        ['"n" "mass" "class"', *(f'"{k}" {row.replace(",", " ")}' for k, row in enumerate(ROWS))],
        ['"n", "mass", "class"', *('"' + row.replace(",", '", "') + '"' for row in ROWS)],
    ],
)
@pytest.mark.parametrize("target", ["class", None])
def test_layouts(lines, target):
    assert read_table(text_file(*lines, name="t.txt"), target)[list(CLEAN)].to_dict("list") == CLEAN


def test_a_file_without_a_header_is_refused_and_the_cure_is_remembered():
    with pytest.raises(BanlearnError, match="header=False"):
        read_table(text_file(*ROWS))
    assert "--no-header" in run("fit", "t.csv", "-t", "x2", fails=True).stderr
    run("fit", "t.csv", "-t", "x2", "--no-header", "-o", "m.json")
    assert run("predict", "m.json", "t.csv").stdout.split() == ["prediction", *CLEAN["class"]]
    assert list(read_table(text_file("2019,2020,2021", "5,6,7", "8,9,1"))) == ["2019", "2020", "2021"]


def test_values_spelt_like_the_names_are_data():
    assert len(read_table(text_file("a,b", *["a,b", "a,a", "b,b", "b,a", "c,c"] * 2), "b")) == 10


def test_what_is_ambiguous_about_rows_is_refused():
    with pytest.raises(BanlearnError, match="another order"):
        read_table(text_file("n,mass,class", *ROWS, "mass,n,class", *ROWS), "class")
    with pytest.raises(BanlearnError, match="may hold units"):
        read_table(text_file("n,class", "kg,label", *["1,a", "2,b"] * 5), "class")
    with pytest.raises(BanlearnError, match=r"Line 2 .*quotes"):
        read_table(text_file("part\tclass", '" pipe\ta', "rod\tb", 'bar 3"\ta', name="t.tsv"), "class")


def test_one_run_reports_every_fault():
    with pytest.raises(BanlearnError, match=r"(?s)Line 3 .*Line 5 "):
        read_table(text_file("a,b", "1,2", "3", "4,5", "6,7,8"))
    with pytest.raises(BanlearnError, match=r"(?s)'day' holds dates.*'word' has values"):
        read_table(text_file("day,word", "01/02/2024,Yes", "03/04/2024,yes"))


def test_a_gap_marker_can_name_its_column_and_never_empties_a_class_unasked():
    text_file("dose,class", *(f"{'none' if k % 10 == 0 else k},{['none', 'mild'][k % 2]}" for k in range(60)))
    with pytest.raises(BanlearnError, match="'none' is a class"):
        read_table("t.csv", "class", na=["none"])
    for na in ({"dose": "none"}, ["Dose=none"]):
        table = read_table("t.csv", "class", na=na)
        assert (table.dose.isna().sum(), table["class"].nunique()) == (6, 2)


def test_numeric_makes_stray_words_gaps_also_at_prediction():
    text_file("mass,class", *(f"{k}.5,{'ab'[k % 2]}" for k in range(100)), *(f"lost {k},a" for k in range(9)))
    assert "--numeric mass" in run("fit", "t.csv", "-t", "class", fails=True).stderr
    run("fit", "t.csv", "-t", "class", "--numeric", "mass", "-o", "m.json")
    with pytest.warns(DataWarning, match="'lost 0'.* as gaps"):
        assert read_table("t.csv", like=load("m.json")).mass.isna().sum() == 9


def test_money_decimal_commas_and_repeated_names():
    assert read_table(text_file("budget", "$56.7M", "$900K", "$1bn", "$12")).budget.tolist() == [56.7e6, 9e5, 1e9, 12]
    assert read_table(text_file("depth", "-12,5", "3,25")).depth.tolist() == [-12.5, 3.25]
    assert list(read_table(text_file("a,note,note", "1,u,v"), drop=["note"])) == ["a"]


def test_the_encoding_is_remembered_and_a_byte_order_mark_outranks_it():
    text_file("drink,class", *["café,a", "thé,b"] * 3, encoding="cp1252")
    assert "utf-8," not in run("fit", "t.csv", "-t", "class", fails=True).stderr
    run("fit", "t.csv", "-t", "class", "--encoding", "cp1252", "-o", "m.json")
    for encoding in ("cp1252", "utf-8-sig"):
        assert read_table(text_file("drink", "thé", encoding=encoding), like=load("m.json")).drink[0] == "thé"


def test_a_workbooks_types_are_believed():
    columns = {
        "mass": [1.125, 2.125, "3,5"],
        "version": ["1.1", "1.10", "2"],
        "wait": [dt.timedelta(hours=hours) for hours in (3, 30, 50)],
        "region": ["north", None, "south"],
        "ratio": [1.5, "#DIV/0!", 2.5],
    }
    with pytest.warns(DataWarning, match="#DIV/0! as gaps, in 'ratio'"):
        table = read_table(workbook(columns, merge="D2:D3", G3="check this"))
    expected = pd.DataFrame(columns | {"mass": [1.125, 2.125, 3.5], "region": ["north", "north", "south"]})
    pd.testing.assert_frame_equal(table, expected.assign(ratio=[1.5, np.nan, 2.5]), check_dtype=False)
    with pytest.raises(BanlearnError, match="A3 has a formula"):
        read_table(workbook({"twice": [2, "=A2*2", 6], "y": [1, 2, 3]}))


def test_parquets_types_are_believed():
    columns = {"zip": [str(90_000 + k) for k in range(20)], "raw": [b"ab"] * 20, "end": [dt.datetime(9999, 1, 1)] * 20}
    table = read_table(parquet(columns | {"box": [[1]] * 20}, use_deprecated_int96_timestamps=True), drop=["box"])
    assert table.iloc[0].tolist() == ["90000", "ab", dt.datetime(9999, 1, 1)]
    with pytest.raises(BanlearnError, match="'box' holds list"):
        read_table("t.parquet")
    pd.DataFrame(CLEAN).to_parquet("parts", partition_cols=["n"])
    assert read_table("parts").sort_values("mass")[list(CLEAN)].to_dict("list") == CLEAN


def test_arff_is_read_by_wekas_grammar():
    head = [
        "@relation r",
        "@attribute\t'start date' date 'yyyy-dd-MM' % odd",
        "@attribute n integer",
        "@ATTRIBUTE c{a,'b c'}",
    ]
    text_file(*head, "@data", "2024-01-02\t1.5\t'b c' % checked", "{0 2024-02-01}", name="t.arff")
    days = [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 1, 2)]
    assert read_table("t.arff").to_dict("list") == {"start date": days, "n": [1.5, 0], "c": ["b c", "a"]}
    with pytest.raises(BanlearnError, match=r"Line 6 .*weight"):
        read_table(text_file(*head, "@data", "?,1,a,{2}", name="t.arff"))


def test_durations_and_times_of_day_show_their_units():
    X = pd.DataFrame({"wait": pd.to_timedelta(np.arange(40), unit="D"), "at": [dt.time(k // 2) for k in range(40)]})
    clf = BANClassifier().fit(X, [0] * 20 + [1] * 20)
    assert [clf.probability_table(name).columns[0] for name in X] == ["<=19 days, 12:00:00", "<=09:30"]
    X.to_csv("t.csv", index=False)
    np.testing.assert_array_equal(clf.predict_proba(read_table("t.csv", like=clf)), clf.predict_proba(X))


@pytest.mark.parametrize(
    ("name", "reader"), [("out.xlsx", partial(pd.read_excel, engine="openpyxl")), ("out.parquet", pd.read_parquet)]
)
def test_predictions_as_a_workbook_or_parquet_keep_text_as_text(name, reader):
    clf = BANClassifier().fit(pd.DataFrame({"x": ["a", "b"]}), ["=1+1", "v"])
    clf.save("m.json")
    run("predict", "m.json", text_file("x", "a", "b"), "--proba", "-o", name)
    assert reader(name).prediction.tolist() == ["=1+1", "v"]
    np.testing.assert_allclose(reader(name).iloc[:, 1:], clf.predict_proba(pd.DataFrame({"x": ["a", "b"]})))


def test_a_polars_enum_keeps_its_order():
    pl = pytest.importorskip("polars")
    X = pl.DataFrame({"grade": pl.Series(["mid", "low", "high"], dtype=pl.Enum(["low", "mid", "high"]))})
    with warnings.catch_warnings(action="error"):
        assert list(BANClassifier().fit(X, [0, 0, 1]).probability_table("grade")) == ["low", "mid", "high"]


def test_an_open_document_sheet_reads_as_its_csv():
    table = pd.DataFrame({"dose": [1.5, 2, None], "class": ["a", "b", "a"]})
    table.to_excel("t.ods", index=False)
    table.to_csv("t.csv", index=False)
    pd.testing.assert_frame_equal(read_table("t.ods"), read_table("t.csv"))


def test_a_model_fitted_in_python_remembers_how_its_file_was_read():
    days = pd.date_range("2024-01-01", periods=60).strftime("%d/%m/%Y")
    table = pd.DataFrame({"score": [-9, 1.5, 2.5] * 20, "day": days, "class": ["a", "b"] * 30})
    table.to_csv("train.csv", index=False)
    table[:3].to_csv("new.csv", index=False)
    X = read_table("train.csv", na=["-9"])
    clf = BANClassifier().fit(X.drop(columns="class")[:50], X["class"][:50])
    pd.testing.assert_frame_equal(read_table("new.csv", like=clf), X[["score", "day"]][:3])
