import io
import json
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier, load, read_table
from banlearn.data.row_sample import RowSample
from banlearn.reading import delimited, parquet
from tests.support import AWKWARD, DATA, assert_same_model, awkward_table, load_data, run

GERMAN = DATA / "german.csv"


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False, dtype={"id": str, "prediction": str})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 20_000)
    monkeypatch.setattr(delimited, "COLUMN_CHARACTERS", 1)
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 1)
    monkeypatch.setattr(parquet, "FEWEST_ROWS", 150)


def test_fit_show_predict_explain_and_export_agree_with_the_library(german, folder):
    X, y = german
    clf = BANClassifier("aic", bins=3, costs=[[0, 5], [1, 0]], required_arcs=[("age", "job")]).fit(X, y)
    options = ["--criterion", "aic", "--bins", 3, "--costs", "[[0,5],[1,0]]", "--require", "age -> job"]
    fit = run("fit", GERMAN, "--target", "class", "-o", "m.json", "--export", "g.dot", *options)
    assert fit.stdout == run("show", "m.json").stdout == clf.summary() + "\n"
    assert json.loads(run("show", "m.json", "--json").stdout)["mdl"] == pytest.approx(clf.structure_.mdl)
    table = json.loads(run("show", "m.json", "--table", "job", "--json").stdout)
    np.testing.assert_allclose(table["table"], clf.probability_table("job"))

    X.assign(id="007").iloc[:, ::-1].rename(columns=str.title).to_csv("new.csv", index=False, sep=";")
    predicted = frame(run("predict", "m.json", "new.csv", "--proba", "--keep", "Id"))
    assert list(predicted) == ["Id", "prediction", "P(bad)", "P(good)"]
    assert predicted.prediction.tolist() == clf.predict(X).tolist()
    np.testing.assert_allclose(predicted.iloc[:, 2:], clf.predict_proba(X))
    run("predict", "m.json", "-", "-o", "out.json", "--keep", "id", stdin=(folder / "new.csv").read_text())
    assert json.loads((folder / "out.json").read_text())[1] == {"Id": "007", "prediction": clf.predict(X)[1]}

    why = json.loads(run("explain", "m.json", GERMAN, "--row", 3, "--json", "--plot", "why.svg").stdout)
    assert why["log_odds"] == pytest.approx(clf.explain(X).iloc[3].sum())
    assert "radio/tv" in run("explain", "m.json", GERMAN).stdout
    assert "<0 as lt_0" in run("export", "m.json", "g.bif").stderr
    assert {"g.dot", "g.bif", "why.svg"} <= {path.name for path in folder.iterdir()}


def test_evaluate(german):
    result = json.loads(run("evaluate", GERMAN, "-t", "class", "--tune", "--folds", 3, "--json").stdout)
    models = result["models"]
    assert list(models) == ["tuned BAN", "BAN", "naive Bayes", "TAN", "majority class"]
    assert models["majority class"]["accuracy"] == 0.7
    assert np.sum(result["confusion"], axis=1).tolist() == [300, 700]
    assert np.trace(result["confusion"]) / 1000 == models["tuned BAN"]["accuracy"] > 0.72


def test_evaluate_is_not_fooled_by_noise():
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.integers(9, size=(200, 40))).assign(y=rng.integers(2, size=200)).to_csv("t.csv", index=False)
    assert json.loads(run("evaluate", "t.csv", "-t", "y", "--json").stdout)["models"]["TAN"]["accuracy"] < 0.6
    assert "majority class" in run("evaluate", "t.csv", "-t", "y").stdout


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("table", ["soybean-large", "german"])
def test_a_streamed_fit_equals_the_one_in_memory(small_blocks, table, name):
    X, y = load_data(table)
    rows = X.assign(label=y).sort_values("label")
    rows.to_csv(name, index=False) if name == "t.csv" else rows.to_parquet(name)
    run("fit", name, "-t", "label", "-o", "m.json", "--criterion", "aic")
    clf = BANClassifier("aic").fit(X, y)
    assert_same_model(load("m.json"), clf, X)
    assert frame(run("predict", "m.json", name)).prediction.tolist() == clf.predict(rows[X.columns]).tolist()
    why = json.loads(run("explain", "m.json", name, "--row", 600, "--json").stdout)
    assert why["log_odds"] == pytest.approx(clf.explain(rows[X.columns]).iloc[600].sum())


