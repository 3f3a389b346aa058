"""Turn tables of scores into a network's probability tables."""

from dataclasses import dataclass

import numpy as np

from banlearn.forest import Forest
from banlearn.model.network import Network


@dataclass(frozen=True)
class LogTables:
    """The logarithms of a network's prior and tables."""

    forest: Forest
    prior: np.ndarray
    tables: list[np.ndarray]

    @classmethod
    def normalised(cls, forest: Forest, bias: np.ndarray, scores: list[np.ndarray]) -> "LogTables":
        """From the leaves up, normalise each table of scores and add its normaliser to its parent's scores."""
        tables = list(scores)
        for i in forest.upward:
            normaliser = log_sum(tables[i], 2)
            tables[i] = tables[i] - normaliser
            parent = forest.parents[i]
            if parent is None:
                bias = bias + normaliser[:, 0, 0]
            else:
                tables[parent] = tables[parent] + normaliser.swapaxes(1, 2)
        return cls(forest, bias - log_sum(bias, 0), tables)

    def network(self) -> Network:
        return Network(self.forest, np.exp(self.prior), [np.exp(table) for table in self.tables])


def log_sum(logs: np.ndarray, axis: int) -> np.ndarray:
    """scipy's logsumexp, whose checks take ten times as long as this on small tables."""
    peak = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - peak).sum(axis, keepdims=True)) + peak
