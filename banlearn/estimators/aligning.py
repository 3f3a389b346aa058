"""Check a table's columns against those that a model was fitted on."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from banlearn.data.schema import Schema
from banlearn.data.table import Table, open_table
from banlearn.errors import BanlearnError


def table_to_predict(estimator: BaseEstimator, schema: Schema, X: Any, n_jobs: int | None) -> Table:
    """The columns that the model uses. The others are not converted, and a frame may lack them."""
    return aligned(estimator, schema.columns, schema.named, open_table(X), schema.names, n_jobs)


def aligned(
    estimator: BaseEstimator,
    columns: Sequence[str],
    named: bool,
    table: Table,
    needed: Sequence[str],
    n_jobs: int | None = 1,
) -> Table:
    """The `needed` ones of the training `columns`, under their training names."""
    given = list(table.columns)
    if named and table.named:
        kept = {*needed, *given}
        if given != [name for name in columns if name in kept]:
            _validate(estimator, given + [name for name in columns if name not in kept])
        return table.select({name: name for name in needed}, n_jobs)
    if given != list(columns) and set(given) == set(columns) and not table.named:
        raise BanlearnError("The columns of X are in another order than they were in fit.")
    if len(given) != len(columns) or table.named != named:
        _validate(estimator, given if table.named else range(len(given)))
    by_position = dict(zip(columns, given, strict=True))
    return table.select({name: by_position[name] for name in needed}, n_jobs)


def _validate(estimator: BaseEstimator, labels: Sequence[Any]) -> None:
    """Raise or warn in scikit-learn's own words."""
    try:
        validate_data(estimator, pd.DataFrame(columns=labels), reset=False, skip_check_array=True)
    except ValueError as error:
        raise BanlearnError(str(error)) from None
