"""The command that explains one row."""

from dataclasses import asdict
from pathlib import Path

from banlearn import atomic
from banlearn.cli.options import FileOptions, check_outputs, given
from banlearn.cli.terminal import columns, say, say_json, tell
from banlearn.export.formats import PICTURES, export_format
from banlearn.export.model_file import read_model
from banlearn.model.deciding import explained_pair
from banlearn.model.explanation import Decision
from banlearn.model.model import Model, check_row
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile
from banlearn.report.pictures import canvas, decision


def explain(
    path: Path,
    table: str,
    row: int,
    classes: tuple[str, str] | None,
    positive: str | None,
    plot: Path | None,
    as_json: bool,
    options: FileOptions,
) -> None:
    check_outputs([plot] if plot else [], [path, table])
    picture_format = export_format(plot, PICTURES)[1:] if plot else ""
    model = read_model(path)
    with PredictionFile.open(table, ReadOptions(model=model, **given(options))) as file:
        check_row(row, file.n_rows)
        within = row
        for rows, _ in file.tables("Finding the row"):
            if within < rows.n_rows:
                break
            within -= rows.n_rows
    why = model.explain_row(rows, within, classes or explained_pair(model, model.positive_class(positive)))
    if plot:
        atomic.write(plot, canvas.render(decision.draw(why, canvas.new_figure()), picture_format))
        tell(f"Wrote {plot}")
    if as_json:
        say_json({"row": row, **asdict(why), "log_odds": why.log_odds})
    else:
        _say_decision(model, row, why)


def _say_decision(model: Model, row: int, why: Decision) -> None:
    first, second = (f"{share:.1%}" for share in why.probabilities)
    say(f"Row {row}: {why.first} ({first}) against {why.second} ({second}). Positive terms favour {why.first}.\n")
    if why.prediction != why.first:
        say(f"The prediction is {why.prediction}{', which has the least expected cost' * (model.costs is not None)}.\n")
    lines = [
        ["attribute", "value", "nats"],
        ["(prior)", "", f"{why.prior:+.3f}"],
        *([term.attribute, term.value or "(missing)", f"{term.nats:+.3f}"] for term in why.ranked),
        ["log-odds", "", f"{why.log_odds:+.3f}"],
    ]
    say(columns(lines, left=2))
