"""Training rows: a table with its labels and weights."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells
from banlearn.data.codes import count_codes, recode
from banlearn.data.table import Table, as_table
from banlearn.data.target import Target, as_target
from banlearn.data.weights import as_weights
from banlearn.errors import BanlearnError


@dataclass(frozen=True)
class Chunk:
    """Training rows: all of them, or one part. Rows with the same code in `groups` belong in the same fold."""

    table: Table
    target: Target
    labels: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    def take(self, rows: np.ndarray) -> "Chunk":
        """Those rows, without the classes that none of them has."""
        labels = self.labels[rows]
        used = count_codes(labels, len(self.target.classes)) > 0
        target = replace(self.target, classes=self.target.classes[used])
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Chunk(self.table.take(rows), target, recode(labels, np.cumsum(used) - 1), weights, groups)

    def with_classes(self, more: Target) -> "Chunk":
        target = replace(self.target, classes=self.target.merge(more).classes)
        return replace(self, target=target, labels=recode(self.labels, target.positions(self.target.classes)))

    @staticmethod
    def concatenate(parts: "list[Chunk]") -> "Chunk":
        """The parts' rows in one chunk, which shares no memory with them. Groups are not kept."""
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


def as_chunk(X: Any, y: Any, sample_weight: Any = None, n_jobs: int | None = 1, groups: Any = None) -> Chunk:
    """Check the rows and drop those of weight zero. A chunk may be empty."""
    table = as_table(X, n_jobs)
    if not table.columns:
        raise BanlearnError(f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required.")
    target, labels = as_target(y)
    if len(labels) != table.n_rows:
        raise BanlearnError(f"X and y differ in length: X has {table.n_rows:,} rows and y has {len(labels):,}.")
    weights = None if sample_weight is None else as_weights(sample_weight, table.n_rows)
    chunk = Chunk(table, target, labels, weights, None if groups is None else _group_codes(groups, table.n_rows))
    return chunk if weights is None or weights.all() else chunk.take(np.flatnonzero(weights))


def _group_codes(groups: Any, n_rows: int) -> np.ndarray:
    labels = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    if labels.shape != (n_rows,):
        raise BanlearnError(f"`groups=` has shape {labels.shape}, but X has {n_rows:,} rows.")
    codes, _ = pd.factorize(labels)
    if (codes < 0).any():
        raise BanlearnError(f"`groups=` has a gap at position {codes.argmin()}. Every row needs a group.")
    return codes
