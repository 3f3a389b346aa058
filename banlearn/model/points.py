"""Log-odds on the scale of a credit score: points + pdo · log₂(the row's odds of the good class / odds)."""

from dataclasses import dataclass
from math import inf, log
from numbers import Real
from typing import Any

import numpy as np

from banlearn.data.target import BINARY
from banlearn.errors import BanlearnError
from banlearn.model.model import Model


@dataclass(frozen=True)
class PointScale:
    """points = offset + per_nat · the log-odds of the class at the position `good`."""

    good: int
    offset: float
    per_nat: float

    @classmethod
    def of(cls, model: Model, points: float = 600, odds: float = 50, pdo: float = 20, good: Any = None) -> "PointScale":
        if len(model.classes) != BINARY:
            raise BanlearnError(f"Points and scorecards are for two classes, and the model has {len(model.classes)}.")
        for option, value, least in (("points", points, -inf), ("odds", odds, 0), ("pdo", pdo, 0)):
            if not (isinstance(value, Real) and least < float(value) < inf):
                raise BanlearnError(f"`{option}=` must be a number{' above 0' * (least == 0)}; got {value!r}.")
        position = _usual_good(model) if good is None else model.schema.target.position(good, "good")
        per_nat = pdo / log(2)
        return cls(position, points - per_nat * log(odds), per_nat)

    def of_logs(self, logs: np.ndarray) -> np.ndarray:
        """Each row's points, from ln P(class | row) as [n, c]."""
        return self.offset + self.per_nat * (logs[:, self.good] - logs[:, 1 - self.good])


def _usual_good(model: Model) -> int:
    """A high score stands for the class that the user didn't name as positive, and otherwise for the commoner."""
    return int(model.class_prior.argmax()) if model.positive is None else 1 - model.positive
