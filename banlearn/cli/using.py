"""The commands that use a saved model."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from banlearn.cli.options import FileOptions, check_outputs, given
from banlearn.cli.terminal import columns, say, say_json, tell
from banlearn.data.cells import plain
from banlearn.data.frames import as_column
from banlearn.data.schema import Unseen, warn_of_unseen
from banlearn.errors import BanlearnError, listing
from banlearn.estimators.loading import load
from banlearn.estimators.readable import ReadableBAN, check_row
from banlearn.files import atomic
from banlearn.files.export import PICTURES, export_format
from banlearn.files.predictions import writer_for
from banlearn.files.reading.options import ReadOptions
from banlearn.files.reading.prediction_file import PredictionFile
from banlearn.model.summary import summary_data
from banlearn.pictures import canvas, decision


def predict(
    model: Path, table: str, output: Path | None, proba: bool, keep: list[str], as_json: bool, options: FileOptions
) -> None:
    check_outputs([output] if output else [], [model, table])
    suffix = output.suffix.lower() if output else ""
    write = writer_for(".json" if as_json else suffix)
    clf = load(model)
    with PredictionFile.open(table, ReadOptions(keep=keep, model=clf._model, **given(options))) as file:
        added = ["prediction", *(f"P({label})" for label in clf.classes_ if proba)]
        if clashing := set(file.keep) & set(added):
            raise BanlearnError(f"`keep=` names {listing(clashing)}, which is also a column of the output.")
        frames = _predictions(clf, file, added)
        with atomic.replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
            write(stream, [*dict.fromkeys(file.keep), *added], frames)
    if output:
        tell(f"Wrote {file.n_rows:,} predictions to {output}")


def _predictions(clf: ReadableBAN, file: PredictionFile, added: list[str]) -> Iterator[pd.DataFrame]:
    unseen: Unseen = {}
    for table, kept in file.tables("Predicting"):
        probabilities = np.exp(clf._log_posterior(clf._model.schema.encode(table, unseen), table.n_rows))
        results = dict(zip(added, [clf._model.decide(probabilities), *probabilities.T], strict=False))
        yield pd.DataFrame({name: as_column([cells]) for name, cells in kept.items()} | results)
    warn_of_unseen(unseen)


def explain(
    model: Path,
    table: str,
    row: int,
    classes: tuple[str, str] | None,
    plot: Path | None,
    as_json: bool,
    options: FileOptions,
) -> None:
    check_outputs([plot] if plot else [], [model, table])
    picture_format = export_format(plot, PICTURES)[1:] if plot else ""
    clf = load(model)
    with PredictionFile.open(table, ReadOptions(model=clf._model, **given(options))) as file:
        check_row(row, file.n_rows)
        within = row
        for rows, _ in file.tables("Finding the row"):
            if within < rows.n_rows:
                break
            within -= rows.n_rows
    why = clf._decision(rows, within, classes)
    if plot:
        atomic.write(plot, canvas.render(decision.draw(why, canvas.new_figure()), picture_format))
        tell(f"Wrote {plot}")
    if as_json:
        terms = [{"attribute": name, "value": value, "nats": nats} for name, value, nats in why.terms]
        return say_json({"row": row, **asdict(why), "log_odds": why.log_odds, "terms": terms})
    first, second = (f"{share:.1%}" for share in why.probabilities)
    say(f"Row {row}: {why.first} ({first}) against {why.second} ({second}). Positive terms favour {why.first}.\n")
    if why.prediction != why.first:
        say(f"The prediction is {why.prediction}{', which has the least expected cost' * (clf.costs is not None)}.\n")
    lines = [[name, "(missing)" if value is None else value, f"{nats:+.3f}"] for name, value, nats in why.ranked]
    prior, total = ["(prior)", "", f"{why.prior:+.3f}"], ["log-odds", "", f"{why.log_odds:+.3f}"]
    say(columns([["attribute", "value", "nats"], prior, *lines, total], left=2))


def show(model: Path, name: str | None, as_json: bool) -> None:
    clf = load(model)
    if name is None:
        return say_json(summary_data(clf._model)) if as_json else say(clf.summary())
    table = clf.probability_table(name)
    if as_json:
        rows = [list(map(plain, row)) for row in table.index.to_frame().to_numpy(object)]
        states = list(map(plain, table.columns))
        return say_json(
            {"given": table.index.names, "rows": rows, "states": states, "table": table.to_numpy().tolist()}
        )
    with pd.option_context("display.max_colwidth", None):
        say(table.to_string(float_format="{:.4f}".format))


def export(model: Path, path: Path, as_json: bool) -> None:
    check_outputs([path], [model])
    export_format(path)
    names = write_export(load(model), path, quiet=as_json)
    if as_json:
        say_json({"file": str(path), "names": names})


def write_export(clf: ReadableBAN, path: Path, quiet: bool) -> dict[str, Any] | None:
    """Export, and tell the user of the names that the format made us change."""
    names = clf.export(path)
    tell(f"Wrote {path}")
    changes = []
    for name, entry in (names or {}).items():
        states = [f"{state} as {new}" for state, new in entry["states"].items() if state != new]
        if states or name != entry["name"]:
            renamed = name if name == entry["name"] else f"{name} as {entry['name']}"
            changes.append(f"  {renamed}{': ' * bool(states)}{'; '.join(states)}")
    if changes and not quiet:
        tell("\n".join(["The format allows only plain names, so it has:", *changes]))
    return names
