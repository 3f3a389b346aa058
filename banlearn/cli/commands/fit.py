"""banlearn fit"""

from pathlib import Path
from typing import Any

import rich_click as click

from banlearn.cli import options
from banlearn.cli.model_options import model_options
from banlearn.cli.outputs import check_outputs, tell_of_export
from banlearn.cli.terminal import say, say_json, tell


@options.command(
    "fit data/vote.csv --target class --export vote.svg",
    "fit loans.xlsx -t default --drop name --tune -o m.json",
    "fit ill.csv -t y --max-parents 2 --max-attributes auto --tier age,sex --tier cough --bootstrap 200 --export g.dot",
)
@options.table_argument
@click.option("--target", "-t", metavar="NAME", required=True, help="The column to predict.")
@click.option("--output", "-o", metavar="MODEL", type=Path, help="Save the model here.")
@click.option("--export", metavar="FILE", type=Path, multiple=True, help=f"Repeatable. {options.EXPORT_FORMATS}")
@click.option(
    "--bootstrap",
    "n_resamples",
    metavar="N",
    type=click.IntRange(2),
    help="Refit on N resamples, and show how often each arc is found, in the summary and in graphs.",
)
@options.positive_option
@options.weight_option
@click.option(
    "--group", metavar="COLUMN", help="Inner folds and resamples keep rows of one value, such as an id, together."
)
@options.json_option
@options.file_options
@options.column_options
@model_options
def fit(
    *,
    table: str,
    target: str,
    output: Path | None,
    export: tuple[Path, ...],
    n_resamples: int | None,
    positive: str | None,
    as_json: bool,
    **training_options: Any,
) -> None:
    """Learn a network from a table, and print its summary."""
    from banlearn.cli.models import with_positive
    from banlearn.cli.training import open_training
    from banlearn.export import formats
    from banlearn.export.model_file import write_model
    from banlearn.report.summary import describe, summary

    check_outputs([output, *export], [table])
    for path in export:
        formats.export_format(path)
    with open_training(table, target, positive, training_options) as training:
        model = with_positive(training.learner.learn(training.source()), positive)
        if output:
            write_model(output, model)
            tell(f"Saved the model to {output}")
        strengths = training.arc_frequencies(model.schema, n_resamples) if n_resamples else None
    names = {}
    for path in export:
        names[str(path)] = formats.export(model, path, strengths)
        tell_of_export(path, None if as_json else names[str(path)])
    if as_json:
        say_json({**describe(model, strengths), "exports": names})
    else:
        say(summary(model, strengths))
