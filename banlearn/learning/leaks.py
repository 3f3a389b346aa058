"""Columns that give the class away. Such a column is usually filled in after the outcome, so new rows won't have it."""

import numpy as np

from banlearn.data.schema import Schema
from banlearn.errors import listing, warn
from banlearn.model.records import TrainingCounts

# A column gives the class away if it leaves at most this share of the mistakes that guessing makes. The best honest
# column in the classic tables, a mushroom's odour, leaves 3%.
MISTAKES_LEFT = 0.02
FEWEST_ROWS = 30  # with fewer rows behind it, a perfect record may be luck
ROUNDING = 1e-6  # what is left of a sum of weights when its parts are taken away


def warn_of_leaks(schema: Schema, counts: TrainingCounts) -> None:
    for notice in leak_notices(schema, counts):
        warn(notice)


def leak_notices(schema: Schema, counts: TrainingCounts) -> list[str]:
    """One notice that names every such column, or none."""
    leaks = []
    for attribute, by_level in zip(schema.attributes, counts.levels, strict=True):
        present = np.delete(by_level, attribute.gap_code, axis=1) if attribute.gap_level else by_level
        gaps = counts.classes - present.sum(1)
        if _tells_the_class(np.column_stack([present, gaps])) or _is_filled_for_one_class(present.sum(1), gaps):
            leaks.append(attribute.name)
    if not leaks:
        return []
    return [
        f"{listing(leaks)} {'gives' if len(leaks) == 1 else 'each give'} the class away. If a column isn't known "
        "before the outcome, leave it out: with it, the model looks better than it will be on new rows."
    ]


def _tells_the_class(n: np.ndarray) -> bool:
    """Whether the commonest class at a row's level, in the counts n[c, x], is nearly always the row's own."""
    mistakes_by_guessing = n.sum() - n.sum(1).max()
    commonest = n.max(0)
    right = commonest[commonest > 1].sum()  # a row that is alone at its level only predicts itself
    return bool(mistakes_by_guessing >= FEWEST_ROWS and n.sum() - right <= MISTAKES_LEFT * mistakes_by_guessing)


def _is_filled_for_one_class(present: np.ndarray, gaps: np.ndarray) -> bool:
    """Whether most rows of one class have a value and no other row has, as with a reason for cancelling."""
    c = present.argmax()
    is_exclusive = present.sum() - present[c] < ROUNDING
    other_rows = gaps.sum() - gaps[c]
    return bool(is_exclusive and present[c] > gaps[c] and min(present[c], other_rows) >= FEWEST_ROWS)
