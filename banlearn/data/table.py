"""The user's X, y and weights as one checked, labelled table."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from banlearn import limits
from banlearn.data.arrow import cells_of_arrow
from banlearn.data.cells import Cells, as_cells, plain
from banlearn.data.codes import code_type, count_codes, recode
from banlearn.data.weights import as_weights
from banlearn.errors import BanlearnError, SparseInputError, listing
from banlearn.threads import thread_count, thread_map

LONG_COLUMN = 50_000  # rows; for shorter columns, threads are all overhead


@dataclass(frozen=True)
class Table:
    """Columns by name. `named` says whether the user chose the names."""

    columns: dict[str, Cells]
    n_rows: int
    named: bool = True

    def take(self, rows: np.ndarray) -> "Table":
        return Table({name: cells.take(rows) for name, cells in self.columns.items()}, len(rows), self.named)


@dataclass(frozen=True)
class Target:
    """The class node: its name, and its labels, sorted and in the user's dtype."""

    name: str
    classes: np.ndarray

    def positions(self, classes: np.ndarray) -> np.ndarray:
        """Where each of those labels stands among ours; -1 if nowhere."""
        index = {plain(label): k for k, label in enumerate(self.classes)}
        return np.array([index.get(plain(label), -1) for label in classes], np.intp)

    def merge(self, other: "Target") -> "Target":
        new = other.classes[self.positions(other.classes) < 0]
        if not len(new):
            return self
        if not len(self.classes):
            return other
        same_kind = self.classes.dtype.kind == new.dtype.kind
        classes = np.concatenate([self.classes, new], dtype=None if same_kind else object)
        limits.check_classes(len(classes), self.name)
        return Target(self.name, classes[_label_order(classes, self.name)])


@dataclass(frozen=True)
class Chunk:
    """Training rows: all of them, or one part."""

    table: Table
    target: Target
    labels: np.ndarray
    weights: np.ndarray | None = None

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    def take(self, rows: np.ndarray) -> "Chunk":
        """Those rows, without the classes that none of them has."""
        labels = self.labels[rows]
        used = count_codes(labels, len(self.target.classes)) > 0
        target = Target(self.target.name, self.target.classes[used])
        weights = None if self.weights is None else self.weights[rows]
        return Chunk(self.table.take(rows), target, recode(labels, np.cumsum(used) - 1), weights)

    def with_classes(self, more: Target) -> "Chunk":
        target = Target(self.target.name, self.target.merge(more).classes)
        return Chunk(self.table, target, recode(self.labels, target.positions(self.target.classes)), self.weights)

    @staticmethod
    def concatenate(parts: "list[Chunk]") -> "Chunk":
        """The parts' rows in one chunk, which shares no memory with them."""
        first = parts[0]
        target = replace(reduce(Target.merge, [part.target for part in parts]), name=first.target.name)
        labels = np.concatenate([part.with_classes(target).labels for part in parts])
        columns = {
            name: Cells.concatenate([part.table.columns[name] for part in parts], name) for name in first.table.columns
        }
        weights = None
        if any(part.weights is not None for part in parts):
            weights = np.concatenate([part.row_weights for part in parts])
        return Chunk(Table(columns, len(labels), first.table.named), target, labels, weights)


def as_table(X: Any, n_jobs: int | None = None) -> Table:
    if sparse.issparse(X):
        raise SparseInputError("X is a sparse matrix, and sparse input is not supported. Pass X.toarray().")
    if hasattr(type(X), "collect"):
        raise BanlearnError("X is a lazy frame. Pass X.collect().")
    if not isinstance(X, pd.DataFrame) and hasattr(X, "columns"):
        return _from_other_frame(X)
    if not isinstance(X, pd.DataFrame):
        matrix = _as_matrix(X)
        limits.check_attributes(matrix.shape[1])
        return Table({f"x{j}": as_cells(each, f"x{j}") for j, each in enumerate(matrix.T)}, len(matrix), named=False)
    limits.check_attributes(X.shape[1])
    names = [str(name) for name in X.columns]
    check_unique(names)
    columns = [_dense(column) for _, column in X.items()]
    threads = thread_count(n_jobs, X.size) if len(X) > LONG_COLUMN else 1
    cells = thread_map(lambda j: as_cells(columns[j], names[j]), range(len(names)), threads)
    return Table(dict(zip(names, cells, strict=True)), len(X), named=all(isinstance(name, str) for name in X.columns))


