"""Folders of Parquet files, formulas in workbooks, JSON, and the files of statistics packages."""

import datetime as dt
import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

from banlearn import BANClassifier, BanlearnError, load, read_table
from banlearn.reading import json_rows
from tests.support import run


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def part(name, **columns):
    path = Path("parts", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def test_parts_and_their_folders_come_in_natural_order_and_codes_stay_as_written():
    places = [(month, k) for month in (2, 10) for k in (2, 10)]
    for n, (month, k) in enumerate(places):
        part(f"month={month}/zip=00{k}/city=S%C3%A3o%20Paulo/part.{k}.parquet", n=[n])
    part("month=11/zip=__HIVE_DEFAULT_PARTITION__/part.0.parquet", n=[4])
    Path("parts/_SUCCESS").touch()
    assert cells(read_table("parts")) == {
        "n": [0, 1, 2, 3, 4],
        "month": [2, 2, 10, 10, 11],
        "zip": ["002", "0010", "002", "0010", None],
        "city": ["São Paulo"] * 4 + [None],
    }


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (None, [1.5], [None, 1.5]),
        ([None], ["a"], [None, "a"]),
        ([1], [1.5], [1, 1.5]),
        (pa.array([1], pa.int8()), [2**60 + 1, None], [1, 2**60 + 1, None]),
        (pa.array([None], pa.float64()), ["a"], [None, "a"]),
        (pa.array([None], pa.float64()), [dt.datetime(2024, 1, 2)], [None, dt.datetime(2024, 1, 2)]),
        ([7], ["A7"], ["7", "A7"]),
        (pa.array(["a"]).dictionary_encode(), ["b"], ["a", "b"]),
    ],
)
def test_all_the_parts_settle_a_columns_type(first, second, expected):
    part("0.parquet", n=[0], **({} if first is None else {"v": first}))
    part("1.parquet", v=second, n=[1] * len(second))
    assert cells(read_table("parts"))["v"] == expected


def test_a_partition_that_is_also_in_its_files_is_read_once():
    part("n=1/0.parquet", n=[1], v=["a"])
    assert cells(read_table("parts")) == {"n": [1], "v": ["a"]}


@pytest.mark.parametrize("folder", ["parts", "parts/data"])
@pytest.mark.parametrize(("log", "system"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")])
def test_a_table_with_old_versions_is_refused_by_name(folder, log, system):
    part("data/0.parquet", n=[1])
    Path("parts", log).parent.mkdir()
    Path("parts", log).write_text("{}")
    with pytest.raises(BanlearnError, match=system):
        read_table(folder)


def scripted_workbook(results=None):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet("notes").write("B3", "=1+1")
        page = book.add_worksheet("data")
        page.write_row(0, 0, ["=TODAY()"])
        page.write_row(1, 0, ["name", "n", "twice"])
        for n in range(3):
            page.write_row(n + 2, 0, [f"r{n}", n])
            page.write_formula(n + 2, 2, f"=B{n + 3}*2", None, results[n] if results else 0)
        page.write_row(5, 0, ["Total", "=SUM(B3:B5)"])
    return "t.xlsx"


@pytest.mark.filterwarnings("ignore:Skipped 1 row of totals")
def test_only_an_uncomputed_formula_among_the_cells_in_use_is_refused():
    with pytest.raises(BanlearnError, match="C3 has a formula"):
        read_table(scripted_workbook(), "n")
    assert read_table("t.xlsx", "n", drop=["twice"]).n.tolist() == [0, 1, 2]
    assert read_table(scripted_workbook([0, 2, 4]), "n").twice.tolist() == [0, 2, 4]


def test_a_last_row_of_uncomputed_formulas_is_not_lost():
    book = openpyxl.Workbook()
    for row in [["a", "b"], [1, 2], ["=A2", "=B2"]]:
        book.active.append(row)
    book.save("t.xlsx")
    with pytest.raises(BanlearnError, match="A3 has a formula"):
        read_table("t.xlsx")


@pytest.mark.filterwarnings("ignore:Skipped 1 row of totals")
def test_zeros_and_empty_texts_that_a_spreadsheet_computed_are_values():
    with zipfile.ZipFile(scripted_workbook()) as script, zipfile.ZipFile("saved.xlsx", "w") as saved:
        for name in script.namelist():
            content = script.read(name).replace(b' fullCalcOnLoad="1"', b"")
            saved.writestr(name, content.replace(b"><f>B4*2</f><v>0</v>", b' t="str"><f>B4*2</f><v></v>'))
    assert cells(read_table("saved.xlsx", "n"))["twice"] == [0, None, 0]


ROWS = [{"size": 1, "zip": "007", "class": "a"}, {"class": "b", "size": "NA", "day": "2024-01-31"}]
ROWS += [{"size": 2.5, "zip": None, "class": "a", "box": {"k": 1}}]
LINES = "\n".join(map(json.dumps, ROWS)) + "\n\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", LINES.encode()),
        ("t.txt", LINES.replace("\n", "\r\n").encode("utf-16")),
        ("t.json.gz", gzip.compress(LINES.encode())),
        ("t.json", json.dumps(ROWS, indent=2).encode("utf-8-sig")),
    ],
    ids=["lines", "another suffix", "compressed", "list"],
)
@pytest.mark.parametrize("block_rows", [1, 100])
def test_json(name, content, block_rows, monkeypatch):
    monkeypatch.setattr(json_rows, "BLOCK_ROWS", block_rows)
    Path(name).write_bytes(content)
    assert cells(read_table(name, "class", drop=["box"])) == {
        "size": [1, None, 2.5],
        "zip": ["007", None, None],
        "class": ["a", "b", "a"],
        "day": [None, pd.Timestamp(2024, 1, 31), None],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LINES, "'box' holds lists or objects"),
        ('{"a": 1}\n{"a": \n', "Line 2 "),
        ("[1, 2]", "not objects"),
        ("", "empty"),
    ],
)
def test_json_that_is_no_table_is_refused(text, cause):
    Path("t.jsonl").write_text(text)
    with pytest.raises(BanlearnError, match=cause):
        read_table("t.jsonl")


