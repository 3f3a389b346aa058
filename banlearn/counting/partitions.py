"""Dask collections as a source of training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from banlearn.data.chunk import Chunk, as_chunk
from banlearn.errors import BanlearnError, require

T = TypeVar("T")

FAN_IN = 2  # a merge holds this many partitions' counts at once


def is_dask(collection: Any) -> bool:
    return hasattr(collection, "__dask_graph__")


def _partitions(collection: Any) -> list[Any]:
    if hasattr(collection, "rechunk") and collection.ndim > 1:
        collection = collection.rechunk({1: -1})
    # Optimised apart, X and y would each get a shuffle of their own, and end with their rows in different orders.
    return list(np.ravel(np.array(collection.to_delayed(optimize_graph=False), object)))


@dataclass(frozen=True)
class Partitions:
    """Each partition is visited where it lives, and the results are merged in a tree."""

    parts: list[tuple[Any, ...]]
    in_memory = False

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any) -> "Partitions":
        given = {"X": X, "y": y} if sample_weight is None else {"X": X, "y": y, "sample_weight": sample_weight}
        for name, collection in given.items():
            if not is_dask(collection):
                raise BanlearnError(
                    f"To fit with Dask, {name} must be a Dask collection too, partitioned like the rest."
                )
        parts = {name: _partitions(collection) for name, collection in given.items()}
        if len({len(each) for each in parts.values()}) > 1:
            counts = ", ".join(f"{name} has {len(each)}" for name, each in parts.items())
            raise BanlearnError(f"The partitions must match, but {counts}. Take them from one Dask frame.")
        return cls(list(zip(*parts.values(), strict=True)))

    def combine(self, stage: str, visit: Callable[[Chunk, int], T], merge: Callable[[T, T], T]) -> T:
        delayed = require("dask", "dask").delayed
        visitor = delayed(partial(_visit, visit), traverse=False)
        merger = delayed(partial(reduce, merge), traverse=False)
        level = [visitor(number, *part) for number, part in enumerate(self.parts)]
        while len(level) > 1:
            level = [merger(level[k : k + FAN_IN]) for k in range(0, len(level), FAN_IN)]
        return level[0].compute()


def _visit(visit: Callable[[Chunk, int], T], number: int, X: Any, y: Any, weights: Any = None) -> T:
    return visit(as_chunk(X, _paired(y, X, "y"), _paired(weights, X, "sample_weight")), number)


def _paired(column: Any, X: Any, name: str) -> Any:
    """A partition of labels or weights in the order of X's rows, which Dask doesn't promise after a shuffle."""
    if not (isinstance(X, pd.DataFrame) and isinstance(column, pd.Series)) or column.index.equals(X.index):
        return column
    if X.index.is_unique and column.index.sort_values().equals(X.index.sort_values()):
        return column.reindex(X.index)
    raise BanlearnError(
        f"The rows of X and {name} are not aligned: their partitions have different indexes. Take both from one Dask "
        "frame, after any sorting, shuffling or `persist`."
    )