def _from_other_frame(X: Any) -> Table:
    import narwhals  # only polars and its kin need it

    table = narwhals.from_native(X, eager_only=True).to_arrow()
    limits.check_attributes(table.num_columns)
    check_unique(table.column_names)
    columns = {name: cells_of_arrow(table[name].combine_chunks(), name) for name in table.column_names}
    return Table(columns, table.num_rows)


def check_unique(names: list[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise BanlearnError(f"More than one column is named {listing(repeated)}. Give each its own name, or drop them.")


def _dense(column: pd.Series) -> pd.Series:
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column


def _as_matrix(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), None, X.data.astype(object))  # type: ignore[call-overload]
    # A list may mix text and numbers, which numpy would turn into text alone.
    matrix = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if matrix.ndim != 2:
        raise BanlearnError(
            f"Expected a 2D table with rows of equal length, got {matrix.ndim}D input. "
            "Reshape your data: one row is X.iloc[[k]] or [row]. For dicts use pandas.DataFrame, and for a file "
            "banlearn.read_table."
        )
    return matrix


def as_target(y: Any) -> tuple[Target, np.ndarray]:
    """The class node, and each row's class code."""
    given = getattr(y, "name", None)
    name = given if isinstance(given, str) and given else "class"
    if isinstance(y, list | tuple):
        y = pd.Series(y, dtype=None if y else object)
    elif not isinstance(y, pd.Series):
        y = np.asarray(y)
    if y.ndim != 1:
        raise BanlearnError(f"y should be a 1d array with one label per row; got shape {y.shape}.")
    if isinstance(y.dtype, pd.CategoricalDtype):
        codes, classes = y.array.codes, y.dtype.categories.to_numpy()
    else:
        try:
            codes, distinct = pd.factorize(y)
        except TypeError as error:
            raise BanlearnError(f"Unknown label type in the target {name!r}: {error}.") from error
        classes = np.asarray(distinct, y.dtype if isinstance(y, np.ndarray) else None)
    if len(codes) and codes.min() < 0:
        raise BanlearnError(
            f"The target {name!r} has a missing label (NaN) in {np.count_nonzero(codes < 0):,} row(s), first at "
            f"position {np.argmin(codes)}. Drop those rows."
        )
    used = np.flatnonzero(count_codes(codes, len(classes)))
    _check_discrete(classes[used], name)
    limits.check_classes(len(used), name)
    order = used[_label_order(classes[used], name)]
    rank = np.zeros(len(classes), code_type(len(used)))
    rank[order] = np.arange(len(order))
    return Target(name, classes[order]), recode(codes, rank)


def _check_discrete(classes: np.ndarray, name: str) -> None:
    if classes.dtype.kind == "c":
        raise BanlearnError(f"Complex data not supported: the target {name!r} holds complex numbers.")
    for label in classes:
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            raise BanlearnError(
                f"Unknown label type: the target {name!r} is continuous (it holds {label}), and a classifier needs "
                "classes. Cut it into named ranges, or turn it into text if each value is a class."
            )


def _label_order(classes: np.ndarray, name: str) -> np.ndarray:
    try:
        return np.argsort(classes, kind="stable")
    except TypeError as error:
        raise BanlearnError(f"The target {name!r} mixes text and other labels: {listing(classes)}.") from error


def as_chunk(X: Any, y: Any, sample_weight: Any = None, n_jobs: int | None = 1) -> Chunk:
    """Check the rows and drop those of weight zero. A chunk may be empty."""
    table = as_table(X, n_jobs)
    if not table.columns:
        raise BanlearnError(f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required.")
    target, labels = as_target(y)
    if len(labels) != table.n_rows:
        raise BanlearnError(f"X and y differ in length: X has {table.n_rows:,} rows and y has {len(labels):,}.")
    if sample_weight is None:
        return Chunk(table, target, labels)
    weights = as_weights(sample_weight, table.n_rows)
    chunk = Chunk(table, target, labels, weights)
    return chunk if weights.all() else chunk.take(np.flatnonzero(weights))
