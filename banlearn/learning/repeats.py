"""Rows that repeat, which random folds get wrong: one subject in several rows, or several subjects in one row."""

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells
from banlearn.data.chunk import Chunk
from banlearn.data.codes import count_codes
from banlearn.errors import warn

FEWEST_SUBJECTS = 30  # a column with fewer values is an ordinary category
LARGEST_SUBJECT = 0.2  # a value with a larger share of the rows is a usual amount, such as 0, and nobody's id
FEWEST_DISAGREEMENTS = 50  # where chance would give fewer, a low rate of them may be luck
REPEATED_SHARE = 0.2  # where fewer rows repeat a value, knowing them again hardly moves the figures
SUBJECT_AGREEMENT = 0.4  # Cohen's kappa, from which agreement is usually called moderate


def warn_of_repeated_subjects(chunk: Chunk) -> None:
    """Name the column, such as a customer's id, whose rows share their class far more often than others do."""
    shuffled = np.random.default_rng(0).permutation(len(chunk.labels))  # the file's order may follow the class
    labels = chunk.labels[shuffled]
    agreement = {name: _agreement(cells.take(shuffled), labels) for name, cells in chunk.table.columns.items()}
    name = max(agreement, key=agreement.__getitem__)
    if agreement[name] >= SUBJECT_AGREEMENT:
        warn(
            f"Rows that share a value of {name!r} mostly share their class, and they fall in different folds. If they "
            f'are one customer, patient or the like, these figures are too good for new ones: pass `group="{name}"`.'
        )


def _agreement(cells: Cells, labels: np.ndarray) -> float:
    """Kappa for the classes of two rows with one value. It is 0 for a column that can't be an identifier."""
    codes, values = cells.factorized
    is_number = cells.kind == "number"
    if len(values) < FEWEST_SUBJECTS or not (cells.kind == "text" or (is_number and not (values % 1).any())):
        return 0
    if count_codes(codes, len(values)).max() > LARGEST_SUBJECT * len(labels):
        return 0
    if is_number:
        codes = np.where(codes < 0, codes, values.argsort().argsort()[codes])
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    same_value = np.diff(codes[order]) == 0  # these are about each row and the next, in that order
    disagree = np.diff(labels[order]) != 0
    if same_value.sum() < REPEATED_SHARE * len(labels) or same_value.all():
        return 0
    by_value = pd.Series(disagree[same_value]).groupby(codes[order][1:][same_value]).mean()
    by_chance = 1 - ((np.bincount(labels) / len(labels)) ** 2).sum()
    if is_number:  # a measurement's rows agree with those of the next value too, and an identifier's don't
        by_chance = min(by_chance, disagree[~same_value].mean())
    if len(by_value) < FEWEST_SUBJECTS or by_chance * same_value.sum() < FEWEST_DISAGREEMENTS:
        return 0
    return 1 - by_value.mean() / by_chance


def is_frequency_table(chunk: Chunk) -> bool:
    """Whether the weights count subjects: no two rows are equal, though many differ in their class alone."""
    if chunk.weights is None or (chunk.weights % 1).any():
        return False
    values = pd.DataFrame({j: cells.factorized[0] for j, cells in enumerate(chunk.table.columns.values())})
    return values.duplicated().mean() >= REPEATED_SHARE and not values.assign(label=chunk.labels).duplicated().any()