def test_a_format_that_is_not_read_is_not_blamed_on_its_encoding():
    Path("t.rds").write_bytes(gzip.compress(b"X\n"))
    with pytest.raises(BanlearnError, match=r"doesn't read \.rds"):
        read_table("t.rds")


SURVEY = pd.DataFrame({"age": [21.0, 34, 90, 999] * 5, "trust": [3.0, 1, 2, 9] * 5, "vote": [1.0, 2, 2, 1] * 5})
LABELS = {"age": {90: "90 or older"}, "trust": {1: "low", 2: "mid", 3: "high"}, "vote": {1: "for", 2: "against"}}


def spss_file():
    pyreadstat.write_sav(
        SURVEY.assign(day=dt.date(2024, 1, 31)),
        "t.sav",
        variable_value_labels=LABELS,
        missing_ranges={"age": [{"lo": 998, "hi": 999}], "trust": [9]},
        variable_measure={"trust": "ordinal"},
    )
    return "t.sav"


def stata_file():
    frame = SURVEY.astype(object).assign(day=dt.date(2024, 1, 31))
    frame.loc[3::4, ["age", "trust"]] = "a"  # Stata's .a
    gaps = {"age": ["a"], "trust": ["a"]}
    pyreadstat.write_dta(frame, "t.dta", variable_value_labels=LABELS, missing_user_values=gaps)
    return "t.dta"


@pytest.mark.parametrize("write", [spss_file, stata_file])
def test_value_labels_and_declared_gaps(write):
    assert cells(read_table(write(), "vote")[:4]) == {
        "age": [21, 34, 90, None],
        "trust": ["high", "low", "mid", None],
        "vote": ["for", "against", "against", "for"],
        "day": [pd.Timestamp(2024, 1, 31)] * 4,
    }
    assert cells(read_table(write(), numeric=["trust"])[:4])["trust"] == [3, 1, 2, None]


def test_an_ordinal_variable_keeps_its_order_and_a_model_of_codes_gets_codes():
    assert list(read_table(spss_file()).trust.cat.categories) == ["low", "mid", "high"]
    clf = BANClassifier().fit(SURVEY[["trust"]], SURVEY.vote)
    assert cells(read_table("t.sav", like=clf)[:4]) == {"trust": [3, 1, 2, None]}
    clf.save("m.json")
    assert json.loads(run("evaluate", "t.sav", "--model", "m.json", "--json").stdout)["rows"] == len(SURVEY)


def test_statas_short_floats_and_sas_transport_files():
    pd.DataFrame({"ratio": np.float32([0.3, 0.1]), "x": ["a", "b"]}).to_stata("t.dta", write_index=False)
    BANClassifier().fit(pd.DataFrame({"x": ["a", "b"]}), ["p", "q"]).save("m.json")
    assert run("predict", "m.json", "t.dta", "--keep", "ratio").stdout.split()[1:] == ["0.3,p", "0.1,q"]
    pyreadstat.write_xport(SURVEY, "t.xpt")
    assert cells(read_table("t.xpt")) == cells(SURVEY)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.jsonl"])
def test_read_table_gives_the_model_that_the_command_does(name):
    minutes = np.arange(0, 1440, 7)
    table = pd.DataFrame({"at": [dt.time(*divmod(k, 60), 20) for k in minutes], "late": (minutes > 1100).astype(int)})
    table.loc[3, "at"] = None
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    table.to_json("t.jsonl", orient="records", lines=True)
    table.to_excel("t.xlsx", index=False)
    run("fit", name, "-t", "late", "-o", "m.json")
    X = read_table(name, "late")
    assert cells(X) == cells(table)
    clf = BANClassifier().fit(X[["at"]], X.late)
    assert clf.model_.schema.attributes == load("m.json").model_.schema.attributes
    assert clf.to_sql("t") == load("m.json").to_sql("t")
