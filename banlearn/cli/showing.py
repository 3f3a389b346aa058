"""The commands that look into a saved model, or ask it a question."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from banlearn import atomic
from banlearn.cli.options import FileOptions, Shown, assignments, check_outputs, given
from banlearn.cli.terminal import columns, say, say_json, tell
from banlearn.data.attributes import Bins
from banlearn.data.cells import as_cells, plain
from banlearn.errors import BanlearnError, listing
from banlearn.export.formats import PICTURES, export_format
from banlearn.export.model_file import read_model
from banlearn.model import questions
from banlearn.model.model import Model
from banlearn.reading.options import ReadOptions, name_key
from banlearn.reading.prediction_file import PredictionFile
from banlearn.report import drift as drifting
from banlearn.report.effects import EffectTables, good_class, scorecard
from banlearn.report.pictures import canvas, effect
from banlearn.report.summary import summary

SHOWN_LINES = 10  # of classes, and of tests


def show(path: Path, shown: Shown, as_json: bool) -> None:
    model = read_model(path)
    if shown.plot and shown.effect is None:
        raise BanlearnError("`plot=` draws an effect. Name its column with `effect=`.")
    if shown.table is not None:
        _say_table(model.probability_table(shown.table), as_json)
    elif shown.effect is not None:
        tables = EffectTables(model, shown.positive)
        _say_frame(tables.effect(shown.effect).reset_index(allow_duplicates=True), as_json, f"The {tables.meaning}:")
        if shown.plot:
            check_outputs([shown.plot], [path])
            picture_format = export_format(shown.plot, PICTURES)[1:]
            atomic.write(
                shown.plot, canvas.render(effect.draw(tables, shown.effect, canvas.new_figure()), picture_format)
            )
            tell(f"Wrote {shown.plot}")
    elif shown.scorecard:
        model = replace(model, positive=model.positive_class(shown.positive)) if shown.positive else model
        _say_frame(scorecard(model, shown.points, shown.odds, shown.pdo), as_json, _scale(model, shown))
    elif as_json:
        say_json(model.describe())
    else:
        say(summary(model))


def _scale(model: Model, shown: Shown) -> str:
    anchor = f"{shown.points:g} points are odds of {shown.odds:g} to 1 for {good_class(model)}"
    return f"{anchor}, and {shown.pdo:g} more double them."


def _say_table(table: pd.DataFrame, as_json: bool) -> None:
    if as_json:
        rows = [list(map(plain, row)) for row in table.index.to_frame().to_numpy(object)]
        states = list(map(plain, table.columns))
        say_json({"given": table.index.names, "rows": rows, "states": states, "table": table.to_numpy().tolist()})
    else:
        with pd.option_context("display.max_colwidth", None):
            say(table.to_string(float_format="{:.4f}".format))


def _say_frame(frame: pd.DataFrame, as_json: bool, heading: str) -> None:
    if as_json:
        say_json(frame.astype(object).where(frame.notna(), None).to_dict("records"))
        return
    texts = frame.round(3).astype(object).map(lambda value: "" if pd.isna(value) else str(plain(value)))
    for k in np.flatnonzero(frame.dtypes == np.float64):
        if (frame.iloc[:, k].round(3) % 1).any():
            texts.iloc[:, k] = frame.iloc[:, k].map("{:.3f}".format).replace("nan", "")
    say(f"{heading}\n\n{columns([list(frame.columns), *texts.to_numpy().tolist()])}")


def query(path: Path, texts: list[str], cost_texts: list[str], as_json: bool) -> None:
    model = read_model(path)
    findings = {name: value or None for name, value in _by_attribute(model, texts, "A finding").items()}
    for name, value in findings.items():
        _check_seen(model, name, value)
    costs = {name: pd.to_numeric(text, "coerce") for name, text in _by_attribute(model, cost_texts, "`cost=`").items()}
    probabilities = questions.query(model, findings)
    tests = questions.next_test(model, findings, costs or None).reset_index()
    if as_json:
        by_class = {str(label): chance for label, chance in probabilities.items()}
        say_json({"probabilities": by_class, "next_tests": tests.to_dict("records")})
        return
    likeliest = probabilities.sort_values(ascending=False, kind="stable")[:SHOWN_LINES]
    say(columns([["class", "probability"], *([str(label), f"{chance:.1%}"] for label, chance in likeliest.items())]))
    if len(tests):
        _say_frame(tests[:SHOWN_LINES], False, "\nThe tests worth doing next, by their information in nats:")


def _by_attribute(model: Model, texts: list[str], what: str) -> dict[str, str]:
    by_name = assignments(texts, what, "COLUMN=VALUE")
    known = {name_key(name): name for name in model.schema.names}
    names = [name if name in model.schema.positions else known.get(name_key(name), name) for name in by_name]
    return {
        model.schema.names[model.schema.index(name)]: text for name, text in zip(names, by_name.values(), strict=True)
    }


def _check_seen(model: Model, name: str, value: str | None) -> None:
    """In a typed question, an unseen value is a slip of the keys."""
    attribute = model.schema.attributes[model.schema.index(name)]
    if (
        isinstance(attribute, Bins)
        and attribute.kind == "number"
        and value
        and np.isnan(pd.to_numeric(value, "coerce"))
    ):
        raise BanlearnError(f"{name!r} takes a number; got {value!r}.")
    _, unseen = attribute.encode(as_cells(pd.Series([value]), name))
    if unseen:
        raise BanlearnError(f"{name!r} has no value {value!r}. It has {listing(attribute.levels, 30)}.")


def drift(path: Path, table: str, as_json: bool, options: FileOptions) -> None:
    model = read_model(path)
    with PredictionFile.open(table, ReadOptions(model=model, **given(options))) as file:
        result = drifting.drift(model, (rows for rows, _ in file.tables("Comparing")))
    heading = f"{file.n_rows:,} rows against the training rows. A PSI under 0.1 is stable, and over 0.25 a shift."
    _say_frame(result.sort_values("psi", ascending=False, kind="stable").reset_index(), as_json, heading)
