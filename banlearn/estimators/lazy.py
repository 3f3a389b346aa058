"""Predictions on a Dask collection."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def lazily(method: Callable[[Any], np.ndarray], X: Any, classes: np.ndarray, per_class: bool) -> Any:
    """Apply a prediction method to each partition, when the result is computed."""
    if hasattr(X, "rechunk"):
        X = X.rechunk({1: -1})
        if per_class:
            return X.map_blocks(method, chunks=(X.chunks[0], (len(classes),)), meta=np.zeros((0, 0)))
        return X.map_blocks(method, drop_axis=1, meta=classes[:0])

    def predict(part: pd.DataFrame) -> pd.DataFrame | pd.Series:
        if per_class:
            return pd.DataFrame(method(part), part.index, classes)
        return pd.Series(method(part), part.index, object if classes.dtype.kind in "OU" else None, "prediction")

    return X.map_partitions(predict, meta=predict(X._meta))  # noqa: SLF001 (Dask documents it)
