"""The commands that judge a model: by cross-validation, or on a holdout file."""

from pathlib import Path
from typing import Any

import numpy as np

from banlearn import atomic
from banlearn.cli.learners import for_file, learner_of
from banlearn.cli.options import ColumnChoices, FileOptions, ModelOptions, check_outputs, given
from banlearn.cli.terminal import columns, say, say_json, tell
from banlearn.data.cells import Cells
from banlearn.data.chunk import Chunk
from banlearn.data.schema import UnseenValues
from banlearn.errors import BanlearnError
from banlearn.export.model_file import read_model
from banlearn.learning.knowledge import costs_of
from banlearn.learning.validation import cross_validate
from banlearn.model.model import Model
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile
from banlearn.reading.training_file import TrainingFile
from banlearn.report.figures import figure_tables
from banlearn.report.holdout import judge
from banlearn.report.metrics import Outcomes, evaluation
from banlearn.report.page import page

USUAL_FOLDS = 5


def evaluate(
    table: str,
    target: str | None,
    path: Path | None,
    positive: str | None,
    folds: int | None,
    as_json: bool,
    file_options: FileOptions,
    column_options: ColumnChoices,
    model_options: ModelOptions,
) -> None:
    if path is not None:
        fitting_options = given(column_options, model_options) | {"folds": folds or False}
        if unused := [name for name, value in fitting_options.items() if value is not False]:
            raise BanlearnError(f"`model=` is fitted already, so it can't be used with `{unused[0]}=`.")
        result = _on_holdout(read_model(path), table, target, positive, file_options)
        heading = f"{path} on {result['rows']:,} rows"
    elif target is None:
        raise BanlearnError("Name the column to predict with `target=`, or a saved model with `model=`.")
    else:
        folds = folds or USUAL_FOLDS
        options = ReadOptions(target, n_jobs=model_options.n_jobs, **given(file_options, column_options))
        result = _cross_validated(table, positive, folds, options, model_options)
        heading = f"{folds}-fold cross-validation on {result['rows']:,} rows"
    if as_json:
        say_json(result)
        return
    say(heading)
    for caption, rows in figure_tables(result).values():
        say(f"\n{caption}\n\n{columns(rows)}")


def report(
    path: Path, table: str | None, target: str | None, positive: str | None, output: Path, options: FileOptions
) -> None:
    check_outputs([output], [path, table] if table else [path])
    model = read_model(path)
    figures = _on_holdout(model, table, target, positive, options) if table else None
    atomic.write(output, page(model, figures, positive))
    tell(f"Wrote {output}")


def _cross_validated(
    table: str, label: str | None, folds: int, options: ReadOptions, model_options: ModelOptions
) -> dict[str, Any]:
    learner = learner_of(model_options)
    with TrainingFile.open(table, options) as file:
        learner = for_file(learner, file, label)
        chunk = Chunk.concatenate(list(file.chunks("Loading")))
    classes = chunk.target.classes
    positive = chunk.target.positive(label)
    costs = costs_of(learner.costs, chunk.target)
    probabilities = cross_validate(learner, chunk, folds)
    return evaluation(probabilities, Outcomes(classes, chunk.labels, costs, positive)) | {"folds": folds}


def _on_holdout(
    model: Model, table: str, target: str | None, label: str | None, options: FileOptions
) -> dict[str, Any]:
    positive = model.positive_class(label)
    reading = ReadOptions(target or model.schema.target.name, model=model, **given(options))
    unseen = UnseenValues()
    logs, labels = [], []
    with PredictionFile.open(table, reading) as file:
        if not file.n_rows:
            raise BanlearnError(f"{table} has no rows.")
        [name] = file.keep
        for rows, kept in file.tables("Predicting"):
            logs.append(model.log_probabilities(rows, unseen=unseen))
            labels.append(kept[name].without(reading.gap_texts(name)))
    unseen.warn()
    return judge(model, np.exp(np.concatenate(logs)), Cells.concatenate(labels, name), positive)
