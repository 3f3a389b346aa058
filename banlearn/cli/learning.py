"""The commands that learn from a table."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from banlearn.cli.exporting import write_export
from banlearn.cli.options import ColumnOptions, FileOptions, ModelOptions, check_outputs, given
from banlearn.cli.terminal import columns, say, say_json, tell
from banlearn.data.cells import plain
from banlearn.data.chunk import Chunk
from banlearn.data.sources import Chunks
from banlearn.errors import BanlearnError
from banlearn.export.formats import export_format
from banlearn.export.model_file import write_model
from banlearn.learning.knowledge import costs_of
from banlearn.learning.learner import Learner
from banlearn.learning.textbook import TextbookLearner
from banlearn.reading.options import ReadOptions
from banlearn.reading.training_file import TrainingFile
from banlearn.report.metrics import confusion, headline
from banlearn.report.summary import summary

WIDEST_MATRIX = 8  # with more classes, their labels would make the lines wrap


def fit(
    table: str,
    target: str,
    output: Path | None,
    exports: list[Path],
    as_json: bool,
    file_options: FileOptions,
    column_options: ColumnOptions,
    model_options: ModelOptions,
) -> None:
    check_outputs([output, *exports] if output else exports, [table])
    for path in exports:
        export_format(path)
    learner = _learner(model_options)
    options = ReadOptions(target, n_jobs=learner.n_jobs, **given(file_options, column_options))
    with TrainingFile.open(table, options) as file:
        model = _for_file(learner, file).learn(Chunks(file.chunks))
    if output:
        write_model(output, model)
        tell(f"Saved the model to {output}")
    names = {str(path): write_export(model, path, quiet=as_json) for path in exports}
    if as_json:
        say_json({**model.describe(), "exports": names})
    else:
        say(summary(model))


def evaluate(
    table: str,
    target: str,
    folds: int,
    as_json: bool,
    file_options: FileOptions,
    column_options: ColumnOptions,
    model_options: ModelOptions,
) -> None:
    from banlearn.learning.validation import cross_validate  # only this needs scikit-learn

    learner = _learner(model_options)
    options = ReadOptions(target, n_jobs=learner.n_jobs, **given(file_options, column_options))
    with TrainingFile.open(table, options) as file:
        chunk = Chunk.concatenate(list(file.chunks("Loading")))
    costs = costs_of(learner.costs, chunk.target)
    probabilities = cross_validate(_for_file(learner, file), chunk, folds)
    result = {
        "rows": len(chunk.labels),
        "folds": folds,
        "classes": [plain(label) for label in chunk.target.classes],
        "models": {name: headline(each, chunk.labels, costs) for name, each in probabilities.items()},
        "confusion": confusion(next(iter(probabilities.values())), chunk.labels, costs),
    }
    say_json(result) if as_json else _say_evaluation(result)


def _say_evaluation(result: dict[str, Any]) -> None:
    say(f"{result['folds']}-fold cross-validation on {result['rows']:,} rows\n")
    forms = ["{:.1%}", "{:.1%}", "{:.3f}", "{:.3f}"]
    figures = [[name, *map(str.format, forms, scores.values())] for name, scores in result["models"].items()]
    say(columns([["", "accuracy", "± s.e.", "log loss", "mean cost"][: len(figures[0])], *figures]))
    labels = list(map(str, result["classes"]))
    counts = [[label, *map(str, row)] for label, row in zip(labels, result["confusion"], strict=True)]
    if len(labels) > WIDEST_MATRIX:
        counts = [[f"{k} {label}", *row] for k, (label, *row) in enumerate(counts, 1)]
        labels = [str(k) for k in range(1, len(labels) + 1)]
    say(f"\nConfusion matrix of the {figures[0][0]}: true class down, predicted across\n")
    say(columns([["", *labels], *counts]))


def _learner(options: ModelOptions) -> Learner:
    parameters = given(options)
    kind: Any = TextbookLearner
    if parameters.pop("tune"):
        from banlearn.learning.tuned import TunedLearner  # scipy's optimisers are slow to import

        kind = TunedLearner
    if unused := sorted(parameters.keys() - kind.parameter_names()):
        if kind is TextbookLearner:
            raise BanlearnError(f"`{unused[0]}=` needs --tune.")
        raise BanlearnError(f"--tune makes that choice itself, so it can't be used with `{unused[0]}=`.")
    for name, value in parameters.items():
        if name in ("smoothing", "bins", "subtypes"):
            with suppress(ValueError):  # a word such as "mdl" stays as it is, for the learner to check
                parameters[name] = float(value) if name == "smoothing" else int(value)
        elif name.endswith("_arcs"):
            parameters[name] = [_arc(text, name) for text in value]
        elif name in ("class_prior", "costs"):
            parameters[name] = _json(value, name)
    return kind(**parameters)


def _arc(text: str, option: str) -> tuple[str, ...]:
    if text.count("->") != 1:
        raise BanlearnError(f"`{option}=` takes 'PARENT->CHILD', in quotes; got {text!r}.")
    return tuple(end.strip() for end in text.split("->"))


def _json(text: str, option: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise BanlearnError(f"`{option}=` takes JSON; got {text!r}.") from error


def _for_file(learner: Learner, file: TrainingFile) -> Learner:
    """With the columns' names as the file spells them."""

    def attributes(names: list[str]) -> list[str] | None:
        return [name for name in names if name in file.columns and name != file.target] or None

    return replace(
        learner, categorical=attributes(file.categorical), numeric=attributes(file.numeric), spelling=file.spelling
    )
