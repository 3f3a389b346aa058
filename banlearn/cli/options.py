"""The commands' options, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from typer import Argument, Option

from banlearn.errors import BanlearnError

Table = Annotated[
    str,
    Argument(
        metavar="TABLE", help="CSV, TSV (also .gz, or - for stdin), .parquet, .xlsx or .arff.", show_default=False
    ),
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file from banlearn fit -o.", show_default=False)]
Target = Annotated[str, Option("--target", "-t", metavar="NAME", help="The column to predict.", show_default=False)]
Labels = Annotated[
    str | None, Option("--target", "-t", metavar="NAME", help="The column of classes. Default: a saved model's.")
]
Positive = Annotated[
    str | None,
    Option(metavar="CLASS", help="The class that odds and thresholds are about. Default: the second of two."),
]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]


def _option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


FILE, COLUMNS, MODEL, SQL = "Reading the file", "Columns", "The model", "For .sql"


@dataclass(frozen=True)
class FileOptions:
    na: Annotated[
        list[str] | None, _option(FILE, "TEXT", "One more text for a gap, or COLUMN=TEXT. Repeatable.", "--na")
    ] = None
    encoding: Annotated[str | None, _option(FILE, "NAME", "Such as cp1252. Default: UTF-8.")] = None
    header: Annotated[bool | None, _option(FILE, None, "Without one, columns are x0, x1…", "--header/--no-header")] = (
        None
    )
    decimal: Annotated[str | None, _option(FILE, ".|,", "The decimal mark, where 1,234 leaves it open.")] = None
    dates: Annotated[str | None, _option(FILE, "dmy|mdy|ymd", "The order, where 01/02/2024 leaves it open.")] = None
    sheet: Annotated[str | None, _option(FILE, "NAME", "The sheet of a workbook.")] = None


@dataclass(frozen=True)
class Outputs:
    """What `predict` is to write."""

    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False
    positive: Positive = None
    threshold: Annotated[
        float | None, Option(metavar="P", help="Predict the positive class from this probability up.")
    ] = None
    reasons: Annotated[int, Option(metavar="K", min=0, help="Add each row's K strongest reasons.")] = 0


@dataclass(frozen=True)
class Shown:
    """What `show` is to print in place of the summary."""

    table: Annotated[str | None, Option(metavar="COLUMN", help="Its probability table.")] = None
    effect: Annotated[str | None, Option(metavar="COLUMN", help="Its rows, rates and effect by level.")] = None
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the effect: .svg or .png.")] = None
    positive: Positive = None
    scorecard: Annotated[bool, Option("--scorecard", help="Points that add up to a row's score.")] = False
    points: Annotated[float, Option(metavar="X", help="The score at --odds.")] = 600
    odds: Annotated[float, Option(metavar="X", help="The odds at --points.")] = 50
    pdo: Annotated[float, Option(metavar="X", help="The points that double the odds.")] = 20


@dataclass(frozen=True)
class SqlOptions:
    dialect: Annotated[str | None, _option(SQL, "NAME", "duckdb (the default), postgres or sqlite.")] = None
    table: Annotated[str | None, _option(SQL, "NAME", "The table to read. Default: data.")] = None
    keep: Annotated[list[str] | None, _option(SQL, "COLUMN", "Copy it to the result. Repeatable.")] = None


@dataclass(frozen=True)
class ColumnChoices:
    drop: Annotated[list[str] | None, _option(COLUMNS, "COLUMN", "Leave it out. Repeatable.")] = None
    categorical: Annotated[list[str] | None, _option(COLUMNS, "COLUMN", "Read it as categories. Repeatable.")] = None
    numeric: Annotated[list[str] | None, _option(COLUMNS, "COLUMN", "Cut it into ranges. Repeatable.")] = None
    case: Annotated[str | None, _option(COLUMNS, "merge|keep", "For values that differ only in letter case.")] = None


@dataclass(frozen=True)
class ModelOptions:
    tune: Annotated[bool, _option(MODEL, None, "Tune for prediction: slower, and more accurate.", "--tune")] = False
    subtypes: Annotated[
        str | None, _option(MODEL, "N", "With --tune: auto (the default), or a number. 1 is a plain BAN.")
    ] = None
    criterion: Annotated[
        str | None, _option(MODEL, "NAME", "mdl (the default), bic, aic, loglik, bdeu, k2, jeffreys, fnml or mit.")
    ] = None
    penalty: Annotated[float | None, _option(MODEL, "X", "Multiplies the complexity term; inf is naive Bayes.")] = None
    search: Annotated[str | None, _option(MODEL, "NAME", "exact (the default), greedy or exhaustive.")] = None
    smoothing: Annotated[str | None, _option(MODEL, "X", "hierarchical (the default), or a pseudo-count.")] = None
    missing: Annotated[str | None, _option(MODEL, "NAME", "marginalize sums gaps out; level makes them a value.")] = (
        None
    )
    bins: Annotated[list[str] | None, _option(MODEL, "N", "mdl, or a number of quantile bins, or COLUMN=N.")] = None
    cuts: Annotated[list[str] | None, _option(MODEL, "COLUMN=A,B", "A column's cut points. Repeatable.")] = None
    special: Annotated[list[str] | None, _option(MODEL, "COLUMN=A,B", "Codes outside the order. Repeatable.")] = None
    increasing: Annotated[
        list[str] | None, _option(MODEL, "COLUMN", "With --tune: P(positive class) never falls with it. Repeatable.")
    ] = None
    decreasing: Annotated[list[str] | None, _option(MODEL, "COLUMN", "Likewise, it never rises. Repeatable.")] = None
    max_levels: Annotated[int | None, _option(MODEL, "N", "Values to keep per column. Default: 255.")] = None
    required_arcs: Annotated[
        list[str] | None, _option(MODEL, "'A->B'", "An arc to require. Repeatable.", "--required-arcs", "--require")
    ] = None
    forbidden_arcs: Annotated[
        list[str] | None, _option(MODEL, "'A->B'", "An arc to forbid. Repeatable.", "--forbidden-arcs", "--forbid")
    ] = None
    class_prior: Annotated[str | None, _option(MODEL, "JSON", """Such as '{"good": 0.9, "bad": 0.1}'.""")] = None
    costs: Annotated[str | None, _option(MODEL, "JSON", "By true, then predicted class: '[[0, 5], [1, 0]]'.")] = None
    equivalent_sample_size: Annotated[float | None, _option(MODEL, "X", "For bdeu. Default: 1.")] = None
    mit_level: Annotated[float | None, _option(MODEL, "X", "For mit. Default: 0.999.")] = None
    n_jobs: Annotated[int | None, _option(MODEL, "N", "Threads. Default: all cores, for large jobs.")] = None
    random_state: Annotated[int | None, _option(MODEL, "N", "The seed. Default: 0.", "--random-state", "--seed")] = None


def given(*groups: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for group in groups for name, value in vars(group).items() if value not in (None, [])}


def assignments(texts: list[str], what: str, form: str) -> dict[str, str]:
    """From NAME=VALUE. A value may hold a sign of its own, as in balance=<=0."""
    if wrong := [text for text in texts if "=" not in text]:
        raise BanlearnError(f"{what} takes {form}; got {wrong[0]!r}.")
    pairs = [text.split("=", 1) for text in texts]
    names = [name.strip() for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise BanlearnError(f"{what} names {repeated[0]!r} twice.")
    return {name.strip(): value.strip() for name, value in pairs}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each dataclass parameter as its fields, and hand the command the dataclass."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    flat = [each.replace(kind=each.KEYWORD_ONLY) for name, each in parameters.items() if name not in groups]
    for group in groups.values():
        hints = get_type_hints(group, include_extras=True)
        keyword = inspect.Parameter.KEYWORD_ONLY
        flat += [inspect.Parameter(f.name, keyword, default=f.default, annotation=hints[f.name]) for f in fields(group)]

    @wraps(command)
    def flattened(**values: Any) -> None:
        built = {name: group(**{f.name: values.pop(f.name) for f in fields(group)}) for name, group in groups.items()}
        command(**values, **built)

    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {each.name: each.annotation for each in flat}
    return flattened


def check_outputs(outputs: list[Path], inputs: list[str | Path]) -> None:
    """Refuse, before the long work, an output that has no folder or would replace another file of this command."""
    taken = [Path(path).resolve() for path in inputs]
    for path in outputs:
        if path.resolve() in taken:
            raise BanlearnError(f"{path} would overwrite another file that this command uses. Choose another name.")
        if path.is_dir() or not path.parent.is_dir():
            raise BanlearnError(
                f"Can't write {path}: {'it is a folder' if path.is_dir() else 'its folder is missing'}."
            )
        taken.append(path.resolve())
