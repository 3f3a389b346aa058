"""The gain of a family with any number of parents: how much less it costs than the child with the class alone.

With gaps, families have different rows, and a cost on fewer rows is no measure of a cost on more. So the parents that
have gaps join one at a time, after the others. Each adds what it gains on the rows where it, the child and the parents
before it are present, and the family's gain is the total for the best order of joining. A parent with gaps thus takes
nothing from what the others gain on the rows that it lacks. Without gaps, every order gives the usual score.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from banlearn.counting.families import family_counts
from banlearn.counting.kernels import has_gaps
from banlearn.data.rows import Rows
from banlearn.scores.criteria import Score

MAX_PARENTS_WITH_GAPS = 12  # Finding the best order of joining takes a count for each subset of them.


def family_gain(rows: Rows, parents: Sequence[int], child: int, score: Score) -> float:
    return _gain_by_parents(rows, child, score)(tuple(parents))


def arc_gains(rows: Rows, parents: Sequence[int], child: int, score: Score) -> list[float]:
    """For each parent, how much the family's gain falls without that parent alone."""
    gain = _gain_by_parents(rows, child, score)
    return [gain(tuple(parents)) - gain(without(parents, parent)) for parent in parents]


def without(parents: Sequence[int], parent: int) -> tuple[int, ...]:
    return tuple(other for other in parents if other != parent)


def _gain_by_parents(rows: Rows, child: int, score: Score) -> Callable[[tuple[int, ...]], float]:
    n_rows = rows.class_counts().sum()

    @cache
    def gain(parents: tuple[int, ...]) -> float:
        if not parents:
            return 0.0
        gains_without = {k: gain(without(parents, i)) for k, i in enumerate(parents) if has_gaps(rows.codes[i])}
        return float(gain_from_counts(family_counts(rows, parents, child), len(parents), gains_without, score, n_rows))

    return gain


def gain_from_counts(
    n: np.ndarray, n_parents: int, gains_without: Mapping[int, np.ndarray | float], score: Score, n_rows: float
) -> np.ndarray:
    """The gain of the families n[c, p₁, …, pₖ, x, ...].

    For each parent that has gaps, `gains_without` maps its place among the parents to the gain without it.
    """
    with_all = _on_these_rows(n, n_parents, score, n_rows)
    if not gains_without:
        return with_all
    joining_last = [
        before + (with_all - _on_these_rows(n.sum(1 + k), n_parents - 1, score, n_rows))
        for k, before in gains_without.items()
    ]
    return np.max(joining_last, axis=0)


def _on_these_rows(n: np.ndarray, n_parents: int, score: Score, n_rows: float) -> np.ndarray:
    child_axis = 1 + n_parents
    return score.gain(n.reshape(len(n), -1, *n.shape[child_axis:]), n_rows, n.shape[1:child_axis])
