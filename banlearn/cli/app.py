"""The commands and their help."""

import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from banlearn.cli.options import ColumnOptions, FileOptions, Json, ModelOptions, ModelPath, Table, Target, with_groups
from banlearn.cli.terminal import guarded
from banlearn.version import __version__

FORMATS = "Graphs: .dot .graphml .gexf .gml .json .mmd. Networks: .bif .xmlbif .net .xdsl. Pictures: .svg .png."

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
    export: Annotated[list[Path] | None, Option(metavar="FILE", help=f"Repeatable. {FORMATS}")] = None,
    as_json: Json = False,
    file: FileOptions,
    columns: ColumnOptions,
    model: ModelOptions,
) -> None:
    """Learn a network from a table, and print its summary."""
    from banlearn.cli import learning

    learning.fit(table, target, output, export or [], as_json, file, columns, model)


@command("predict vote.json data/vote.csv", "predict m.json new.xlsx --proba --keep id -o out.csv")
def predict(
    *,
    model: ModelPath,
    table: Table,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy it to the output. Repeatable.")] = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Predict the class of each row, as CSV. Columns match by name."""
    from banlearn.cli import predicting

    predicting.predict(model, table, output, proba, keep or [], as_json, file)


@command("evaluate data/german.csv --target class", "evaluate data/german.csv -t class --tune --folds 10")
def evaluate(
    *,
    table: Table,
    target: Target,
    folds: Annotated[int, Option(metavar="N", min=2, help="Folds of cross-validation.")] = 5,
    as_json: Json = False,
    file: FileOptions,
    columns: ColumnOptions,
    model: ModelOptions,
) -> None:
    """Cross-validate, beside naive Bayes, TAN and the majority class."""
    from banlearn.cli import learning

    learning.evaluate(table, target, folds, as_json, file, columns, model)


@command("explain vote.json data/vote.csv --row 3", "explain m.json new.csv --row 0 --classes bad good --plot why.png")
def explain(
    *,
    model: ModelPath,
    table: Table,
    row: Annotated[int, Option(metavar="K", min=0, help="The row to explain; the first is 0.")] = 0,
    classes: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="Explain A against B. Default: the two most probable.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw a bar chart: .svg or .png.")] = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Show what each value of one row adds to its prediction."""
    from banlearn.cli import using

    using.explain(model, table, row, classes, plot, as_json, file)


@command("show vote.json", "show vote.json --table crime")
def show(
    *,
    model: ModelPath,
    table: Annotated[str | None, Option(metavar="COLUMN", help="Print its probability table instead.")] = None,
    as_json: Json = False,
) -> None:
    """Print a model's summary."""
    from banlearn.cli import using

    using.show(model, table, as_json)


@command("export vote.json vote.png", "export vote.json vote.xmlbif")
def export(
    *,
    model: ModelPath,
    file: Annotated[Path, Argument(metavar="FILE", help=FORMATS, show_default=False)],
    as_json: Json = False,
) -> None:
    """Write a model's network for another tool. The suffix picks the format."""
    from banlearn.cli import exporting

    exporting.export(model, file, as_json)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal can't show isn't an error
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so removes any draft file
    app(prog_name="banlearn")
