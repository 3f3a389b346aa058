"""Split an arc's table into two main effects and their interaction."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SplitTable:
    """table[c, p, x] = parent[c, p] + own[c, x] + interaction[c, p, x]"""

    parent: np.ndarray
    own: np.ndarray
    interaction: np.ndarray


def split_table(table: np.ndarray, sizes: np.ndarray) -> SplitTable:
    """The split whose interaction has a mean of 0 at every level of either attribute, over sizes[p, x] rows."""
    by_parent = sizes.sum(1)
    normal_equations = np.block([[np.diag(by_parent), sizes], [sizes.T, np.diag(sizes.sum(0))]])
    weighted = table * sizes
    sums = np.hstack([weighted.sum(2), weighted.sum(1)])
    solution = np.linalg.lstsq(normal_equations, sums.T)[0].T
    parent, own = np.split(solution, [len(by_parent)], axis=1)
    return SplitTable(parent, own, table - parent[:, :, None] - own[:, None, :])
