"""Everything that a fit produces, and the model file holds."""

from dataclasses import dataclass, field

import numpy as np

from banlearn.data.schema import Schema
from banlearn.model.network import Network
from banlearn.model.structure import Structure
from banlearn.search.constraints import Constraints


@dataclass(frozen=True)
class Tuning:
    """What `TunedBANClassifier` chose.

    Attributes
    ----------
    rows : int
        The distinct rows that it tuned on. All rows were counted.
    held_out_log_loss : float
        On the inner folds. It guided the choices, so it is optimistic.
    penalty : float
        The multiple of MDL's penalty that an arc between dependent attributes had to pay.
    shrinkage : float
        The ridge on the fitted table entries.
    blend : dict
        The weights of the three fits that were added up: "counts", "lines" and "curves".
    attribute_weights : dict
        The power on each attribute's table in the "counts" fit.
    bins : dict
        The number of bins for each column that was cut.
    interactions : list of str
        The attributes whose arc was chosen because the pair predicts the class better together.
    """

    rows: int
    held_out_log_loss: float
    penalty: float
    shrinkage: float
    blend: dict[str, float]
    attribute_weights: dict[str, float]
    bins: dict[str, int]
    interactions: list[str]


@dataclass(frozen=True)
class Spelling:
    """How the training file was written, so that a file to predict is read alike."""

    na: list[str] = field(default_factory=list)
    styles: dict[str, str] = field(default_factory=dict)  # by column, the decimal mark or the order of dates
    units: dict[str, str] = field(default_factory=dict)
    numeric: list[str] = field(default_factory=list)  # the columns whose stray words are gaps
    encoding: str = "utf-8"
    header: bool = True


@dataclass(frozen=True)
class Model:
    structure: Structure
    network: Network
    constraints: Constraints
    gains: np.ndarray | None  # of every possible arc; None above the limit for arc probabilities
    costs: np.ndarray | None = None  # costs[true, predicted]
    tuning: Tuning | None = None
    spelling: Spelling = field(default_factory=Spelling)

    @property
    def schema(self) -> Schema:
        return self.structure.schema

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.schema.target.classes[best_classes(probabilities, self.costs)]


def best_classes(probabilities: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """Each row's most probable class or, given costs, the one with the least expected cost."""
    return probabilities.argmax(1) if costs is None else (probabilities @ costs).argmin(1)
