"""banlearn report"""

from pathlib import Path
from typing import Any

import rich_click as click

from banlearn import atomic
from banlearn.cli import options
from banlearn.cli.outputs import check_outputs
from banlearn.cli.terminal import tell


@options.command(
    "report m.json -o model.html", "report m.json test.csv --positive bad --title 'Loans, March' -o model.html"
)
@options.model_argument
@click.argument("table", required=False, help="Holdout rows, for the metrics.")
@click.option("--output", "-o", metavar="FILE", type=Path, required=True, help="The page to write.")
@click.option("--title", metavar="TEXT", help="The page's heading.")
@options.labels_option
@options.positive_option
@options.weight_option
@options.file_options
def report(
    *,
    model_path: Path,
    table: str | None,
    output: Path,
    title: str | None,
    target: str | None,
    positive: str | None,
    weight: str | None,
    **reading: Any,
) -> None:
    """Write one HTML page about a model, with a calculator. It works offline and holds no rows."""
    from banlearn.cli.holdouts import evaluate_file, open_holdout
    from banlearn.cli.models import load
    from banlearn.report.drift import drift
    from banlearn.report.page import page, with_class_to_flag

    check_outputs([output], [model_path, table])
    model = with_class_to_flag(load(model_path), positive)
    evaluation = shifts = None
    if table:
        with open_holdout(model, table, target, weight, reading) as file:
            evaluation = evaluate_file(model, file)
            if model.counts is not None:
                shifts = drift(model, (rows for rows, _ in file.tables("Comparing")))
    atomic.write(output, page(model, evaluation, positive, title=title, drift=shifts))
    tell(f"Wrote {output}")
