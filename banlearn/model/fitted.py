"""Everything that a fit produces, and the model file holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from banlearn.data.schema import Schema
from banlearn.model.network import Network
from banlearn.model.structure import Structure
from banlearn.search.constraints import Constraints


@dataclass(frozen=True)
class Tuning:
    pass


@dataclass(frozen=True)
class Model:
    structure: Structure
    network: Network
    constraints: Constraints
    gains: np.ndarray | None  # of every possible arc; None above the limit for arc probabilities
    costs: np.ndarray | None = None  # costs[true, predicted]
    tuning: Tuning | None = None
    spelling: dict[str, Any] = field(default_factory=dict)  # how the training file wrote its values

    @property
    def schema(self) -> Schema:
        return self.structure.schema

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's most probable label or, given costs, the one with the least expected cost."""
        merit = probabilities if self.costs is None else -(probabilities @ self.costs)
        return self.schema.target.classes[merit.argmax(1)]
