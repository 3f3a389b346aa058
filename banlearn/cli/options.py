"""The arguments and options that several commands share, as decorators."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import rich_click as click
from click import get_current_context
from click.core import ParameterSource

from banlearn.errors import BanlearnError

Decorator = Callable[[Any], Any]

PICTURE_FORMATS = ".svg .png .pdf"
EXPORT_FORMATS = (
    "Graphs: .dot .graphml .gexf .gml .json .mmd. Networks: .bif .xmlbif .net .xdsl. "
    f"Pictures: {PICTURE_FORMATS}. For scoring: .sql .onnx."
)


def command(*examples: str) -> Decorator:
    """Make a function a command. Its help has its own options before the shared ones, and ends with the examples."""
    epilog = "\n\n".join(["Examples:", *(f"banlearn {example}" for example in examples)])
    return together(click.command(epilog=epilog), click.option_panel("Arguments"), click.option_panel("Options"))


def together(*decorators: Decorator) -> Decorator:
    """One decorator that does what these do when they are stacked in this order."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def assignments(texts: Sequence[str], what: str, form: str) -> dict[str, str]:
    """From NAME=VALUE. A value may hold a sign of its own, as in balance=<=0."""
    if wrong := [text for text in texts if "=" not in text]:
        raise BanlearnError(f"{what} takes {form}; got {wrong[0]!r}.")
    pairs = [text.split("=", 1) for text in texts]
    names = [name.strip() for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise BanlearnError(f"{what} names {repeated[0]!r} twice.")
    return {name.strip(): value.strip() for name, value in pairs}


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value not in (None, ())}


model_argument = click.argument("model_path", metavar="MODEL", type=Path, help="A file from banlearn fit -o.")
table_argument = click.argument(
    "table", help="CSV or TSV (also .gz, or - for stdin), .parquet .xlsx .json .arff .sav .dta."
)
findings_argument = click.argument(
    "findings",
    metavar="[COLUMN=VALUE]...",
    nargs=-1,
    help="What is known: a value, a range ('>50', 40..60), any of several (a,b), or likelihoods (a:0.2,b:0.8).",
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
labels_option = click.option("--target", "-t", metavar="NAME", help="The column of classes. Default: a saved model's.")
positive_option = click.option(
    "--positive", metavar="CLASS", help="The class that odds and thresholds are about. Default: the second of two."
)
weight_option = click.option("--weight", metavar="COLUMN", help="Each row's weight. Whole weights count as copies.")
rows_output_option = click.option(
    "--output",
    "-o",
    metavar="FILE",
    type=Path,
    help="Write here, not to stdout: .csv .tsv .json .jsonl .xlsx .parquet.",
)
points_option = click.option(
    "--points",
    metavar="[X]",
    type=float,
    is_flag=False,
    flag_value=600,
    help="Add each row's score in points. X is the score at --odds. Default: 600.",
)
scale_options = together(
    click.option("--odds", metavar="X", default=50.0, help="The odds at --points. Default: 50."),
    click.option("--pdo", metavar="X", default=20.0, help="The points that double the odds. Default: 20."),
)

# These are named as the fields of ReadOptions are, so that a command passes them on as they come.
FILE_OPTIONS = ("na", "encoding", "header", "decimal", "dates", "sheet")
_file = partial(click.option, panel="Reading the file")
file_options = together(
    _file("--na", metavar="TEXT", multiple=True, help="One more text for a gap, or COLUMN=TEXT. Repeatable."),
    _file("--encoding", metavar="NAME", help="Such as cp1252. Default: UTF-8."),
    _file("--header/--no-header", default=None, help="Without one, columns are x0, x1…"),
    _file("--decimal", metavar=".|,", help="The decimal mark, where 1,234 leaves it open."),
    _file("--dates", metavar="dmy|mdy|ymd", help="The order, where 01/02/2024 leaves it open."),
    _file("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
_column = partial(click.option, panel="Columns")
column_options = together(
    _column("--drop", metavar="COLUMN", multiple=True, help="Leave it out. Repeatable."),
    _column("--categorical", metavar="COLUMN", multiple=True, help="Read it as categories. Repeatable."),
    _column("--numeric", metavar="COLUMN", multiple=True, help="Cut it into ranges. Repeatable."),
    _column("--case", metavar="merge|keep", help="For values that differ only in letter case."),
)


def check_scale() -> None:
    """Refuse options for the scale of points that nothing would use."""
    context = get_current_context()
    for name in ("odds", "pdo"):
        if context.params["points"] is None and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise BanlearnError(f"--{name} sets the scale of the points, so it needs --points.")
