"""The hidden node: a child of the class, and a further parent of every attribute.

A pair of a class and a subtype is a *component*, and component c·H + h stands for class c and subtype h. The network
with the hidden node is a plain one whose classes are the components, so it needs no inference of its own.
"""

from dataclasses import dataclass

import numpy as np

from banlearn.model.log_tables import LogTables, log_sum
from banlearn.model.network import Network, log


@dataclass(frozen=True)
class Subtypes:
    """P(c, h, row) is proportional to a plain network's P(c, row) · exp(bias[c, h] + Σ tilts[i][c, h, xᵢ]).

    If the class axis has length 1, the classes share their tilts.
    """

    bias: np.ndarray
    tilts: list[np.ndarray]

    @classmethod
    def none(cls, n_levels: list[int]) -> "Subtypes":
        """A single subtype that tilts nothing, so that a plain BAN needs no code of its own."""
        return cls(np.zeros((1, 1)), [np.zeros((1, 1, size)) for size in n_levels])

    def __len__(self) -> int:
        return self.bias.shape[1]

    @property
    def only_for_gaps(self) -> bool:
        """Shared tilts cancel from P(class | complete row), so they change only the answers for rows with gaps."""
        return len(self.bias) == 1

    def added_to(self, bias: np.ndarray, tables: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        """The components' scores, from the classes' bias[c] and tables[i][c, p, x]."""
        tilted = [table[:, None] + tilt[:, :, None] for table, tilt in zip(tables, self.tilts, strict=True)]
        return (bias[:, None] + self.bias).ravel(), [table.reshape(-1, *table.shape[2:]) for table in tilted]

    def network(self, plain: Network) -> Network:
        """The network of the components."""
        bias, tables = self.added_to(plain.log_prior, [log(table) for table in plain.tables])
        return LogTables.normalised(plain.forest, bias, tables).network()


def class_scores(component_scores: np.ndarray, n_classes: int) -> np.ndarray:
    """scores[c, n] = ln Σₕ exp(component_scores[c·H + h, n])"""
    n_components, n_rows = component_scores.shape
    if n_components == n_classes:
        return component_scores
    return log_sum(component_scores.reshape(n_classes, n_components // n_classes, n_rows), 1)[:, 0]


def subtype_shares(components: Network, n_classes: int) -> np.ndarray:
    """P(h | c), as [c, h]."""
    logs = components.log_prior.reshape(n_classes, -1)
    return np.exp(logs - log_sum(logs, 1))


def class_log_prior(components: Network, n_classes: int) -> np.ndarray:
    """ln P(c)"""
    return class_scores(components.log_prior[:, None], n_classes)[:, 0]
