"""The counts of each attribute with its parents."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from banlearn.counting.counts import Counts
from banlearn.forest import Forest


def naive_families(counts: Counts) -> list[np.ndarray]:
    """n[c, 0, x] for each attribute."""
    return families(counts, Forest.without_arcs(len(counts.n_levels)))


def families(counts: Counts, forest: Forest) -> list[np.ndarray]:
    """n[c, p, x] for each attribute."""
    return [
        counts.single(i)[:, None, :] if parent is None else counts.pair(parent, i)
        for i, parent in enumerate(forest.parents)
    ]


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
