"""From the commands' options to a learner."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

from banlearn.cli.options import ModelOptions, assignments, given
from banlearn.cli.terminal import tell
from banlearn.data.target import BINARY, Target
from banlearn.errors import BanlearnError
from banlearn.learning.learner import Learner
from banlearn.learning.textbook import TextbookLearner
from banlearn.reading.options import find_columns
from banlearn.reading.training_file import TrainingFile

NEED_TUNING = ("subtypes", "increasing", "decreasing")


def learner_of(options: ModelOptions) -> Learner:
    """Its columns are as the user spelt them, and its monotonic directions are about the positive class."""
    parameters = given(options)
    kind: Any = TextbookLearner
    if parameters.pop("tune"):
        from banlearn.learning.tuned import TunedLearner  # scipy's optimisers are slow to import

        kind = TunedLearner
    elif untuned := [name for name in NEED_TUNING if name in parameters]:
        raise BanlearnError(f"`{untuned[0]}=` needs --tune.")
    if options.bins or options.cuts:
        parameters["bins"] = _bins(options.bins or [], parameters.pop("cuts", []))
    if options.increasing or options.decreasing:
        parameters["monotonic_cst"] = _directions(parameters.pop("increasing", []), parameters.pop("decreasing", []))
    if unused := sorted(parameters.keys() - kind.parameter_names()):
        raise BanlearnError(f"--tune makes that choice itself, so it can't be used with `{unused[0]}=`.")
    return kind(**{name: _parsed(name, value) for name, value in parameters.items()})


def _parsed(name: str, value: Any) -> Any:
    if name in ("smoothing", "subtypes"):
        return _number(value)
    if name == "special":
        return _lists(value, "special")
    if name.endswith("_arcs"):
        return [_arc(text, name) for text in value]
    return _json(value, name) if name in ("class_prior", "costs") else value


def _number(text: str) -> Any:
    """A word such as "mdl", or a date, stays as it is for the learner to check."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text.strip()


def _lists(texts: list[str], option: str) -> dict[str, list[Any]]:
    by_column = assignments(texts, f"`{option}=`", "COLUMN=A,B,C")
    return {name: [_number(item) for item in text.split(",")] for name, text in by_column.items()}


def _bins(bins: list[str], cuts: list[str]) -> Any:
    if len(bins) == 1 and "=" not in bins[0] and not cuts:
        return _number(bins[0])
    counts = assignments(bins, "Beside other columns' bins or cuts, `bins=`", "COLUMN=N")
    cut_points = _lists(cuts, "cuts")
    if both := counts.keys() & cut_points.keys():
        raise BanlearnError(f"Both `bins=` and `cuts=` name {min(both)!r}.")
    return {name: _number(text) for name, text in counts.items()} | cut_points


def _directions(increasing: list[str], decreasing: list[str]) -> dict[str, int]:
    if both := set(increasing) & set(decreasing):
        raise BanlearnError(f"Both `increasing=` and `decreasing=` name {min(both)!r}.")
    return dict.fromkeys(increasing, 1) | dict.fromkeys(decreasing, -1)


def _arc(text: str, option: str) -> tuple[str, ...]:
    if text.count("->") != 1:
        raise BanlearnError(f"`{option}=` takes 'PARENT->CHILD', in quotes; got {text!r}.")
    return tuple(end.strip() for end in text.split("->"))


def _json(text: str, option: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise BanlearnError(f"`{option}=` takes JSON; got {text!r}.") from error


def for_file(learner: Learner, file: TrainingFile, positive: str | None) -> Learner:
    """With the columns' names as the file spells them, and monotonic directions about the second class."""
    columns = [name for name in file.columns if name != file.target]

    def respelt(by_column: dict[str, Any], options: str) -> dict[str, Any]:
        return dict(zip(find_columns(by_column, columns, f"which {options} names"), by_column.values(), strict=True))

    changes: dict[str, Any] = {
        "categorical": [name for name in file.categorical if name in columns] or None,
        "numeric": [name for name in file.numeric if name in columns] or None,
        "special": learner.special and respelt(learner.special, "`special=`"),
    }
    if isinstance(learner.bins, dict):
        changes["bins"] = respelt(learner.bins, "`cuts=` or `bins=`")
    directions = getattr(learner, "monotonic_cst", None)
    if directions or positive is not None:
        sign = _sign(reduce(Target.merge, (chunk.target for chunk in file.chunks("Finding the classes"))), positive)
        if directions:
            directions = respelt(directions, "`increasing=` or `decreasing=`")
            changes["monotonic_cst"] = {name: sign * direction for name, direction in directions.items()}
    return replace(learner, spelling=file.spelling, **changes)


def _sign(target: Target, positive: str | None) -> int:
    if positive is not None:
        return 1 if target.position(positive, "positive") else -1
    if len(target.classes) == BINARY:
        tell(f"Note: --increasing and --decreasing are about P({target.classes[1]}). To change that, pass --positive.")
    return 1
