"""A cell that is copied from one table to another is unchanged, whatever their formats."""

import csv
import datetime as dt
import io
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from python_calamine import CalamineWorkbook

from banlearn import BANClassifier, BanlearnError, DataWarning, read_table
from banlearn.export.predictions import writer_for
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile
from tests.support import run

OUTPUTS = [".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"]
ZONE = dt.timezone(dt.timedelta(hours=2))
TEXTS = ["007", " padded ", "a\tb", "two\r\nlines", "SKU_x0041_1", "_x0041_x0042_", "bell\a", "a\uffffb", "e\u0301"]
TEXTS += ["no\xa0break", "a\ufeffb", "NA", "?", "1.10", "2024-01-02T03:00:00+02:00", 'say "hi", twice']

# Each value with its Arrow type, and its text where a format has no exact type for it.
TYPED = {
    "long": (1234567890123456789, pa.int64(), "1234567890123456789"),
    "unsigned": (2**64 - 1, pa.uint64(), "18446744073709551615"),
    "decimal": (Decimal("12345678901234567891.50"), pa.decimal128(22, 2), "12345678901234567891.50"),
    "infinite": (-np.inf, pa.float64(), "-inf"),
    "zoned": (dt.datetime(2024, 1, 2, 3, tzinfo=ZONE), pa.timestamp("ms", "+02:00"), "2024-01-02 03:00:00+02:00"),
    "nanoseconds": (1_000_000_001, pa.timestamp("ns"), "1970-01-01 00:00:01.000000001"),
    "fine time": (1_000_000_001, pa.time64("ns"), "00:00:01.000000001"),
    "old date": (dt.date(1815, 6, 18), pa.date32(), "1815-06-18"),
    "far date": (3_000_000, pa.date32(), "10183-09-21"),
    "negative": (dt.timedelta(hours=-1), pa.duration("us"), "-1 day, 23:00:00"),
    "bytes": (b"\xff\x00", pa.binary(), "0xff00"),
    "category": ("007", pa.dictionary(pa.int32(), pa.string()), "007"),
}


@pytest.fixture(autouse=True)
def _model_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BANClassifier().fit(pd.DataFrame({"x": ["a", "b"]}), ["p", "q"]).save("m.json")


def columns_of(path):
    """By readers that convert nothing."""
    suffix = Path(path).suffix
    if suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if suffix == ".xlsx":
        page = openpyxl.load_workbook(path).active
        rows = [[unescape(cell) if isinstance(cell, str) else cell for cell in row] for row in page.values]
    elif suffix in (".csv", ".tsv"):
        text = io.StringIO(Path(path).read_bytes().decode(), newline="")
        rows = [[cell or None for cell in row] for row in csv.reader(text, delimiter="," if suffix == ".csv" else "\t")]
    else:
        text = Path(path).read_text()
        text = text if suffix == ".json" else f"[{','.join(text.splitlines())}]"
        records = json.loads(text, parse_constant=pytest.fail)
        rows = [records[0], *(record.values() for record in records)]
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def kept(source, suffix, *names):
    run("predict", "m.json", source, "-o", f"out{suffix}", *(f"--keep={name}" for name in names))
    columns = columns_of(f"out{suffix}")
    return {name: columns[name] for name in names}


def write(path, *blocks):
    with Path(path).open("wb") as stream:
        writer_for(Path(path).suffix)(stream, list(blocks[0]), blocks)
    return path


@pytest.mark.parametrize("suffix", OUTPUTS)
@pytest.mark.parametrize("source", ["in.csv", "in.jsonl", "in.parquet", "in.xlsx"])
def test_texts(source, suffix):
    texts = [text for text in TEXTS if source != "in.xlsx" or "\uffff" not in text]  # calamine leaves it escaped
    write(source, pd.DataFrame({"x": "a", "id": texts}))
    assert kept(source, suffix, "id") == {"id": texts}


