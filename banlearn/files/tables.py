"""Read a table file into a DataFrame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from banlearn.files.atomic import AnyPath
from banlearn.files.reading.blocks import row_values, whole_if_possible
from banlearn.files.reading.options import ReadOptions
from banlearn.files.reading.prediction_file import PredictionFile
from banlearn.files.reading.table_file import TableFile
from banlearn.files.reading.training_file import TrainingFile


def read_table(
    path: AnyPath,
    target: str | None = None,
    *,
    na: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    dates: str | None = None,
    case: str | None = None,
    sheet: str | None = None,
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    drop: Sequence[str] = (),
    like: Any = None,
) -> pd.DataFrame:
    """Read a table as the commands do, and refuse what is ambiguous.

    Parameters
    ----------
    path : str or path
        CSV or TSV (also .gz, or "-" for standard input), .parquet, .xlsx or .arff.
    target : str, optional
        The class column. It tells the header from title rows, and rows without a label are skipped. It stays in the
        result, under this name.
    na : list of str, default=()
        More texts that mean a gap. Empty cells and "?" always do; so do NA, N/A, null and NaN among numbers.
    encoding : str, default="utf-8-sig"
    decimal : {".", ","}, optional
        The decimal mark, where a number such as 1,234 leaves it open.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order, where a date such as 01/02/2024 leaves it open.
    case : {"merge", "keep"}, optional
        What to do with values that differ only in letter case.
    sheet : str, optional
        Of a workbook. By default, the one that holds the target.
    categorical, numeric : list of str, default=()
        Columns to read as text, or as numbers or dates, whatever they look like.
    drop : list of str, default=()
        Columns to leave out.
    like : fitted estimator, optional
        Return that model's columns, in its order and read as its training table was, ready for `predict`.

    Returns
    -------
    DataFrame

    Raises
    ------
    BanlearnError
        For a ragged row, or a column that can be read two ways. It names the line or column, and the option to use.
    """
    lists: dict[str, Any] = {"na": na, "categorical": categorical, "numeric": numeric, "drop": drop}
    lists = {option: [items] if isinstance(items, str) else list(map(str, items)) for option, items in lists.items()}
    model = None if like is None else like._fitted()
    options = ReadOptions(
        target, encoding=encoding, decimal=decimal, dates=dates, case=case, sheet=sheet, model=model, **lists
    )
    if model:
        with PredictionFile.open(path, options) as rows:
            return as_frame(rows).reindex(columns=model.schema.columns)
    with TrainingFile.open(path, options) as file:
        return as_frame(file).rename(columns={file.target: target})


def as_frame(file: TableFile) -> pd.DataFrame:
    parts: dict[str, list[np.ndarray]] = {name: [] for name in file.columns}
    n_rows = 0
    for table, _ in file.tables("Loading"):
        n_rows += table.n_rows
        for name, cells in table.columns.items():
            parts[name].append(row_values(cells))
    columns = {name: whole_if_possible(np.concatenate(each or [np.zeros(0)])) for name, each in parts.items()}
    return pd.DataFrame(columns, pd.RangeIndex(n_rows)).infer_objects()
