"""banlearn evaluate"""

from pathlib import Path
from typing import Any

import rich_click as click

from banlearn.cli import options
from banlearn.cli.model_options import model_options
from banlearn.cli.terminal import columns, say, say_json
from banlearn.errors import BanlearnError

USUAL_FOLDS = 5


@options.command(
    "evaluate data/german.csv --target class --tune --folds 10",
    "evaluate visits.csv -t readmitted --group patient",
    "evaluate bookings.csv -t cancelled --time booked",
    "evaluate test.csv --model m.json --positive bad",
)
@options.table_argument
@options.labels_option
@click.option("--model", "model_path", metavar="MODEL", type=Path, help="Score this saved model on the table.")
@click.option("--folds", metavar="N", type=click.IntRange(2), help=f"Of cross-validation. Default: {USUAL_FOLDS}.")
@click.option("--group", metavar="COLUMN", help="Never train and test on rows that share its value, such as an id.")
@click.option("--time", metavar="COLUMN", help="Train on earlier rows and test on later ones, by this date or number.")
@options.weight_option
@options.positive_option
@options.json_option
@options.file_options
@options.column_options
@model_options
def evaluate(
    *, table: str, target: str | None, model_path: Path | None, positive: str | None, as_json: bool, **others: Any
) -> None:
    """Cross-validate beside simpler models, or score a saved model. Shows metrics, calibration and thresholds."""
    from banlearn.report.figures import figure_tables

    if model_path is not None:
        result = _on_holdout(model_path, table, target, positive, others)
        heading = f"{model_path} on {result['rows']:,} rows"
    elif target is not None:
        result = _cross_validated(table, target, positive, others)
        heading = _how_folds_were_made(result)
    else:
        raise BanlearnError("Name the column to predict with --target, or a saved model with --model.")
    if as_json:
        say_json(result)
        return
    say(heading)
    for caption, rows in figure_tables(result).values():
        say(f"\n{caption}\n\n{columns(rows)}")


def _on_holdout(
    model_path: Path, table: str, target: str | None, positive: str | None, others: dict[str, Any]
) -> dict[str, Any]:
    from banlearn.cli.holdouts import evaluate_file, open_holdout
    from banlearn.cli.models import load

    weight = others.pop("weight")
    reading = {name: others.pop(name) for name in options.FILE_OPTIONS}
    if unused := list(options.given(others)):
        raise BanlearnError(f"--model is fitted already, so it can't be used with `{unused[0]}=`.")
    model = load(model_path, positive)
    with open_holdout(model, table, target, weight, reading) as file:
        result = evaluate_file(model, file)
    del result["curves"]  # they are for the report's slider
    return result


def _cross_validated(table: str, target: str, positive: str | None, others: dict[str, Any]) -> dict[str, Any]:
    from banlearn.cli.training import open_training
    from banlearn.learning.knowledge import costs_of
    from banlearn.learning.validation import cross_validate
    from banlearn.report.metrics import Outcomes, differences, evaluation

    n_folds = others.pop("folds") or USUAL_FOLDS
    with open_training(table, target, positive, others) as training:
        chunk = training.loaded()
        costs = costs_of(training.learner.costs, chunk.target)
        tested = cross_validate(training.learner, chunk, n_folds, training.times())
    outcomes = Outcomes(
        chunk.target.classes,
        tested.labels,
        costs=costs,
        positive=chunk.target.positive(positive),
        weights=tested.weights,
        folds=tested.folds,
        groups=tested.groups,
    )
    by_model = tested.probabilities | {"majority class": outcomes.guess()}
    naive = by_model["naive Bayes"]
    return {
        **evaluation(by_model, outcomes),
        "minus_naive_bayes": {
            name: differences(each, naive, outcomes) for name, each in by_model.items() if each is not naive
        },
        "folds": int(tested.folds.max()) + 1,
        **training.roles,
    }


def _how_folds_were_made(result: dict[str, Any]) -> str:
    heading = f"{result['folds']}-fold cross-validation on {result['rows']:,} rows"
    if "time" in result:
        heading = (
            f"{result['rows']:,} later rows by {result['time']!r}, in {result['folds']} period(s), "
            "each tested on a fit to the rows before it"
        )
    if "group" in result:
        heading += f", with no {result['group']!r} in both training and test"
    if "weight" in result:
        heading += f", weighted by {result['weight']!r}"
    return heading
