"""How good the model is on a holdout, beside guessing, and which threshold to suggest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from banlearn.data.target import BINARY
from banlearn.model.model import Model, best_classes

STANDARD_ERRORS = 2  # A figure is within so many of the truth about 19 times in 20.
FEW_CASES = 30  # With fewer cases of a class, its share that is caught is uncertain by some 20 points either way.
AUC_GRADES = {0.9: "excellent", 0.8: "good", 0.7: "fair", 0.6: "weak", 0.0: "very weak"}  # These are the usual ones.
MOST_MISTAKES = 12


@dataclass(frozen=True)
class Performance:
    """`evaluation` is from `evaluate_holdout`, in which the model comes first and guessing last."""

    model: Model
    evaluation: dict[str, Any]

    @property
    def ours(self) -> dict[str, Any]:
        return next(iter(self.evaluation["models"].values()))

    @property
    def guessing(self) -> dict[str, Any]:
        return next(reversed(self.evaluation["models"].values()))

    @cached_property
    def class_rows(self) -> np.ndarray:
        return np.array([each["rows"] for each in self.evaluation["by_class"]], float)

    @property
    def commonest_class(self) -> Any:
        return self.model.classes[self.class_rows.argmax()]

    @property
    def commonest_share(self) -> float:
        return self.class_rows.max() / self.class_rows.sum()

    @property
    def constant_answer(self) -> Any:
        """The commonest class or, with costs, the one that is cheapest to answer every time."""
        shares = self.class_rows / self.class_rows.sum()
        return self.model.classes[best_classes(shares[None], self.model.costs)[0]]

    @property
    def margin(self) -> float:
        """How far the accuracy could be from that on endless rows of the same kind."""
        return STANDARD_ERRORS * self.ours["standard_error"]

    @property
    def beats_constant_answer(self) -> bool:
        return self.ours["accuracy"] - self.margin > self.guessing["accuracy"]

    @property
    def grade(self) -> str | None:
        """A word for the AUC, or None if a model that knows nothing could reach it by luck."""
        cases = self.class_rows[self.threshold_class]
        others = self.class_rows.sum() - cases
        if self.ours["auc"] is None or not cases * others:
            return None
        by_luck = np.sqrt((cases + others + 1) / (12 * cases * others))  # This is Mann and Whitney's standard error.
        if self.ours["auc"] <= 1 / 2 + STANDARD_ERRORS * by_luck:
            return None
        return next(word for least, word in AUC_GRADES.items() if self.ours["auc"] >= least)

    @property
    def scarce_classes(self) -> list[dict[str, Any]]:
        return [each for each in self.evaluation["by_class"] if each["rows"] < FEW_CASES]

    @property
    def mistakes(self) -> list[tuple[Any, Any, float]]:
        """The commonest, as the true class, the answer and the rows."""
        wrong = np.array(self.evaluation["confusion"])
        np.fill_diagonal(wrong, 0)
        cells = np.unravel_index(np.argsort(-wrong, None, kind="stable")[:MOST_MISTAKES], wrong.shape)
        classes = self.model.classes
        return [
            (classes[c], classes[answer], wrong[c, answer])
            for c, answer in zip(*cells, strict=True)
            if wrong[c, answer]
        ]

    @cached_property
    def threshold_class(self) -> int:
        """The positive class or else the second commonest, since the commonest is seldom the one to look for."""
        if self.evaluation["positive"] is not None:
            return self.evaluation["classes"].index(self.evaluation["positive"])
        return int(np.argsort(-self.class_rows, kind="stable")[:BINARY][-1])

    @property
    def threshold_choices(self) -> list[int]:
        """The classes that the holdout has, along with others."""
        return np.flatnonzero((self.class_rows > 0) & (self.class_rows < self.class_rows.sum())).tolist()

    @property
    def follows_costs(self) -> bool:
        return self.model.costs is not None and len(self.model.classes) == BINARY and self._regrets().sum() > 0

    def threshold_data(self) -> dict[str, Any]:
        """What threshold.js needs.

        The suggestion comes from the model, so that the holdout's figures for it are honest. Flagging each case that
        is likelier than the prior gives the largest share caught minus share of false alarms (Youden's index).
        """
        curves = self.evaluation["curves"]
        exact = self.model.class_prior
        if self.follows_costs:
            regrets = self._regrets()
            exact = regrets[::-1] / regrets.sum()
        nearest = abs(np.subtract.outer(exact, curves["thresholds"])).argmin(1)
        return {**curves, "cases": self.class_rows.tolist(), "suggested": nearest.tolist()}

    def _regrets(self) -> np.ndarray:
        """For each of two classes, what missing a case of it costs beyond the right answer."""
        assert self.model.costs is not None
        return np.fliplr(self.model.costs).diagonal() - self.model.costs.diagonal()
