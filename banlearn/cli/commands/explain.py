"""banlearn explain"""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich_click as click

from banlearn.cli import options
from banlearn.cli.outputs import check_outputs, write_picture
from banlearn.cli.terminal import columns, say, say_json
from banlearn.report.percentages import percent

if TYPE_CHECKING:
    from banlearn.model.explanation import Decision


@options.command(
    "explain vote.json data/vote.csv --row 3", "explain m.json new.csv --row 0 --classes bad good --plot why.png"
)
@options.model_argument
@options.table_argument
@click.option("--row", metavar="K", type=click.IntRange(0), default=0, help="The row to explain; the first is 0.")
@click.option(
    "--classes",
    metavar="A B",
    nargs=2,
    help="Explain A against B. Default: the positive class, or else the likeliest, against its rival.",
)
@options.positive_option
@click.option("--plot", metavar="FILE", type=Path, help=f"Draw a bar chart: {options.PICTURE_FORMATS}.")
@options.json_option
@options.file_options
def explain(
    *,
    model_path: Path,
    table: str,
    row: int,
    classes: tuple[str, str] | None,
    positive: str | None,
    plot: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Show what each value of one row adds to its prediction."""
    from banlearn.cli.models import load
    from banlearn.model.explanation import check_row, explain_row
    from banlearn.reading.options import ReadOptions
    from banlearn.reading.prediction_file import PredictionFile
    from banlearn.report.pictures import decision

    check_outputs([plot], [model_path, table])
    model = load(model_path, positive)
    positive_class = model.positive_class()
    against_rival = None if positive_class is None else [model.classes[positive_class], None]
    with PredictionFile.open(table, ReadOptions(model=model, **reading)) as file:
        check_row(row, file.n_rows)
        within = row
        for rows, _ in file.tables("Finding the row"):
            if within < rows.n_rows:
                break
            within -= rows.n_rows
    why = explain_row(model, rows, within, classes or against_rival)
    if plot:
        write_picture(plot, partial(decision.draw, why))
    if as_json:
        say_json({"row": row, **asdict(why), "log_odds": why.log_odds})
    else:
        _say_decision(row, why, by_costs=model.costs is not None)


def _say_decision(row: int, why: "Decision", by_costs: bool) -> None:
    first, second = map(percent, why.probabilities)
    say(f"Row {row}: {why.first} ({first}) against {why.second} ({second}). Positive terms favour {why.first}.\n")
    if why.prediction != why.first:
        say(f"The prediction is {why.prediction}{', which has the least expected cost' if by_costs else ''}.\n")
    lines = [
        ["attribute", "value", "nats"],
        ["(prior)", "", f"{why.prior:+.3f}"],
        *([term.attribute, term.value or "(missing)", f"{term.nats:+.3f}"] for term in why.ranked),
        ["log-odds", "", f"{why.log_odds:+.3f}"],
    ]
    say(columns(lines, left=2))
