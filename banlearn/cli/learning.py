"""The commands that learn from a table."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from banlearn.cli.options import ColumnOptions, FileOptions, ModelOptions, check_outputs, given
from banlearn.cli.terminal import columns, say, say_json, tell
from banlearn.cli.using import write_export
from banlearn.data.sources import Chunks
from banlearn.errors import BanlearnError
from banlearn.estimators.evaluation import cross_validate
from banlearn.estimators.textbook import BANClassifier
from banlearn.estimators.tuned import TunedBANClassifier
from banlearn.files.export import export_format
from banlearn.files.reading.options import ReadOptions
from banlearn.files.reading.training_file import TrainingFile
from banlearn.files.tables import as_frame
from banlearn.model.summary import summary_data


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
    clf = _estimator(model_options)
    with TrainingFile.open(
        table, ReadOptions(target, n_jobs=clf.n_jobs, **given(file_options, column_options))
    ) as file:
        _declare_columns(clf, file)._fit_source(Chunks(file.chunks))
    clf._adopt(replace(clf._model, spelling=file.spelling))
    if output:
        clf.save(output)
        tell(f"Saved the model to {output}")
    names = {str(path): write_export(clf, path, quiet=as_json) for path in exports}
    if as_json:
        say_json({**summary_data(clf._model), "exports": names})
    else:
        say(clf.summary())


def evaluate(
    table: str,
    target: str,
    folds: int,
    as_json: bool,
    file_options: FileOptions,
    column_options: ColumnOptions,
    model_options: ModelOptions,
) -> None:
    clf = _estimator(model_options)
    with TrainingFile.open(
        table, ReadOptions(target, n_jobs=clf.n_jobs, **given(file_options, column_options))
    ) as file:
        X = as_frame(file)
    result = cross_validate(_declare_columns(clf, file), X.drop(columns=file.target), X[file.target], folds)
    if as_json:
        return say_json(result)
    say(f"{result['folds']}-fold cross-validation on {result['rows']:,} rows\n")
    heads = ["accuracy", "± s.e.", "log loss"] + ["mean cost"] * (clf.costs is not None)
    forms = ["{:.1%}", "{:.1%}", "{:.3f}", "{:.3f}"]
    figures = [[name, *map(str.format, forms, scores.values())] for name, scores in result["models"].items()]
    say(columns([["", *heads], *figures]))
    labels = list(map(str, result["classes"]))
    counts = [[label, *map(str, row)] for label, row in zip(labels, result["confusion"], strict=True)]
    if len(labels) > 8:  # long labels would make the lines wrap
        counts = [[f"{k} {label}", *row] for k, (label, *row) in enumerate(counts, 1)]
        labels = [str(k) for k in range(1, len(labels) + 1)]
    say(f"\nConfusion matrix of the {figures[0][0]}: true class down, predicted across\n")
    say(columns([["", *labels], *counts]))


def _estimator(options: ModelOptions) -> BANClassifier | TunedBANClassifier:
    parameters = given(options)
    clf = TunedBANClassifier() if parameters.pop("tune") else BANClassifier()
    if unused := sorted(parameters.keys() - clf.get_params().keys()):
        raise BanlearnError(f"--tune makes that choice itself, so it can't be used with `{unused[0]}=`.")
    for name, value in parameters.items():
        if name in ("smoothing", "bins"):
            with suppress(ValueError):  # a word such as "mdl" stays as it is, for the estimator to check
                parameters[name] = int(value) if name == "bins" else float(value)
        elif name.endswith("_arcs"):
            parameters[name] = [_arc(text, name) for text in value]
        elif name in ("class_prior", "costs"):
            parameters[name] = _json(value, name)
    return clf.set_params(**parameters)


def _arc(text: str, option: str) -> tuple[str, ...]:
    if text.count("->") != 1:
        raise BanlearnError(f"`{option}=` takes 'PARENT->CHILD', in quotes; got {text!r}.")
    return tuple(end.strip() for end in text.split("->"))


def _json(text: str, option: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise BanlearnError(f"`{option}=` takes JSON; got {text!r}.") from error


def _declare_columns(clf: Any, file: TrainingFile) -> Any:
    def attributes(names: list[str]) -> list[str] | None:
        return [name for name in names if name in file.columns and name != file.target] or None

    return clf.set_params(categorical=attributes(file.categorical), numeric=attributes(file.numeric))
