"""Columns that give the class away. Such a column is usually filled in after the outcome, so new rows won't have it."""

from functools import partial

import numpy as np

from banlearn.counting.families import batched
from banlearn.data.schema import Schema
from banlearn.errors import listing, warn
from banlearn.model.records import TrainingCounts

# A column gives the class away if it leaves at most this share of the mistakes that guessing makes. The best honest
# column in the classic tables, a mushroom's odour, leaves 3%.
MISTAKES_LEFT = 0.02
FEWEST_ROWS = 30  # With fewer rows behind it, a perfect record may be luck.
ROUNDING = 1e-6  # This much is left of a sum of weights when its parts are taken away.


def warn_of_leaks(schema: Schema, counts: TrainingCounts) -> None:
    for notice in leak_notices(schema, counts):
        warn(notice)


def leak_notices(schema: Schema, counts: TrainingCounts) -> list[str]:
    """One notice that names every such column, or none."""
    attributes = schema.attributes
    present = [n[:, : each.n_levels - each.gap_level] for each, n in zip(attributes, counts.levels, strict=True)]
    verdicts = batched(partial(_gives_the_class_away, counts.classes), present)
    leaks = [each.name for each, is_leak in zip(attributes, verdicts, strict=True) if is_leak]
    if not leaks:
        return []
    return [
        f"{listing(leaks)} {'gives' if len(leaks) == 1 else 'each give'} the class away. If a column isn't known "
        "before the outcome, leave it out: with it, the model looks better than it will be on new rows."
    ]


def _gives_the_class_away(classes: np.ndarray, present: np.ndarray) -> np.ndarray:
    """For each column k of a batch, from the counts classes[c] and present[c, x, k]."""
    gaps = classes[:, None] - present.sum(1)
    return _tells_the_class(np.hstack([present, gaps[:, None]])) | _is_filled_for_one_class(present.sum(1), gaps)


def _tells_the_class(n: np.ndarray) -> np.ndarray:
    """Whether the commonest class at a row's level, in the counts n[c, x, k], is nearly always the row's own."""
    n_rows = n.sum((0, 1))
    mistakes_by_guessing = n_rows - n.sum(1).max(0)
    commonest = n.max(0)
    right = (commonest * (commonest > 1)).sum(0)  # A row that is alone at its level only predicts itself.
    return (mistakes_by_guessing >= FEWEST_ROWS) & (n_rows - right <= MISTAKES_LEFT * mistakes_by_guessing)


def _is_filled_for_one_class(present: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Whether most rows of one class have a value and no other row has, as with a reason for cancelling."""
    own = present.argmax(0), np.arange(present.shape[1])
    is_exclusive = present.sum(0) - present[own] < ROUNDING
    other_rows = gaps.sum(0) - gaps[own]
    return is_exclusive & (present[own] > gaps[own]) & (np.minimum(present[own], other_rows) >= FEWEST_ROWS)
