"""The command that predicts. It is run often and on few rows, so it imports as little as it can."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from banlearn import atomic
from banlearn.cli.options import FileOptions, check_outputs, given
from banlearn.cli.terminal import tell
from banlearn.data.frames import as_column
from banlearn.data.schema import UnseenValues
from banlearn.errors import BanlearnError, listing
from banlearn.export.model_file import read_model
from banlearn.export.predictions import writer_for
from banlearn.model.model import Model
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile


def predict(
    path: Path, table: str, output: Path | None, proba: bool, keep: list[str], as_json: bool, options: FileOptions
) -> None:
    check_outputs([output] if output else [], [path, table])
    write = writer_for(".json" if as_json else output.suffix.lower() if output else ".csv")
    model = read_model(path)
    with PredictionFile.open(table, ReadOptions(keep=keep, model=model, **given(options))) as file:
        added = ["prediction", *(f"P({label})" for label in model.classes if proba)]
        if clashing := set(file.keep) & set(added):
            raise BanlearnError(f"`keep=` names {listing(clashing)}, which is also a column of the output.")
        with atomic.replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
            write(stream, [*dict.fromkeys(file.keep), *added], _predictions(model, file, added))
    if output:
        tell(f"Wrote {file.n_rows:,} predictions to {output}")


def _predictions(model: Model, file: PredictionFile, added: list[str]) -> Iterator[pd.DataFrame]:
    unseen = UnseenValues()
    for table, kept in file.tables("Predicting"):
        probabilities = np.exp(model.log_probabilities(table, unseen=unseen))
        results = dict(zip(added, [model.decide(probabilities), *probabilities.T], strict=False))
        yield pd.DataFrame({name: as_column([cells]) for name, cells in kept.items()} | results)
    unseen.warn()
