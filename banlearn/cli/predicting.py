"""The command that predicts. It is run often and on few rows, so it imports as little as it can."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from banlearn import atomic
from banlearn.cli.options import FileOptions, Outputs, check_outputs, given
from banlearn.cli.terminal import tell
from banlearn.data.frames import as_column
from banlearn.data.schema import UnseenValues
from banlearn.errors import BanlearnError, listing
from banlearn.export.model_file import read_model
from banlearn.export.predictions import writer_for
from banlearn.model.deciding import by_threshold, reasons
from banlearn.model.model import Model
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile


def predict(
    path: Path, table: str, output: Path | None, keep: list[str], as_json: bool, outputs: Outputs, options: FileOptions
) -> None:
    check_outputs([output] if output else [], [path, table])
    write = writer_for(".json" if as_json else output.suffix.lower() if output else ".csv")
    model = read_model(path)
    positive = _positive(model, outputs)
    probabilities = model.probability_names if outputs.proba else []
    n_reasons = min(outputs.reasons, len(model.schema.attributes))
    added = ["prediction", *probabilities, *(f"reason_{k + 1}" for k in range(n_reasons))]
    with PredictionFile.open(table, ReadOptions(keep=keep, model=model, **given(options))) as file:
        if clashing := set(file.keep) & set(added):
            raise BanlearnError(f"`keep=` names {listing(clashing)}, which is also a column of the output.")
        frames = _predictions(model, file, added, replace(outputs, reasons=n_reasons), positive)
        with atomic.replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
            write(stream, [*dict.fromkeys(file.keep), *added], frames)
    if output:
        tell(f"Wrote {file.n_rows:,} predictions to {output}")


def _positive(model: Model, outputs: Outputs) -> int | None:
    """Check the options that depend on the positive class, and say which it is where the user hasn't."""
    positive = model.positive_class(outputs.positive)
    if outputs.threshold is not None:
        if not 0 <= outputs.threshold <= 1:
            raise BanlearnError(f"`threshold=` must be a probability from 0 to 1; got {outputs.threshold:g}.")
        if positive is None:
            raise BanlearnError(f"The model has {len(model.classes)} classes, so `threshold=` needs `positive=`.")
    if positive is not None and outputs.positive is None and (outputs.threshold is not None or outputs.reasons):
        tell(f"Note: The positive class is {model.classes[positive]}. To change that, pass --positive.")
    return positive


def _predictions(
    model: Model, file: PredictionFile, added: list[str], outputs: Outputs, positive: int | None
) -> Iterator[pd.DataFrame]:
    unseen = UnseenValues()
    for table, kept in file.tables("Predicting"):
        probabilities = np.exp(model.log_probabilities(table, unseen=unseen))
        if outputs.threshold is None or positive is None:
            results = [model.decide(probabilities)]
        else:
            results = [model.classes[by_threshold(probabilities, positive, outputs.threshold)]]
        if outputs.proba:
            results.extend(probabilities.T)
        if outputs.reasons:
            results.extend(reasons(model, table, positive, outputs.reasons))
        copied = {name: as_column([cells]) for name, cells in kept.items()}
        yield pd.DataFrame(copied | dict(zip(added, results, strict=True)))
    unseen.warn()
