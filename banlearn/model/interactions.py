"""Split a factor into a mean, main effects and interactions: the functional ANOVA of Hooker (2007).

A part has a mean of 0 over each of its variables, at every level of its others. That makes the split of a sum of
factors unique, so it doesn't depend on the way that the arcs point.
"""

from itertools import combinations
from math import prod

import numpy as np

from banlearn.inference.factors import FIRST_LEVEL_AXIS, Factor

EMPTY_CELL_SHARE = 1e-9  # This keeps a level without rows in the equations.
RIDGE = 1e-12  # A constant may go to any of the parts. A ridge this slight picks one, and changes no sum.

Scope = tuple[int, ...]


def split(factor: Factor, cells: np.ndarray) -> dict[Scope, Factor]:
    """A part for each subset of the factor's variables. `cells` has the share of the rows at each of its entries."""
    variables = factor.variables
    parts = {variables: factor}
    for size in range(len(variables), 0, -1):
        for scope in combinations(variables, size):
            for lower in _best_fit(parts[scope], shares_of(scope, variables, cells + EMPTY_CELL_SHARE)):
                parts[scope] -= lower
                parts[lower.variables] = parts[lower.variables] + lower if lower.variables in parts else lower
    return parts


def shares_of(scope: Scope, variables: Scope, cells: np.ndarray) -> np.ndarray:
    """The shares of the combinations of some variables' levels, from the cells of them all."""
    return np.einsum(cells, range(cells.ndim), [variables.index(i) for i in scope]) / cells.sum()


def _best_fit(factor: Factor, shares: np.ndarray) -> list[Factor]:
    """The factors, each of one variable fewer, whose sum is nearest to this one by weighted least squares."""
    if len(factor.variables) == 1:
        return [factor.mean_over(factor.variables[0], shares)]
    from scipy import sparse  # It is slow to import, and predictions don't need it.
    from scipy.sparse.linalg import splu

    # Each of those factors' entries is an unknown, and each cell's equation has one unknown from each factor.
    shapes = [(*shares.shape[:axis], 1, *shares.shape[axis + 1 :]) for axis in range(shares.ndim)]
    starts = np.cumsum([0, *map(prod, shapes)])
    numbered = [start + np.arange(prod(shape)).reshape(shape) for start, shape in zip(starts, shapes, strict=False)]
    unknowns = np.stack(np.broadcast_arrays(*numbered), -1).ravel()
    roots = np.sqrt(shares.ravel())
    design = sparse.csr_array((roots.repeat(shares.ndim), unknowns, np.arange(0, len(unknowns) + 1, shares.ndim)))
    normal = (design.T @ design).tocsc()
    normal.setdiag(normal.diagonal() * (1 + RIDGE))
    targets = factor.logs.reshape(-1, shares.size) * roots
    solution = splu(normal).solve(design.T @ targets.T).T.reshape(*factor.logs.shape[:FIRST_LEVEL_AXIS], -1)
    return [
        Factor((*factor.variables[:axis], *factor.variables[axis + 1 :]), solution[:, :, places.squeeze(axis)])
        for axis, places in enumerate(numbered)
    ]
