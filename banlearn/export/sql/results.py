"""From ln P(class, row) to the probabilities, the prediction and the points."""

from collections.abc import Sequence

import numpy as np

from banlearn.data.cells import plain
from banlearn.export.sql.dialects import Dialect
from banlearn.export.sql.syntax import Layer, case, double, either, joined
from banlearn.model.model import Model
from banlearn.model.points import PointScale


def divisor_layers(model: Model, gap_codes: Sequence[int], dialect: Dialect) -> list[Layer]:
    """The calibration's 1 + overlap · (k − 1), where k = (Σw)² / Σw² over the present attributes."""
    calibration = model.calibration
    if not calibration.overlap:
        return []

    def total(weights: np.ndarray) -> str:
        terms = [either(f"code_{i} < {gap_codes[i]}", dialect.number(w), 0) for i, w in enumerate(weights) if w]
        return double(joined(terms or ["0"]))

    sums = {"weights": total(calibration.weights), "squares": total(calibration.weights**2)}
    divisor = either("squares > 0", f"1 + {dialect.number(calibration.overlap)} * (weights * weights / squares - 1)", 1)
    return [
        Layer("ban_findings", sums, "Findings overlap, so the evidence of several is divided by more than 1."),
        Layer("ban_divisors", {"divisor": divisor}),
    ]


def probability_layers(model: Model, dialect: Dialect) -> list[Layer]:
    """They give score_c and probability_c for each class c, and the `predicted` class's position."""
    classes = range(len(model.classes))
    scores = {f"score_{c}": f"joint_{c}" for c in classes}
    if model.calibration.overlap:
        priors = [*map(dialect.number, model.log_class_prior)]
        scores = {f"score_{c}": f"{priors[c]} + (joint_{c} - ({priors[c]})) / divisor" for c in classes}
    chances = {f"chance_{c}": dialect.exp(f"score_{c} - best_score") for c in classes}
    merits = {f"merit_{c}": f"score_{c}" for c in classes}
    if model.costs is not None:
        for c, costs in enumerate(model.costs.T):
            terms = [f"chance_{true} * {dialect.number(-cost)}" for true, cost in enumerate(costs) if cost]
            merits[f"merit_{c}"] = joined(terms or ["0"])
    probabilities = {f"probability_{c}": f"chance_{c} / all_chances" for c in classes}
    return [
        Layer("ban_scores", scores, "From scores to probabilities, and to the best class."),
        Layer("ban_best_score", {"best_score": dialect.greatest([*scores])}),
        Layer("ban_chances", chances),
        Layer("ban_merits", {**merits, "all_chances": joined([*chances])}),
        Layer("ban_best_merit", {**probabilities, "best_merit": dialect.greatest([*merits])}),
        Layer("ban_predictions", {"predicted": case("best_merit", zip(merits, classes, strict=True))}),
    ]


def prediction(model: Model, dialect: Dialect) -> str:
    return case("predicted", enumerate(dialect.literal(plain(label)) for label in model.classes))


def points_of(scale: PointScale, dialect: Dialect) -> str:
    log_odds = f"score_{scale.good} - score_{1 - scale.good}"
    return f"{dialect.number(scale.offset)} + {dialect.number(scale.per_nat)} * ({log_odds})"
