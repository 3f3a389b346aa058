"""A factor is a table of logs that knows its variables."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

TINY = 1e-300  # It stands in for a probability of 0, so that a row which no class allows still gets an answer.
CLASS, SUBTYPE = COMPONENT_AXES = (0, 1)
FIRST_LEVEL_AXIS = len(COMPONENT_AXES)


def log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, TINY))


def log_sum(logs: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """ln Σ exp(logs), with the axis kept. scipy's logsumexp takes ten times as long on small tables."""
    if isinstance(axis, int) and logs.shape[axis] == 1:
        return logs
    peak = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - peak).sum(axis, keepdims=True)) + peak


def mutual_information(joint: np.ndarray) -> float:
    """Between the two axes of a table of probabilities."""
    independent = np.outer(joint.sum(1), joint.sum(0))
    return max(float((joint * (log(joint) - log(independent))).sum()), 0.0)


def with_axes(array: np.ndarray, own: Collection[int], variables: Sequence[int]) -> np.ndarray:
    """Add an axis of length 1 for each of the variables that isn't one of the array's own, which are in that order."""
    return array[:, :, *(slice(None) if variable in own else None for variable in variables)]


def cell_numbers(codes: Sequence[np.ndarray], n_levels: Sequence[int]) -> np.ndarray:
    """Each row's combination of some variables' levels, as one number."""
    cells = np.zeros(1, np.intp)
    for column, size in zip(codes, n_levels, strict=True):
        cells = cells * size + column
    return cells


@dataclass(frozen=True, eq=False)
class Factor:
    """logs[c, h, ...] has an axis for the levels of each variable. Adding two factors multiplies their tables."""

    variables: tuple[int, ...]
    logs: np.ndarray

    @classmethod
    def of_probabilities(cls, variables: tuple[int, ...], probabilities: np.ndarray) -> "Factor":
        """From probabilities[c, ...], which don't depend on the subtype."""
        return cls(variables, log(probabilities)[:, None])

    @property
    def n_levels(self) -> tuple[int, ...]:
        return self.logs.shape[FIRST_LEVEL_AXIS:]

    def axis(self, variable: int) -> int:
        return FIRST_LEVEL_AXIS + self.variables.index(variable)

    def over(self, variables: Sequence[int]) -> np.ndarray:
        """The logs with an axis for each of those variables, which must include the factor's own."""
        axes = [self.axis(variable) for variable in variables if variable in self.variables]
        return with_axes(self.logs.transpose(*COMPONENT_AXES, *axes), self.variables, variables)

    def entries(self, codes: Sequence[np.ndarray]) -> np.ndarray:
        """logs[c, h, n] at each row's levels. The entry of a row with a gap among the variables means nothing."""
        return self.logs.reshape(*self.logs.shape[:FIRST_LEVEL_AXIS], -1).take(self._cells(codes), -1, mode="wrap")

    def entries_of(self, classes: np.ndarray, codes: Sequence[np.ndarray]) -> np.ndarray:
        """Likewise logs[n, k, h], but only for each row's classes[n, k]."""
        by_cell = self.logs.reshape(*self.logs.shape[:FIRST_LEVEL_AXIS], -1).transpose(2, CLASS, SUBTYPE)
        places = self._cells(codes)[:, None] * len(self.logs) + classes % len(self.logs)
        return by_cell.reshape(-1, by_cell.shape[-1]).take(places, 0, mode="wrap")

    def _cells(self, codes: Sequence[np.ndarray]) -> np.ndarray:
        return cell_numbers([codes[i] for i in self.variables], self.n_levels)

    def __add__(self, other: "Factor") -> "Factor":
        variables = tuple(dict.fromkeys(self.variables + other.variables))
        return Factor(variables, self.over(variables) + other.over(variables))

    def __sub__(self, other: "Factor") -> "Factor":
        return self + Factor(other.variables, -other.logs)

    def sum_out(self, variable: int) -> "Factor":
        axis = self.axis(variable)
        return Factor(self._others(variable), log_sum(self.logs, axis).squeeze(axis))

    def mean_over(self, variable: int, shares: np.ndarray) -> "Factor":
        """The mean of the logs over a variable's levels, which have those shares."""
        return Factor(self._others(variable), np.tensordot(self.logs, shares, (self.axis(variable), 0)))

    def _others(self, variable: int) -> tuple[int, ...]:
        return tuple(other for other in self.variables if other != variable)
