"""Read a table file into a DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from banlearn.atomic import AnyPath
from banlearn.data.cells import Cells
from banlearn.data.frames import as_column
from banlearn.errors import BanlearnError
from banlearn.model.model import Model
from banlearn.model.records import Spelling
from banlearn.reading.options import ReadOptions
from banlearn.reading.prediction_file import PredictionFile
from banlearn.reading.table_file import TableFile
from banlearn.reading.training_file import TrainingFile

SPELLING_KEY = "banlearn_spelling"


def read_table(
    path: AnyPath,
    target: str | None = None,
    *,
    na: Sequence[str] | Mapping[str, str | Sequence[str]] = (),
    encoding: str | None = None,
    header: bool | None = None,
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
        CSV or TSV (also .gz, or "-" for standard input), Parquet (a file or a folder), a workbook, JSON lines,
        .arff, or a file of SPSS (.sav), Stata (.dta) or SAS (.xpt).
    target : str, optional
        The class column. It tells the header from title rows, and rows without a label are skipped. It stays in the
        result, under this name.
    na : list of str, or dict of them by column, default=()
        More texts that mean a gap; "dose=none" counts in that column alone.
        Empty cells and "?" always do; so do NA, N/A, null and NaN among numbers.
    encoding : str, optional
        By default UTF-8 or, with `like`, the training file's. A byte order mark outranks it.
    header : bool, optional
        False for a file without one: its columns are x0, x1 and so on. True takes the header and the rows under it
        as they are, where they look like data or units.
    decimal : {".", ","}, optional
        The decimal mark, where a number such as 1,234 leaves it open.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order, where a date such as 01/02/2024 leaves it open.
    case : {"merge", "keep"}, optional
        What to do with values that differ only in letter case.
    sheet : str, optional
        Of a workbook. By default, the one that holds the target.
    categorical, numeric : list of str, default=()
        Columns to read as text, or as numbers or dates, whatever they look like. Stray words there become gaps.
    drop : list of str, default=()
        Columns to leave out.
    like : fitted estimator, optional
        Return that model's columns, in its order and read as its training table was, ready for `predict`. Columns
        that the model doesn't use needn't be in the file, and come back empty.

    Returns
    -------
    DataFrame
        Times of day are `datetime.time`.
        Its `attrs` note any gap markers, date order and the like, so that a model fitted on it reads new files alike.

    Raises
    ------
    BanlearnError
        For a ragged row, or a column that can be read two ways. It names the line or column, and the option to use.
    """
    if isinstance(na, Mapping):
        na = [f"{name}={text}" for name, texts in na.items() for text in np.atleast_1d(texts)]
    lists: dict[str, Any] = {"na": na, "categorical": categorical, "numeric": numeric, "drop": drop}
    lists = {option: [items] if isinstance(items, str) else list(map(str, items)) for option, items in lists.items()}
    model = None if like is None else _model_of(like)
    options = ReadOptions(
        target,
        encoding=encoding,
        header=header,
        decimal=decimal,
        dates=dates,
        case=case,
        sheet=sheet,
        model=model,
        **lists,
    )
    if model:
        with PredictionFile.open(path, options) as rows:
            return _as_frame(rows).reindex(columns=model.schema.columns)
    with TrainingFile.open(path, options) as file:
        frame = _as_frame(file).rename(columns={file.target: target})
    if file.spelling != Spelling():
        frame.attrs[SPELLING_KEY] = asdict(file.spelling)
    return frame


def spelling_of(X: Any) -> Spelling | None:
    """How the file was written, if X or the frame that it was cut from came from `read_table`."""
    entry = X.attrs.get(SPELLING_KEY) if isinstance(X, pd.DataFrame) else None
    return None if entry is None else Spelling(**entry)


def _model_of(estimator: Any) -> Model:
    if not isinstance(getattr(estimator, "model_", None), Model):
        raise BanlearnError(f"`like=` must be a fitted BANClassifier or TunedBANClassifier; got {estimator!r}.")
    return estimator.model_


def _as_frame(file: TableFile) -> pd.DataFrame:
    tables = [table for table, _ in file.tables("Loading")]
    columns = {name: _joined([table.columns[name] for table in tables]) for name in file.columns}
    return pd.DataFrame(columns, pd.RangeIndex(file.n_rows))


def _joined(parts: list[Cells]) -> np.ndarray | pd.Categorical:
    """Categories keep the order that the file gives them."""
    if not any(part.ordered for part in parts):
        return as_column(parts)
    categories = dict.fromkeys(value for part in parts for value in part.values)
    return pd.Categorical(as_column(parts), list(categories), ordered=True)
