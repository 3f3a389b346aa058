"""banlearn drift"""

from pathlib import Path
from typing import Any

from banlearn.cli import options
from banlearn.cli.terminal import say_frame


@options.command("drift m.json new.csv")
@options.model_argument
@options.table_argument
@options.json_option
@options.file_options
def drift(*, model_path: Path, table: str, as_json: bool, **reading: Any) -> None:
    """Compare a table with the training rows: the PSI of the score, and PSI, gaps and unseen values by column."""
    from banlearn.cli.models import load
    from banlearn.reading.options import ReadOptions
    from banlearn.reading.prediction_file import PredictionFile
    from banlearn.report.drift import drift

    model = load(model_path)
    with PredictionFile.open(table, ReadOptions(model=model, **reading)) as file:
        shifts = drift(model, (rows for rows, _ in file.tables("Comparing")))
    heading = f"{file.n_rows:,} rows against the training rows. A PSI under 0.1 is stable, and over 0.25 a shift."
    say_frame(shifts.sort_values("psi", ascending=False, kind="stable").reset_index(), as_json, heading)
