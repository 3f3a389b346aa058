"""The commands and their help."""

import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from banlearn.cli.options import (
    ColumnChoices,
    FileOptions,
    Json,
    Labels,
    ModelOptions,
    ModelPath,
    Outputs,
    Positive,
    Shown,
    SqlOptions,
    Table,
    Target,
    with_groups,
)
from banlearn.cli.terminal import guarded
from banlearn.version import __version__

FORMATS = (
    "Graphs: .dot .graphml .gexf .gml .json .mmd. Networks: .bif .xmlbif .net .xdsl. Pictures: .svg .png. "
    "For scoring: .sql .onnx."
)

app = typer.Typer(
    help="Learn a readable Bayesian-network classifier from a table, and predict with it.",
    epilog="Example: banlearn fit data/vote.csv --target class -o vote.json",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def command(*examples: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    epilog = "\n\n".join(["Examples:", *(f"banlearn {example}" for example in examples)])
    return lambda function: app.command(epilog=epilog)(guarded(with_groups(function)))


@command("fit data/vote.csv --target class --export vote.svg", "fit loans.xlsx -t default --drop name --tune -o m.json")
def fit(
    *,
    table: Table,
    target: Target,
    output: Annotated[Path | None, Option("--output", "-o", metavar="MODEL", help="Save the model here.")] = None,
    positive: Positive = None,
    export: Annotated[list[Path] | None, Option(metavar="FILE", help=f"Repeatable. {FORMATS}")] = None,
    as_json: Json = False,
    file: FileOptions,
    columns: ColumnChoices,
    model: ModelOptions,
) -> None:
    """Learn a network from a table, and print its summary."""
    from banlearn.cli import fitting

    fitting.fit(table, target, positive, output, export or [], as_json, file, columns, model)


@command(
    "predict vote.json data/vote.csv",
    "predict m.json new.xlsx --proba --keep id --positive bad --threshold 0.3 --reasons 3 -o out.csv",
)
def predict(
    *,
    model: ModelPath,
    table: Table,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")] = None,
    outputs: Outputs,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy it to the output. Repeatable.")] = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Predict the class of each row, as CSV. Columns match by name."""
    from banlearn.cli import predicting

    predicting.predict(model, table, output, keep or [], as_json, outputs, file)


@command(
    "evaluate data/german.csv --target class",
    "evaluate data/german.csv -t class --tune --folds 10",
    "evaluate test.csv --model m.json --positive bad",
)
def evaluate(
    *,
    table: Table,
    target: Labels = None,
    saved: Annotated[Path | None, Option("--model", metavar="MODEL", help="Score this model on the table.")] = None,
    positive: Positive = None,
    folds: Annotated[int | None, Option(metavar="N", min=2, help="Folds of cross-validation. Default: 5.")] = None,
    as_json: Json = False,
    file: FileOptions,
    columns: ColumnChoices,
    model: ModelOptions,
) -> None:
    """Cross-validate beside simpler models, or score a saved model. Shows metrics, calibration and thresholds."""
    from banlearn.cli import judging

    judging.evaluate(table, target, saved, positive, folds, as_json, file, columns, model)


@command("explain vote.json data/vote.csv --row 3", "explain m.json new.csv --row 0 --classes bad good --plot why.png")
def explain(
    *,
    model: ModelPath,
    table: Table,
    row: Annotated[int, Option(metavar="K", min=0, help="The row to explain; the first is 0.")] = 0,
    classes: Annotated[
        tuple[str, str] | None,
        Option(
            metavar="A B",
            help="Explain A against B. Default: the positive class, or else the likeliest, against its rival.",
        ),
    ] = None,
    positive: Positive = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw a bar chart: .svg or .png.")] = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Show what each value of one row adds to its prediction."""
    from banlearn.cli import explaining

    explaining.explain(model, table, row, classes, positive, plot, as_json, file)


@command("show vote.json", "show vote.json --table crime", "show m.json --effect age --plot age.png")
def show(*, model: ModelPath, shown: Shown, as_json: Json = False) -> None:
    """Print a model's summary, or a probability table, an effect or its scorecard."""
    from banlearn.cli import showing

    showing.show(model, shown, as_json)


@command("query m.json age=63 exang=yes", "query m.json age=63 --cost scan=400 --cost ecg=30")
def query(
    *,
    model: ModelPath,
    findings: Annotated[list[str] | None, Argument(metavar="[COLUMN=VALUE]...", help="What is known.")] = None,
    cost: Annotated[list[str] | None, Option(metavar="COLUMN=X", help="A test's cost, if not 1. Repeatable.")] = None,
    as_json: Json = False,
) -> None:
    """Print the probabilities given any findings, and the tests worth doing next."""
    from banlearn.cli import asking

    asking.query(model, findings or [], cost or [], as_json)


@command("drift m.json new.csv")
def drift(*, model: ModelPath, table: Table, as_json: Json = False, file: FileOptions) -> None:
    """Compare a table with the training rows: PSI, gaps and unseen values by column."""
    from banlearn.cli import watching

    watching.drift(model, table, as_json, file)


@command("report m.json -o model.html", "report m.json test.csv --positive bad -o model.html")
def report(
    *,
    model: ModelPath,
    table: Annotated[str | None, Argument(metavar="[TABLE]", help="Holdout rows, for the metrics.")] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to write.", show_default=False)],
    target: Labels = None,
    positive: Positive = None,
    file: FileOptions,
) -> None:
    """Write one HTML page about a model, with a calculator. It works offline and holds no rows."""
    from banlearn.cli import judging

    judging.report(model, table, target, positive, output, file)


@command("export vote.json vote.png", "export m.json m.sql --dialect postgres --table applicants --keep id")
def export(
    *,
    model: ModelPath,
    file: Annotated[Path, Argument(metavar="FILE", help=FORMATS, show_default=False)],
    as_json: Json = False,
    sql: SqlOptions,
) -> None:
    """Write a model for another tool. The suffix picks the format."""
    from banlearn.cli import exporting

    exporting.export(model, file, as_json, sql)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal can't show isn't an error
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so removes any draft file
    app(prog_name="banlearn")