def test_cut_points_and_kinds_come_from_the_whole_file(small_blocks, monkeypatch):
    at_most = RowSample.at_most
    monkeypatch.setattr(RowSample, "at_most", lambda sample, *_: at_most(sample, 1000))
    late = ["1"] * 19_999 + ["other"]
    pd.DataFrame({"x": np.arange(20_000) / 2, "late": late, "y": np.arange(20_000) // 10_000}).to_csv(
        "t.csv", index=False
    )
    run("fit", "t.csv", "-t", "y", "-o", "m.json")
    x, late = load("m.json").structure_.schema.attributes
    assert x.cuts == pytest.approx([5000], abs=50)
    assert late.values == ("1", "other")


def test_a_file_to_predict_is_read_as_the_training_file_was(folder):
    lines = [
        f"{k},5;{k + 1:02}/03/2024;{'Yes' if k % 2 else 'unknown'};{'=SUM(A1)' if k > 9 else '-1'}" for k in range(20)
    ]
    (folder / "train.csv").write_text("\n".join(["x;day;word;y", *lines]))
    run("fit", "train.csv", "-t", "y", "-o", "m.json", "--na", "unknown")
    (folder / "new.csv").write_text("x;day;word\n1,234;;YES\n;12/03/2024;unknown\n")
    result = run("predict", "m.json", "new.csv")
    assert result.stdout == "prediction\n-1\n'=SUM(A1)\n" and "not seen" not in result.stderr
    assert read_table("new.csv", like=load("m.json")).x[0] == 1.234


def test_every_row_gets_a_prediction_even_if_it_has_no_values(vote, folder):
    X, y = vote
    assert X.isna().all(axis=1).any()
    BANClassifier().fit(X, y).save("m.json")
    X.to_excel("t.xlsx", index=False)
    text = X.rename(columns=lambda name: name.replace("-", " ")).to_csv(index=False)
    (folder / "t.csv").write_text(text + "\n" + ("," * 15 + "\n") * 3)
    for name in ("t.csv", "t.xlsx"):
        np.testing.assert_allclose(
            frame(run("predict", "m.json", name, "--proba")).iloc[:, 1:], load("m.json").predict_proba(X)
        )


def test_awkward_names_are_shown_whole_and_control_characters_are_not_obeyed():
    X, y = awkward_table()
    X.assign(**{"\x1b[2Jwipe": 1, y.name: y}).to_csv("t.csv", index=False)
    shown = run("fit", "t.csv", "-t", y.name, "--case", "keep").stdout
    assert all(f"  {name} " in shown for name in [*AWKWARD, "\\x1b[2Jwipe"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit nowhere.csv -t class", "nowhere.csv: No such file"),
        ("fit t.csv -t label", "no column 'label', which --target names"),
        ("fit t.csv -t class --drop nobody", "which --drop names"),
        ("fit t.csv -t class --search exhaustive", "--search exact"),
        ("fit t.csv -t class --tune --penalty 2", "can't be used with --penalty"),
        ("fit t.csv -t class --bins many", "--bins must be"),
        ("fit t.csv -t class --encoding klingon", "--encoding is"),
        ("fit t.csv -t class -o t.csv", "would overwrite"),
        ("fit t.csv -t class -o m.json --export m.json", "would overwrite"),
        ("fit t.csv -t class -o m.json --export g.docx", "must be one of .dot"),
        ("fit t.csv -t class -o nowhere/m.json", "folder is missing"),
        ("predict m.json short.csv -o old.csv", "no column 'age', which the model needs"),
        ("predict t.csv t.csv", "not a banlearn model"),
        ("explain m.json t.csv --row 1000", "--row is 1000"),
        ("export m.json m.json", "would overwrite"),
        ("show m.json --table nobody", "'nobody' is not in the network"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(arguments, message, german, folder):
    X, y = german
    X.assign(**{"class": y}).to_csv("t.csv", index=False)
    X.drop(columns="age").to_csv("short.csv", index=False)
    BANClassifier().fit(X, y).save("m.json")
    (folder / "old.csv").write_text("old")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(*arguments.split(), fails=True)
    assert message in result.stderr and not result.stdout
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_help_has_examples_and_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "banlearn", "fit", "--help"], capture_output=True)
    assert b"Examples" in done.stdout
    assert not any(name in done.stderr for name in (b"numpy", b"pandas", b"sklearn"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install ".[plot]"' in run("fit", GERMAN, "-t", "class", "--export", "g.png", fails=True).stderr


def test_an_interrupted_fit_leaves_the_old_model(folder):
    (folder / "m.json").write_text("old")
    command = [sys.executable, "-m", "banlearn", "fit", "-", "-t", "y", "-o", "m.json"]
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits a deaf ear
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=listen) as fit:
        fit.stdin.write(b"x,y\n" + b"a,b\n" * 500_000)  # more than a pipe holds, so the fit is under way
        fit.send_signal(signal.SIGINT)
        assert b"Traceback" not in fit.communicate()[1] and fit.returncode
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_a_terminated_prediction_leaves_no_draft(folder):
    BANClassifier().fit(pd.DataFrame({"x": ["a", "b"]}), [0, 1]).save("m.json")
    (folder / "t.csv").write_text("x\na\n")
    script = (
        "import os, signal; from banlearn.cli.app import main; os.fsync = lambda _: signal.raise_signal(15); main()"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, "predict", "m.json", "t.csv", "-o", "out.csv"]).returncode == 143
    )
    assert {path.name for path in folder.iterdir()} == {"m.json", "t.csv"}


def test_a_carriage_return_stays_inside_its_cell():
    BANClassifier().fit(pd.DataFrame({"x": ["a", "b"]}), ["u\r=2+2", "v"]).save("m.json")
    pd.DataFrame({"x": ["a", "b"], "note": ["hi\r=1+1", 'say "a\r\nb"']}).to_parquet("t.parquet")
    run("predict", "m.json", "t.parquet", "--keep", "note", "-o", "out.csv")
    assert pd.read_csv("out.csv").to_numpy().tolist() == [["hi\r=1+1", "u\r=2+2"], ['say "a\r\nb"', "v"]]


def test_parquet_keeps_its_categories_and_dates():
    days = pd.to_datetime(["2024-01-01", "2024-06-01"] * 40)
    pd.DataFrame({"zip": pd.Categorical([str(90_000 + k // 2) for k in range(80)]), "y": days}).to_parquet("t.parquet")
    run("fit", "t.parquet", "-t", "y", "-o", "m.json")
    assert load("m.json").probability_table("zip").shape == (2, 40)
    assert list(load("m.json").classes_) == list(days[:2])


@pytest.mark.parametrize(
    "arguments", ["predict m.json t.csv", "explain m.json t.csv", "show m.json", "export m.json g.bif"]
)
def test_commands_that_use_a_model_do_not_import_scikit_learn(arguments, folder):
    BANClassifier().fit(pd.DataFrame({"x": ["a", "b"]}), [0, 1]).save("m.json")
    (folder / "t.csv").write_text("x\na\n")
    command = [sys.executable, "-X", "importtime", "-m", "banlearn", *arguments.split()]
    assert b"sklearn" not in subprocess.run(command, capture_output=True, check=True).stderr
