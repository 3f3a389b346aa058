"""banlearn predict"""

from pathlib import Path
from typing import Any

import rich_click as click

from banlearn.cli import options
from banlearn.cli.outputs import check_outputs, rows_writer
from banlearn.cli.terminal import tell
from banlearn.errors import BanlearnError, listing


@options.command(
    "predict vote.json data/vote.csv",
    "predict m.json new.xlsx --proba --keep id --positive bad --threshold 0.3 --reasons 3 -o out.csv",
)
@options.model_argument
@options.table_argument
@options.rows_output_option
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy it to the output. Repeatable.")
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@options.positive_option
@click.option("--threshold", metavar="P", type=float, help="Predict the positive class from this probability up.")
@click.option("--reasons", metavar="K", type=click.IntRange(0), default=0, help="Add each row's K strongest reasons.")
@options.points_option
@options.scale_options
@click.option("--score-samples", is_flag=True, help="Add log_likelihood, which is lowest for the most unusual rows.")
@options.json_option
@options.file_options
def predict(
    *,
    model_path: Path,
    table: str,
    output: Path | None,
    keep: tuple[str, ...],
    positive: str | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Predict the class of each row, as CSV. Columns match by name."""
    from banlearn.cli.models import load
    from banlearn.cli.predictor import Predictor
    from banlearn.reading.options import ReadOptions
    from banlearn.reading.prediction_file import PredictionFile

    options.check_scale()
    check_outputs([output], [model_path, table])
    write = rows_writer(output, as_json)
    model = load(model_path, positive)
    reading = {name: others.pop(name) for name in options.FILE_OPTIONS}
    predictor = Predictor(model, **others)
    with PredictionFile.open(table, ReadOptions(keep=keep, model=model, **reading)) as file:
        if clashing := set(file.keep) & set(predictor.names):
            raise BanlearnError(f"--keep names {listing(clashing)}, which is also a column of the output.")
        blocks = (kept | predictor.columns(rows) for rows, kept in file.tables_and_copies("Predicting"))
        write([*dict.fromkeys(file.keep), *predictor.names], blocks)
    predictor.notices.warn()
    if output:
        tell(f"Wrote {file.n_rows:,} predictions to {output}")
