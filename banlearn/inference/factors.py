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
    peak = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - peak).sum(axis, keepdims=True)) + peak


def with_axes(array: np.ndarray, own: Collection[int], variables: Sequence[int]) -> np.ndarray:
    """Add an axis of length 1 for each of the variables that isn't one of the array's own, which are in that order."""
    return array[:, :, *(slice(None) if variable in own else None for variable in variables)]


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