@pytest.mark.parametrize("suffix", OUTPUTS)
def test_typed_values_beside_nulls(suffix):
    table = pa.table({name: pa.array([value, None], kind) for name, (value, kind, _) in TYPED.items()})
    pq.write_table(table.append_column("x", pa.array(["a", "b"])), "in.parquet")
    if suffix == ".parquet":
        run("predict", "m.json", "in.parquet", "-o", "out.parquet", *(f"--keep={name}" for name in TYPED))
        assert pq.read_table("out.parquet", columns=list(TYPED)).equals(table)
    else:
        columns = kept("in.parquet", suffix, *TYPED)
        assert {name: [str(cell), gap] for name, (cell, gap) in columns.items()} == {
            name: [text, None] for name, (_, _, text) in TYPED.items()
        }


def test_a_workbook_has_its_own_types_where_they_are_exact():
    values = [7, 0.1 + 0.2, True, dt.time(18, 30), dt.datetime(2024, 1, 2, 3), dt.timedelta(hours=30), "A7", None]
    write("in.xlsx", {"x": np.array(["a"] * len(values)), "id": np.array(values, object)})
    assert [(type(each), each) for each in kept("in.xlsx", ".xlsx", "id")["id"]] == [(type(v), v) for v in values]
    texts = ["7", "0.30000000000000004", "True", "18:30:00", "2024-01-02 03:00:00", "1 day, 6:00:00", "A7", None]
    assert kept("in.xlsx", ".csv", "id") == kept("in.xlsx", ".parquet", "id") == {"id": texts}
    write("money.xlsx", {"price": pa.array([Decimal("1.50")]), "ratio": pa.array([0.1], pa.float32())})
    price, ratio = openpyxl.load_workbook("money.xlsx").active[2]
    assert (price.value, price.number_format, ratio.value) == (1.5, "0.00", 0.1)


def test_json_and_arff_keep_their_long_numbers_and_nested_values():
    Path("in.jsonl").write_text('{"x": "a", "id": 123456789012345678901, "box": {"k": [1, Infinity]}}\n{"x": "b"}\n')
    assert kept("in.jsonl", ".json", "id", "box") == {
        "id": [123456789012345678901, None],
        "box": [{"k": [1, "inf"]}, None],
    }
    assert kept("in.jsonl", ".parquet", "id") == {"id": ["123456789012345678901", None]}
    Path("in.arff").write_text("@attribute x {a,b}\n@attribute id numeric\n@data\na,1234567890123456789\nb,?\n")
    assert kept("in.arff", ".parquet", "id") == {"id": [1234567890123456789, None]}


def test_a_kept_attribute_is_not_converted_and_skipped_rows_are_not_copied():
    X = pd.DataFrame({"at": [dt.time(k) for k in range(20)], "mass": np.arange(20) / 4})
    BANClassifier().fit(X, np.arange(20) > 9).save("m.json")
    Path("in.csv").write_text("id;at;mass\n1;18:30;1,50\nid;at;mass\n2;6:05 PM;NA\nTotal;;1,50\n")
    assert kept("in.csv", ".csv", "at", "mass") == {"at": ["18:30", "6:05 PM"], "mass": ["1,50", "NA"]}


@given(st.lists(st.text(st.characters(codec="utf-8", max_codepoint=255) | st.sampled_from(["_", "x"]), min_size=1)))
def test_calamine_reads_back_any_text(texts):
    write("t.xlsx", {"text": np.array(texts, object)})
    page = CalamineWorkbook.from_path("t.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert page.to_python() == [["text"], *([t] for t in texts)]


def test_parquet_takes_its_types_from_all_the_blocks():
    first = pd.DataFrame({"reason": [None], "size": [1], "id": [5]})
    write("t.parquet", first, pd.DataFrame({"reason": ["age"], "size": [1.5], "id": ["A7"]}))
    assert columns_of("t.parquet") == {"reason": [None, "age"], "size": [1, 1.5], "id": ["5", "A7"]}


def test_what_a_format_cannot_hold_is_named():
    with pytest.raises(BanlearnError, match="32,767 characters, and 'note' has more"):
        write("t.xlsx", pd.DataFrame({"note": ["a" * 40_000]}))
    with pytest.warns(DataWarning, match="apostrophe before texts in 'note'"):
        assert columns_of(write("t.csv", pd.DataFrame({"note": ["=1+1"]}))) == {"note": ["'=1+1"]}


@pytest.mark.parametrize("n_rows", [1, 3000], ids=["under the archive", "under the sheet"])
def test_a_full_disk_leaves_one_line_and_the_old_workbook(n_rows):
    resource = pytest.importorskip("resource")
    Path("in.csv").write_text("x\n" + "a\n" * n_rows)
    Path("out.xlsx").write_text("old")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "banlearn", "predict", "m.json", "in.csv", "-o", "out.xlsx"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, len(done.stderr.splitlines()), Path("out.xlsx").read_text()) == (1, 1, "old"), done.stderr
    assert "too large" in done.stderr


