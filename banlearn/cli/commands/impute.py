"""banlearn impute"""

from pathlib import Path
from typing import Any

from banlearn.cli import options
from banlearn.cli.outputs import check_outputs, rows_writer
from banlearn.cli.terminal import tell


@options.command("impute m.json patients.csv -o filled.csv")
@options.model_argument
@options.table_argument
@options.rows_output_option
@options.json_option
@options.file_options
def impute(*, model_path: Path, table: str, output: Path | None, as_json: bool, **reading: Any) -> None:
    """Copy a table, with each gap in the model's columns filled by its most probable value."""
    from banlearn.cli.models import load
    from banlearn.data.schema import InputNotices
    from banlearn.model.generating import fills
    from banlearn.model.questions import check_frequencies
    from banlearn.reading.options import ReadOptions
    from banlearn.reading.prediction_file import PredictionFile

    check_outputs([output], [model_path, table])
    write = rows_writer(output, as_json)
    model = load(model_path)
    check_frequencies(model, "Imputing")
    notices = InputNotices()
    with PredictionFile.open(table, ReadOptions(model=model, keep_all=True, **reading)) as file:
        blocks = file.tables_and_copies("Filling")
        write(file.keep, (file.filled(copies, fills(model, rows, notices)) for rows, copies in blocks))
    notices.warn()
    if output:
        tell(f"Wrote {file.n_rows:,} rows to {output}")
