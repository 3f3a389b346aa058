"""Predictions on a Dask collection."""

from collections.abc import Callable
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score

from banlearn.counting.partitions import Partitions
from banlearn.errors import BanlearnError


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


def accuracy(predict: Callable[[Any], np.ndarray], X: Any, y: Any, sample_weight: Any) -> float:
    """The share of right predictions. Each partition is judged where it lives, so that its rows keep their labels."""

    def right_and_all(rows: Any, labels: Any, weights: Any = None) -> np.ndarray:
        total = len(rows) if weights is None else np.sum(weights)
        if not total:
            return np.zeros(2)
        return np.array([accuracy_score(labels, predict(rows), sample_weight=weights, normalize=False), total])

    right, total = Partitions.of(X, y, sample_weight).combine_raw(right_and_all, add)
    if not total:
        raise BanlearnError("The table has no rows to score, or every row's weight is zero.")
    return float(right / total)
