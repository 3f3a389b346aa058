"""The columns that `predict` writes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from banlearn.cli.terminal import tell
from banlearn.data.schema import UnseenValues
from banlearn.data.table import Table
from banlearn.errors import BanlearnError
from banlearn.model.deciding import by_threshold, reasons
from banlearn.model.model import Model


@dataclass(frozen=True)
class Predictor:
    """The fields after the model are `predict`'s options. `unseen` gathers the unseen values of all the blocks."""

    model: Model
    proba: bool
    positive: str | None
    threshold: float | None
    reasons: int
    unseen: UnseenValues = field(default_factory=UnseenValues)

    def __post_init__(self) -> None:
        """Check the options that depend on the positive class, and say which it is where the user hasn't."""
        classes, positive = self.model.classes, self._positive_class
        if self.threshold is not None:
            if not 0 <= self.threshold <= 1:
                raise BanlearnError(f"--threshold must be a probability from 0 to 1; got {self.threshold:g}.")
            if positive is None:
                raise BanlearnError(f"The model has {len(classes)} classes, so --threshold needs --positive.")
        if positive is not None and self.positive is None and (self.threshold is not None or self.reasons):
            tell(f"Note: The positive class is {classes[positive]}. To change that, pass --positive.")

    @property
    def names(self) -> list[str]:
        probabilities = self.model.probability_names if self.proba else []
        return ["prediction", *probabilities, *(f"reason_{k + 1}" for k in range(self._n_reasons))]

    def columns(self, rows: Table) -> dict[str, Any]:
        probabilities = np.exp(self.model.log_probabilities(rows, unseen=self.unseen))
        columns = [self._labels(probabilities)]
        if self.proba:
            columns.extend(probabilities.T)
        if self.reasons:
            columns.extend(reasons(self.model, rows, self._positive_class, self._n_reasons))
        return dict(zip(self.names, columns, strict=True))

    @property
    def _positive_class(self) -> int | None:
        return self.model.positive_class(self.positive)

    @property
    def _n_reasons(self) -> int:
        return min(self.reasons, len(self.model.schema.attributes))

    def _labels(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold is None or self._positive_class is None:
            return self.model.decide(probabilities)
        return self.model.classes[by_threshold(probabilities, self._positive_class, self.threshold)]
