"""A BAN's probability tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banlearn.forest import Forest

TINY = 1e-300  # stands in for a probability of zero, so that a row which no class allows still gets an answer


def log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, TINY))


@dataclass(frozen=True)
class Network:
    """prior[c] is P(c), and tables[i][c, p, x] is P(attribute i is x | c, its parent is p). A root has only p = 0."""

    forest: Forest
    prior: np.ndarray
    tables: list[np.ndarray]

    @cached_property
    def log_prior(self) -> np.ndarray:
        return log(self.prior)

    @cached_property
    def log_tables(self) -> list[np.ndarray]:
        """log_tables[i][p + 1, x + 1, c], with zeros where p or x is a gap."""
        return [np.pad(log(table).transpose(1, 2, 0), ((1, 0), (1, 0), (0, 0))).copy() for table in self.tables]

    def family_marginals(self) -> list[np.ndarray]:
        """P(c, parent's level, own level) for each attribute."""
        joints: dict[int, np.ndarray] = {}
        for i in self.forest.downward:
            parent = self.forest.parents[i]
            above = self.prior[:, None] if parent is None else joints[parent].sum(1)
            joints[i] = above[:, :, None] * self.tables[i]
        return [joints[i] for i in range(len(self.forest))]