def filled(source, suffix, values):
    """With those values in the second row."""
    X = read_table(source, drop=["id"])
    model = BANClassifier().fit(X, np.arange(len(X)) % 2).model_
    with PredictionFile.open(source, ReadOptions(model=model, keep_all=True)) as file:
        fills = {name: (np.array([1]), pd.Series([value])) for name, value in values.items() if name != "id"}
        blocks = [file.filled(copies, fills) for _, copies in file.tables_and_copies("Filling")]
    return write(f"out{suffix}", *blocks)


def test_gaps_are_filled_as_the_file_spells_its_values():
    Path("in.csv").write_text("id;mass;share;day;colour\n007;1,50;5%;31/01/2024;red\n;NA;;?;\n")
    values = {"mass": 2.25, "share": 0.07, "day": pd.Timestamp(2024, 2, 3), "colour": None}
    assert columns_of(filled("in.csv", ".csv", values)) == {
        "id": ["007", None],
        "mass": ["1,50", "2,25"],
        "share": ["5%", "7%"],
        "day": ["31/01/2024", "2024-02-03"],
        "colour": ["red", None],
    }


def test_gaps_are_filled_in_the_columns_own_types():
    columns = {
        "id": (pa.int64(), 2**62, None, None),
        "count": (pa.int8(), 1, 2.6, 3),
        "price": (pa.decimal128(5, 2), Decimal("1.50"), 2.25, Decimal("2.25")),
        "day": (pa.date32(), dt.date(2024, 1, 1), pd.Timestamp(2024, 2, 3, 12), dt.date(2024, 2, 3)),
        "seen": (pa.timestamp("ms", "+02:00"), 0, pd.Timestamp(0), 0),
        "at": (pa.time32("ms"), dt.time(1), dt.time(2), dt.time(2)),
        "flag": (pa.bool_(), False, "True", True),
        "colour": (pa.dictionary(pa.int32(), pa.string()), "red", "blue", "blue"),
    }
    table = pa.table({name: pa.array([first, None], kind) for name, (kind, first, _, _) in columns.items()})
    pq.write_table(table, "in.parquet")
    result = pq.read_table(filled("in.parquet", ".parquet", {name: each[2] for name, each in columns.items()}))
    assert result.equals(pa.table({name: pa.array([a, b], kind) for name, (kind, a, _, b) in columns.items()}))


def test_gaps_in_json_are_filled_with_the_types_of_the_other_cells():
    Path("in.jsonl").write_text('{"id": 1, "n": 1, "flag": false, "day": "2024-01-31"}\n{"id": 2, "n": "NA"}\n')
    values = {"n": 2.0, "flag": "True", "day": pd.Timestamp(2024, 2, 3)}
    last = Path(filled("in.jsonl", ".jsonl", values)).read_text().splitlines()[-1]
    assert last == '{"id": 2, "n": 2, "flag": true, "day": "2024-02-03"}'


def test_dates_stay_dates():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-31", None])})
    assert columns_of(write("t.csv", days)) == {"day": ["2024-01-31", None]}
    moments = [dt.datetime(2024, 1, 31), dt.datetime(2024, 1, 31, 6), None]
    write("in.xlsx", pd.DataFrame({"x": "a", "seen": moments}))
    assert kept("in.xlsx", ".parquet", "seen") == {"seen": moments}


def test_a_gap_among_a_workbooks_dates_gets_a_date():
    write("in.xlsx", pd.DataFrame({"id": [1, 2], "day": [dt.date(2024, 1, 31), None]}))
    result = filled("in.xlsx", ".csv", {"day": pd.Timestamp(2024, 2, 3, 12)})
    assert columns_of(result)["day"] == ["2024-01-31", "2024-02-03"]
