"""A BAN's probability tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

TINY = 1e-300  # stands in for a probability of zero, so that a row which no class allows still gets an answer


@dataclass(frozen=True)
class Network:
    """prior[c] is P(c), and tables[i][c, p, x] is P(attribute i is x | c, its parent is p). A root has only p = 0."""

    parents: np.ndarray
    prior: np.ndarray
    tables: list[np.ndarray]

    @cached_property
    def log_prior(self) -> np.ndarray:
        return np.log(np.maximum(self.prior, TINY))

    @cached_property
    def log_tables(self) -> list[np.ndarray]:
        """log_tables[i][p + 1, x + 1, c], with zeros where p or x is a gap."""
        padded = []
        for table in self.tables:
            n_classes, n_parent, n_own = table.shape
            padded.append(logs := np.zeros((n_parent + 1, n_own + 1, n_classes)))
            logs[1:, 1:] = np.log(np.maximum(table, TINY)).transpose(1, 2, 0)
        return padded
