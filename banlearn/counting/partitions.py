"""Dask collections as a source of training rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from banlearn.data.chunk import Chunk, as_chunk
from banlearn.errors import BanlearnError, require

T = TypeVar("T")

FAN_IN = 2  # A merge holds this many partitions' counts at once.

# Dask's names for the tasks that take their rows in the order of arrival.
CHANCE_ORDER = re.compile("diskshuffle|p2pshuffle|hashjoinp2p")


def is_dask(collection: Any) -> bool:
    return hasattr(collection, "__dask_graph__")


def _partitions(collection: Any) -> list[Any]:
    if hasattr(collection, "rechunk") and collection.ndim > 1:
        collection = collection.rechunk({1: -1})
    # Optimised apart, X and y would each get a shuffle of their own, and end with their rows in different orders.
    return list(np.ravel(np.array(collection.to_delayed(optimize_graph=False), object)))


def _shuffles(partitions: list[Any]) -> frozenset[str]:
    """The names of the shuffles and merges behind these partitions that order their rows by chance."""
    keys = partitions[0].__dask_graph__().keys()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    return frozenset(filter(CHANCE_ORDER.search, names))


@dataclass(frozen=True)
class Partitions:
    """Each partition is visited where it lives, and the results are merged in a tree.

    If X and y come from the `same_shuffles`, or from none, then their rows are in the same order.
    """

    parts: list[tuple[Any, ...]]
    same_shuffles: bool
    in_memory = False

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any) -> "Partitions":
        given = {"X": X, "y": y} if sample_weight is None else {"X": X, "y": y, "sample_weight": sample_weight}
        for name, collection in given.items():
            if not is_dask(collection):
                raise BanlearnError(f"With Dask, {name} must be a Dask collection too, partitioned like the rest.")
        parts = {name: _partitions(collection) for name, collection in given.items()}
        if len({len(each) for each in parts.values()}) > 1:
            counts = ", ".join(f"{name} has {len(each)}" for name, each in parts.items())
            raise BanlearnError(f"The partitions must match, but {counts}. Take them from one Dask frame.")
        return cls(list(zip(*parts.values(), strict=True)), len(set(map(_shuffles, parts.values()))) == 1)

    def combine(self, stage: str, visit: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        return self.combine_raw(partial(_visit_chunk, visit), merge)

    def combine_raw(self, visit: Callable[..., T], merge: Callable[[T, T], T]) -> T:
        """Like `combine`, but `visit` is given a partition's X, y and any weights, with their rows paired."""
        delayed = require("dask", "dask").delayed
        visitor = delayed(partial(_visit_paired, visit, self.same_shuffles), traverse=False)
        merger = delayed(partial(reduce, merge), traverse=False)
        level = [visitor(*part) for part in self.parts]
        while len(level) > 1:
            level = [merger(level[k : k + FAN_IN]) for k in range(0, len(level), FAN_IN)]
        return level[0].compute()


def _visit_chunk(visit: Callable[[Chunk], T], X: Any, y: Any, weights: Any = None) -> T:
    return visit(as_chunk(X, y, weights))


def _visit_paired(visit: Callable[..., T], same_shuffles: bool, X: Any, *columns: Any) -> T:
    named = zip(columns, ("y", "sample_weight"), strict=False)
    return visit(X, *(_paired(column, X, name, same_shuffles) for column, name in named))


def _paired(column: Any, X: Any, name: str, same_shuffles: bool) -> Any:
    """A partition of labels or weights in the order of X's rows, which Dask doesn't promise after a shuffle."""
    have_indexes = isinstance(X, pd.DataFrame) and isinstance(column, pd.Series | pd.DataFrame)
    if not same_shuffles and len(X) > 1 and not (have_indexes and _names_the_rows(X.index)):
        raise BanlearnError(
            f"The rows of X and {name} can't be paired: Dask shuffles or merges each of them apart, in an order of its "
            "own. Pass columns of one Dask frame, without .values or to_dask_array, or persist the frame first."
        )
    if not have_indexes or column.index.equals(X.index):
        return column
    if X.index.is_unique and column.index.sort_values().equals(X.index.sort_values()):
        return column.reindex(X.index)
    raise BanlearnError(
        f"The rows of X and {name} are not aligned: their partitions have different indexes. Take both from one Dask "
        "frame, after any sorting, shuffling or `persist`."
    )


def _names_the_rows(index: pd.Index) -> bool:
    """A merge numbers a partition's rows anew, in whatever order they came, so a rising index may say nothing."""
    return index.is_unique and not (index.dtype.kind == "i" and index.is_monotonic_increasing)
