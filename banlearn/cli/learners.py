"""From the model's options to a learner."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from banlearn.cli.model_options import number
from banlearn.cli.options import assignments, given
from banlearn.errors import BanlearnError
from banlearn.learning.learner import Learner
from banlearn.learning.textbook import TextbookLearner
from banlearn.reading.options import find_columns

# The parameters that name columns: as the keys of a dict, or in a list of lists.
BY_COLUMN = {"bins": "--cuts or --bins", "special": "--special", "monotonic_cst": "--increasing or --decreasing"}
LISTS_OF_COLUMNS = ("required_arcs", "forbidden_arcs", "allowed_arcs", "structure", "tiers")


def learner_of(options: dict[str, Any]) -> Learner:
    """Its columns are as the user spelt them, and its monotonic directions are about the positive class."""
    parameters = given(options)
    is_tuned = parameters.pop("tune", False)
    bins, cuts = parameters.pop("bins", ()), parameters.pop("cuts", {})
    if bins or cuts:
        parameters["bins"] = _bins(bins, cuts)
    return _tuned(parameters) if is_tuned else _textbook(parameters)


def _textbook(parameters: dict[str, Any]) -> Learner:
    if foreign := parameters.keys() - TextbookLearner.parameter_names():
        raise BanlearnError(f"`{min(foreign)}=` needs --tune.")
    return TextbookLearner(**parameters)


def _tuned(parameters: dict[str, Any]) -> Learner:
    from banlearn.learning.tuned import TunedLearner  # scipy's optimisers are slow to import

    directions = _directions(parameters.pop("increasing", ()), parameters.pop("decreasing", ()))
    if foreign := parameters.keys() - TunedLearner.parameter_names():
        raise BanlearnError(f"--tune makes that choice itself, so it can't be used with `{min(foreign)}=`.")
    return TunedLearner(monotonic_cst=directions or None, **parameters)


def _bins(bins: Sequence[str], cuts: dict[str, Any]) -> Any:
    if len(bins) == 1 and "=" not in bins[0] and not cuts:
        return number(bins[0])
    counts = assignments(bins, "Beside other columns' bins or cuts, --bins", "COLUMN=N")
    if both := counts.keys() & cuts.keys():
        raise BanlearnError(f"Both --bins and --cuts name {min(both)!r}.")
    return {name: number(text) for name, text in counts.items()} | cuts


def _directions(increasing: Sequence[str], decreasing: Sequence[str]) -> dict[str, int]:
    if both := set(increasing) & set(decreasing):
        raise BanlearnError(f"Both --increasing and --decreasing name {min(both)!r}.")
    return dict.fromkeys(increasing, 1) | dict.fromkeys(decreasing, -1)


def respelt(learner: Learner, columns: list[str]) -> Learner:
    """The learner, with each column that its parameters name spelt as the table spells it."""

    def spelt(names: Iterable[str], option: str) -> list[str]:
        return find_columns(names, columns, f"which {option} names")

    changes: dict[str, Any] = {}
    for name, flags in BY_COLUMN.items():
        if isinstance(by_column := getattr(learner, name, None), dict):
            changes[name] = dict(zip(spelt(by_column, flags), by_column.values(), strict=True))
    for name in LISTS_OF_COLUMNS:
        if lists := getattr(learner, name, None):
            changes[name] = [tuple(spelt(names, f"`{name}=`")) for names in lists]
    return replace(learner, **changes)
