"""The command that compares new rows with the training rows."""

from pathlib import Path

from banlearn.cli.frames import say_frame
from banlearn.cli.options import FileOptions, given
from banlearn.export.model_file import read_model
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile
from banlearn.report import drift as drifting


def drift(path: Path, table: str, as_json: bool, options: FileOptions) -> None:
    model = read_model(path)
    with PredictionFile.open(table, ReadOptions(model=model, **given(options))) as file:
        result = drifting.drift(model, (rows for rows, _ in file.tables("Comparing")))
    heading = f"{file.n_rows:,} rows against the training rows. A PSI under 0.1 is stable, and over 0.25 a shift."
    say_frame(result.sort_values("psi", ascending=False, kind="stable").reset_index(), as_json, heading)
