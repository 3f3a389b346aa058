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
    from banlearn.report.drift import LARGE_SHIFT, SOME_SHIFT, drift, psi_by_chance

    model = load(model_path)
    with PredictionFile.open(table, ReadOptions(model=model, **reading)) as file:
        shifts = drift(model, (rows for rows, _ in file.tables("Comparing")))
    heading = f"{file.n_rows:,} rows against the training rows. "
    heading += f"A PSI under {SOME_SHIFT} is stable, and over {LARGE_SHIFT} a shift."
    if max(by_chance := psi_by_chance(model, file.n_rows), default=0) > SOME_SHIFT:
        heading += " But with so few rows, chance alone can give a PSI as high as by_chance."
        shifts.insert(1, "by_chance", by_chance)
    say_frame(shifts.sort_values("psi", ascending=False, kind="stable").reset_index(), as_json, heading)
