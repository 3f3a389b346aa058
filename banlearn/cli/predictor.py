"""The columns that `predict` writes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from banlearn.data.schema import InputNotices
from banlearn.data.table import Table
from banlearn.errors import BanlearnError, warn
from banlearn.model.deciding import best_classes, by_threshold
from banlearn.model.explanation import check_has_odds
from banlearn.model.generating import log_likelihoods
from banlearn.model.model import Model
from banlearn.model.points import PointScale
from banlearn.model.questions import check_frequencies
from banlearn.model.reasons import reason_names, reasons


@dataclass(frozen=True)
class Predictor:
    """The fields after the model are `predict`'s options. `notices` gathers the unseen values of all the blocks."""

    model: Model
    proba: bool
    threshold: float | None
    reasons: int
    points: float | None
    odds: float
    pdo: float
    score_samples: bool
    notices: InputNotices = field(default_factory=InputNotices)

    def __post_init__(self) -> None:
        """Check the options before any row is written."""
        if self.reasons:
            check_has_odds(self.model)
        if self.score_samples:
            check_frequencies(self.model, "--score-samples")
        if self.threshold is None:
            return
        classes, positive = self.model.classes, self.model.positive_class()
        if not 0 <= self.threshold <= 1:
            raise BanlearnError(f"--threshold must be a probability from 0 to 1; got {self.threshold:g}.")
        if positive is None:
            raise BanlearnError(f"The model has {len(classes)} classes, so --threshold needs --positive.")
        if self.model.positive is None:
            warn(f"The positive class is {classes[positive]}. To change that, pass --positive.")

    @cached_property
    def names(self) -> list[str]:
        names = ["prediction"]
        if self.proba:
            names += self.model.probability_names
        if self._scale:
            names.append("points")
        if self.reasons:
            names += reason_names(self.model, self.reasons)
        if self.score_samples:
            names.append("log_likelihood")
        return names

    def columns(self, rows: Table) -> dict[str, Any]:
        model = self.model
        evidence = model.evidence(rows, self.notices)
        logs = model.log_posterior(evidence)
        probabilities = np.exp(logs)
        predicted = self._decisions(probabilities)
        columns = [model.classes[predicted]]
        if self.proba:
            columns.extend(probabilities.T)
        if self._scale:
            columns.append(self._scale.of_logs(logs))
        if self.reasons:
            columns.extend(reasons(model, evidence, self.reasons, predicted=predicted).to_numpy().T)
        if self.score_samples:
            columns.append(log_likelihoods(model, evidence))
        return dict(zip(self.names, columns, strict=True))

    @cached_property
    def _scale(self) -> PointScale | None:
        return None if self.points is None else PointScale.of(self.model, self.points, self.odds, self.pdo)

    def _decisions(self, probabilities: np.ndarray) -> np.ndarray:
        positive = self.model.positive_class()
        if self.threshold is None or positive is None:
            return best_classes(probabilities, self.model.costs)
        return by_threshold(probabilities, positive, self.threshold)
