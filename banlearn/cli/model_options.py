"""The estimators' parameters as options. Each is a line here, named as the parameter is, and needs nothing else."""

import csv
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import rich_click as click

from banlearn.cli.options import Decorator, assignments, together
from banlearn.errors import BanlearnError


def number(text: str) -> Any:
    """A word such as "mdl", or a date, stays as it is for the learner to check."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text.strip()


def _numbers_by_column(texts: Sequence[str], flag: str) -> dict[str, list[Any]]:
    by_column = assignments(texts, flag, "COLUMN=A,B,C")
    return {name: [number(item) for item in text.split(",")] for name, text in by_column.items()}


def _arcs(texts: Sequence[str], flag: str) -> list[tuple[str, ...]]:
    if wrong := [text for text in texts if text.count("->") != 1]:
        raise BanlearnError(f"{flag} takes 'PARENT->CHILD', in quotes; got {wrong[0]!r}.")
    return [tuple(end.strip() for end in text.split("->")) for text in texts]


def _name_lists(texts: Sequence[str], _flag: str) -> list[list[str]]:
    """Each text is a line of CSV, so a name with a comma goes in double quotes."""
    lines = csv.reader((text.replace("\n", " ") for text in texts), skipinitialspace=True)
    return [[name.strip() for name in line if name.strip()] for line in lines]


def _json(text: str, flag: str) -> Any:
    """A bare word, such as balanced, needs no quotes."""
    try:
        return text if text.isalpha() else json.loads(text)
    except ValueError as error:
        raise BanlearnError(f"{flag} takes JSON; got {text!r}.") from error


def _option(*names: str, parse: Callable[[Any, str], Any] | None = None, **settings: Any) -> Decorator:
    """An option that is None or empty unless it is given. `parse` gets what was typed, and the flag for its errors."""

    def parsed(_context: Any, _parameter: Any, typed: Any) -> Any:
        return parse(typed, names[0]) if parse and typed else typed

    return click.option(*names, callback=parsed, default=None, **settings)


_model = partial(_option, panel="The model")
_levels = partial(_option, panel="Levels and gaps")
_knowledge = partial(_option, panel="What you know of the structure")
_arc = partial(_knowledge, metavar="'A->B'", multiple=True, parse=_arcs)
_by_column = partial(_levels, metavar="COLUMN=A,B", multiple=True, parse=_numbers_by_column)
_lists = partial(_knowledge, metavar="A,B", multiple=True, parse=_name_lists)
_direction = partial(_knowledge, metavar="COLUMN", multiple=True)
_classes = partial(_option, panel="The classes", metavar="JSON", parse=_json)

model_options = together(
    _model("--tune", is_flag=True, help="Tune for prediction: slower, and more accurate."),
    _model("--subtypes", metavar="N", type=number, help="With --tune: auto (the default), or N. 1 is a plain BAN."),
    _model("--max-parents", metavar="K", type=int, help="Of each attribute, besides the class. Default: 1."),
    _model("--max-attributes", metavar="N", type=number, help="Keep only so many, or auto to choose how many."),
    _model("--criterion", metavar="NAME", help="mdl (default), bic, aic, loglik, bdeu, k2, jeffreys, fnml or mit."),
    _model("--penalty", metavar="X", type=float, help="Multiplies the complexity term; inf is naive Bayes."),
    _model("--search", metavar="NAME", help="exact (the default), greedy or exhaustive."),
    _model("--smoothing", metavar="X", type=number, help="hierarchical (the default), or a pseudo-count."),
    _model("--calibrate/--no-calibrate", help="Temper evidence that overlaps. Default: yes."),
    _model("--equivalent-sample-size", metavar="X", type=float, help="For bdeu. Default: 1."),
    _model("--mit-level", metavar="X", type=float, help="For mit. Default: 0.999."),
    _model("--n-jobs", metavar="N", type=int, help="Threads. Default: all cores, for large jobs."),
    _model("--random-state", "--seed", metavar="N", type=int, help="The seed. Default: 0."),
    _model("--verbose/--no-verbose", help="Show the progress of long work. Default: yes."),
    _levels("--missing", metavar="NAME", help="marginalize sums gaps out; level makes them a value."),
    _levels("--bins", metavar="N", multiple=True, help="mdl, or a number of quantile bins, or COLUMN=N."),
    _by_column("--cuts", help="A column's cut points. Repeatable."),
    _by_column("--special", help="Codes outside the order. Repeatable."),
    _levels("--max-levels", metavar="N", type=int, help="Values to keep per column. Default: 255."),
    _arc("--required-arcs", "--require", help="An arc to require. Repeatable."),
    _arc("--forbidden-arcs", "--forbid", help="An arc to forbid. Repeatable."),
    _arc("--allowed-arcs", "--allow", help="Only such arcs may be used. Repeatable."),
    _arc("--structure", "--arc", help="Fit these arcs, with no search. Repeatable."),
    _lists("--tiers", "--tier", help="Columns, the earliest tier first. No arc points back. Repeatable."),
    _direction("--increasing", help="With --tune: P(positive class) never falls with it. Repeatable."),
    _direction("--decreasing", help="Likewise, it never rises. Repeatable."),
    _classes("--class-prior", help="""Such as '{"good": 0.9, "bad": 0.1}'."""),
    _classes("--class-weight", help="""balanced, or such as '{"bad": 5}'."""),
    _classes("--costs", help="By true, then predicted class: '[[0, 5], [1, 0]]'."),
)
