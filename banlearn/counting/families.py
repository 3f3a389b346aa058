"""The counts of each attribute with its parents."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from banlearn.counting import kernels
from banlearn.counting.backend import choose_kernels
from banlearn.counting.counts import Counts
from banlearn.data.codes import GAP, code_type
from banlearn.data.rows import Rows

SECONDS_PER_ROW = 2e-9  # numpy takes about this long to count a row of one family in a batch.


def naive_families(counts: Counts) -> list[np.ndarray]:
    """n[c, 0, x] for each attribute."""
    return [counts.single(i)[:, None, :] for i in range(len(counts.n_levels))]


def family_counts(rows: Rows, parents: Sequence[int], child: int) -> np.ndarray:
    """n[c, p₁, …, pₖ, x], on the rows where the child and all its parents are present."""
    family = (*parents, child)
    levels = [rows.n_levels[i] for i in family]
    joined = replace(rows, codes=[_joint_codes(rows, family)], n_levels=[prod(levels)])
    return joined.counts_by_class(0).reshape(rows.n_classes, *levels)


def extended_counts(rows: Rows, parent_sets: Sequence[Sequence[int]], band: Sequence[int], child: int) -> np.ndarray:
    """n[c, p₁, …, pₖ, b, x, s, j]: the family counts for parent_sets[s] with band[j] as one more parent.

    The sets' first parents have equally many levels, and so do their second parents, and so on.
    """
    levels = [rows.n_levels[i] for i in (*parent_sets[0], child)]
    joined = replace(
        rows,
        codes=[_joint_codes(rows, (*parents, child)) for parents in parent_sets] + [rows.codes[j] for j in band],
        n_levels=[prod(levels)] * len(parent_sets) + [rows.n_levels[j] for j in band],
    )
    left, right = np.split(np.arange(len(joined.codes)), [len(parent_sets)])
    backend = choose_kernels(SECONDS_PER_ROW * len(rows) * len(left) * len(right))
    n = kernels.scatter(joined, left, right, False, backend.histogram)
    return np.ascontiguousarray(n.reshape(rows.n_classes, *levels, *n.shape[2:]).swapaxes(-4, -3))


def _joint_codes(rows: Rows, attributes: Sequence[int]) -> np.ndarray:
    """The number of each row's combination of levels, or GAP if any of those attributes has a gap."""
    joint = np.zeros(len(rows), code_type(prod(rows.n_levels[i] for i in attributes)))
    present = np.ones(len(rows), bool)
    for i in attributes:
        joint *= rows.n_levels[i]
        joint += rows.codes[i]
        present &= rows.codes[i] != GAP
    joint[~present] = GAP
    return joint


def batched(function: Callable[..., np.ndarray], *arguments: list[np.ndarray]) -> list[Any]:
    """Like `map`, but with one call for all the families of a shape, stacked on a last axis."""
    members = defaultdict(list)
    for i, n in enumerate(arguments[0]):
        members[n.shape].append(i)
    results: list[Any] = [None] * len(arguments[0])
    for same in members.values():
        stacked = [np.stack([argument[i] for i in same], axis=-1) for argument in arguments]
        for i, result in zip(same, np.moveaxis(function(*stacked), -1, 0), strict=True):
            results[i] = result
    return results
