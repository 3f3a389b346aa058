"""Inner folds, for judging the choices that leaving one row out can't undo."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from banlearn import progress
from banlearn.data.cells import Cells
from banlearn.data.chunk import Chunk
from banlearn.data.codes import count_codes
from banlearn.data.survey import Survey
from banlearn.errors import DataWarning

N_FOLDS = 5
ENOUGH_HELD_OUT = 1_000  # Once so many observations have been held out, the other folds aren't worth their refits.

# A choice that is made by luck, such as a cut or an arc, flatters the training rows by a few nats in all. With this
# many rows for each choice, that is too little to matter.
ROWS_PER_CHOICE = 100

# Where most rows are repeats, holding one out with its copies would hide all the rows that are like it.
LEAST_DISTINCT_SHARE = 0.5


def inner_folds(survey: Survey, n_choices: int) -> Iterator[tuple[Chunk, Chunk]]:
    """Each fold's training and held-out rows. Ungrouped rows have none if they are many, or mostly repeats."""
    parts = survey.sample.parts
    rows_are_many = survey.weighing.n_observations >= ROWS_PER_CHOICE * n_choices
    if survey.sample.share < 1 or (rows_are_many and parts[0].groups is None):
        return
    chunk = parts[0] if len(parts) == 1 else Chunk.concatenate(list(parts))
    copies = chunk.row_weights if survey.weighing.whole else np.ones(len(chunk.labels))
    folds = _dealt(chunk, copies)
    if folds is None or len(np.unique(folds)) < N_FOLDS:
        return
    n_used = 1 + np.count_nonzero(np.bincount(folds, copies).cumsum()[:-1] < ENOUGH_HELD_OUT)
    for k in range(n_used):
        progress.report("Refitting on inner folds", k / n_used)
        training = chunk.take(np.flatnonzero(folds != k)).with_classes(survey.target)
        yield training, chunk.take(np.flatnonzero(folds == k))


@contextmanager
def quietly() -> Iterator[None]:
    """For a refit, which would only repeat the warnings and the progress of the fit."""
    with warnings.catch_warnings(action="ignore", category=DataWarning), progress.muted():
        yield


def _dealt(chunk: Chunk, copies: np.ndarray) -> np.ndarray | None:
    """Each row's fold. The classes are dealt out in turn, and a group or the copies of a row stay together.

    A row's turn comes from a hash that ignores the order of rows and columns, and the names of values and classes.
    Rows that are mostly repeats can't be dealt.
    """
    if chunk.groups is not None:
        return np.unique(chunk.groups, return_inverse=True)[1] % N_FOLDS
    hashes = np.zeros(len(copies), np.uint64)
    for cells in chunk.table.columns.values():
        hashes += _value_hashes(cells, copies)
    if len(np.unique(hashes)) < LEAST_DISTINCT_SHARE * copies.sum():
        return None
    class_sizes = np.bincount(chunk.labels, copies).astype(np.uint64)
    _, turns = np.unique(np.column_stack([class_sizes[chunk.labels], hashes]), axis=0, return_inverse=True)
    return turns.ravel() % N_FOLDS


def _value_hashes(cells: Cells, copies: np.ndarray) -> np.ndarray:
    """A text is known by how often it occurs, and a number by that and itself."""
    codes, values = cells.factorized
    marks = count_codes(codes, len(values), copies)
    if cells.kind != "text":
        marks = marks + values.astype(float)
    return pd.util.hash_array(np.append(marks, 0.0))[codes]
