"""Text files whose encoding, names or first rows could be misread."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier, BanlearnError, DataWarning, read_table
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, encoding="utf-8"):
    Path("t.csv").write_bytes(text.encode(encoding))
    return "t.csv"


def fitted(*names):
    X = pd.DataFrame({"mass": np.arange(40) / 4, "cells": np.arange(40) % 3, "colour": ["red", "blue"] * 20})
    return BANClassifier().fit(X[list(names or X)], np.arange(40) > 19)


@pytest.mark.parametrize("option", [None, "cp1252"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding, option):
    path = saved('\ufeff"größe"\tort\r\n1\t東京\r\n', encoding)
    assert read_table(path, encoding=option).to_dict("list") == {"größe": [1], "ort": ["東京"]}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_change_neither_values_nor_line_numbers(end):
    text = 'note,n\n"two\nlines",1\nplain,2\n'
    assert read_table(saved(text.replace("\n", end))).note.tolist() == ["two\nlines", "plain"]
    assert read_table(saved("a  b \n 1  2 \n".replace("\n", end)), "b").to_dict("list") == {"a": [1], "b": [2]}
    with pytest.raises(BanlearnError, match="Line 5 has 1 cell"):
        read_table(saved((text + "short\n").replace("\n", end)))


def test_a_repeated_name_is_renamed_alike_in_training_and_prediction():
    header = "peak,peak,peak.1,class\n"
    path = saved(header + "1,20,300,a\n2,40,600,b\n" * 3 + header + "1,20,300,a\n")
    with pytest.warns(DataWarning) as notices:
        X = read_table(path, "class")
    assert "named 'peak'. The later ones are now 'peak.2'" in str(notices[0].message)
    assert X.iloc[-1].to_dict() == {"peak": 1, "peak.2": 20, "peak.1": 300, "class": "a"}
    y = X.pop("class")
    clf = BANClassifier().fit(X, y)
    with pytest.warns(DataWarning):
        pd.testing.assert_frame_equal(read_table(path, like=clf), X)
    assert list(read_table(saved("n,class,class\n1,a,a\n"), "class", drop=["class.1"])) == ["n", "class"]


@pytest.mark.parametrize(
    "text",
    [
        '"n,colour,class"\n"1,""red, dark"",a"\n"2,blue,b"\n',
        '"n;class",,\n"1,5;a",,\n',
        'n,colour,class\n2,blue,b\n"1,""red, dark"",a"\n',
    ],
)
@pytest.mark.parametrize("options", [{}, {"target": "class"}, {"header": False}])
def test_rows_wrapped_in_quotes_are_named_as_the_cause(text, options):
    with pytest.raises(BanlearnError, match="wrapped whole in quotes"):
        read_table(saved(text), **options)


def test_one_column_of_quoted_commas_is_not_wrapped():
    assert read_table(saved('"name"\n"Lee, A"\n"Roy, B"\n')).name.tolist() == ["Lee, A", "Roy, B"]


@pytest.mark.parametrize("units", ["kg,count,", "kg,10^9/L,name", "(kg),1/ml,-"])
@pytest.mark.parametrize("n_rows", [1, 10])
def test_a_row_of_units_in_a_file_to_predict(units, n_rows):
    path = saved(f"mass,cells,colour\n{units}\n" + "1.5,2,red\n" * n_rows)
    with pytest.warns(DataWarning, match="row of units"):
        assert read_table(path, like=fitted()).to_numpy().tolist() == [[1.5, 2, "red"]] * n_rows


def test_a_first_row_with_any_value_that_the_model_reads_is_data():
    with pytest.raises(BanlearnError, match="may hold units"):
        read_table(saved("mass,colour\nkg,\n1.5,red\n"), like=fitted("mass", "colour"))
    with pytest.raises(BanlearnError, match=r"should hold numbers.*'lost'"):
        read_table(saved("mass,cells,colour\nlost,lost,red\n1.5,2,blue\n"), like=fitted())
    assert len(read_table(saved("mass,cells,colour\nNA,?,green\n1.5,2,blue\n"), like=fitted())) == 2


def test_which_rows_are_predicted_does_not_depend_on_the_columns_in_use():
    with pytest.warns(DataWarning, match="Skipped"):
        table = read_table(saved("id,mass\n1,1.5\nid,mass\n2,\n3,\n4,\n5,\nTotal,1.5\n,\n,\n"), like=fitted("mass"))
    assert table.mass.isna().tolist() == [False, True, True, True, True]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("colour\nred\n", None),
        ("mass,colour\n1.5,red\n", None),
        ("colour,cells,mass\nred,2,lost\n", None),
        ("red\n", False),
    ],
)
def test_columns_that_the_model_left_out_are_not_needed_or_parsed(text, header):
    model = fitted("colour").model_
    schema = replace(model.schema, columns=("mass", "cells", "colour"), unselected=("mass", "cells"))
    model = replace(model, structure=replace(model.structure, schema=schema))
    with PredictionFile.open(saved(text), ReadOptions(model=model, header=header)) as file:
        [(table, _)] = file.tables("Predicting")
    assert {name: cells.text(0) for name, cells in table.columns.items()} == {"colour": "red"}


def test_a_text_that_the_model_learnt_as_a_category_is_no_gap():
    clf = BANClassifier().fit(pd.DataFrame({"vote": ["y", "?"] * 5}), ["a", "b"] * 5)
    assert read_table(saved("vote\ny\n?\n"), like=clf).vote.tolist() == ["y", "?"]
    assert read_table("t.csv", like=clf, na=["?"]).vote.isna().tolist() == [False, True]
