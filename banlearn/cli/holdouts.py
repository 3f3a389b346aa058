"""A table of rows with known classes, on which `evaluate` and `report` judge a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from banlearn.cli.row_columns import weights_of
from banlearn.data.cells import Cells
from banlearn.errors import BanlearnError
from banlearn.model.model import Model
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile
from banlearn.report.holdout import evaluate_holdout


@contextmanager
def open_holdout(
    model: Model, table: str, target: str | None, weight: str | None, reading: dict[str, Any]
) -> Iterator[PredictionFile]:
    target = target or model.schema.target.name
    options = ReadOptions(target, model=model, numeric=[weight] if weight else [], **reading)
    with PredictionFile.open(table, options) as file:
        if not file.n_rows:
            raise BanlearnError(f"{table} has no rows.")
        yield file


def evaluate_file(model: Model, file: PredictionFile) -> dict[str, Any]:
    [target] = file.keep
    weight = next((name for name, own in file.columns.items() if own in file.numeric), None)
    labels, weights = [], []
    for rows, kept in file.tables("Reading the classes"):
        labels.append(kept[target].without(file.options.gap_texts(target)))
        weights.append(weights_of(rows.columns[weight], weight) if weight else np.ones(rows.n_rows))
    tables = (rows for rows, _ in file.tables("Predicting"))
    return evaluate_holdout(
        model, tables, Cells.concatenate(labels, target), model.positive_class(), np.concatenate(weights)
    )
