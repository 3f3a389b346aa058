"""How good a set of predictions is. probabilities[n, c] is by row and by the class's position."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import metrics

from banlearn.data.cells import plain
from banlearn.model.deciding import best_classes

FLOOR = 1e-15  # the probability granted to a class that the training rows never had
CALIBRATION_BINS = 10
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
TOP_SHARES = (0.01, 0.05, 0.1)  # thresholds that flag so many rows, since a rare class may never reach the usual ones
RARE = 0.05  # above this, the usual thresholds are close enough together
CURVE_THRESHOLDS = np.r_[np.arange(1, 10) / 1000, np.arange(1, 100) / 100]


@dataclass(frozen=True)
class Outcomes:
    """What predictions are judged against: each row's true class, as a position in `classes`."""

    classes: np.ndarray
    labels: np.ndarray
    costs: np.ndarray | None = None
    positive: int | None = None
    weights: np.ndarray | None = None
    folds: np.ndarray | None = None  # each row's fold, where each fold had a model of its own
    groups: np.ndarray | None = None  # each row's group, where the rows of a group aren't independent

    @cached_property
    def row_weights(self) -> np.ndarray:
        """Whole weights count rows. Any others are scaled to a mean of 1, so that their sums read as rows too."""
        if self.weights is None:
            return np.ones(len(self.labels))
        return self.weights / self.weights.mean() if (self.weights % 1).any() else self.weights

    @cached_property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.labels, self.row_weights, len(self.classes))

    def guess(self) -> np.ndarray:
        """The best probabilities that ignore the attributes: the classes' shares, in every row."""
        return np.tile(self.class_counts / self.class_counts.sum(), (len(self.labels), 1))

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.row_weights))

    def standard_error(self, values: np.ndarray) -> float:
        """The standard error of their mean. A group, or else a row of any weight, is one independent observation."""
        deviations = self.row_weights / self.row_weights.sum() * (values - self.mean(values))
        if self.groups is not None:
            deviations = np.bincount(np.unique(self.groups, return_inverse=True)[1], deviations)
        n = len(deviations)
        return float(np.sqrt(deviations @ deviations * n / max(n - 1, 1)))


def evaluation(by_model: dict[str, np.ndarray], outcomes: Outcomes) -> dict[str, Any]:
    """Every model's headline figures, and the first one's details."""
    return {
        "rows": len(outcomes.labels),
        "models": {name: _headline(each, outcomes) for name, each in by_model.items()},
        **_details(next(iter(by_model.values())), outcomes),
    }


def differences(probabilities: np.ndarray, rival: np.ndarray, outcomes: Outcomes) -> dict[str, float]:
    """A model's figures minus a rival's. The standard errors are paired, since both predicted the same rows."""
    ours, theirs = _by_row(probabilities, outcomes), _by_row(rival, outcomes)
    figures = {}
    for name in ours:
        difference = ours[name] - theirs[name]
        figures[name] = outcomes.mean(difference)
        figures[f"{name}_standard_error"] = outcomes.standard_error(difference)
    return figures


def curves(probabilities: np.ndarray, outcomes: Outcomes) -> dict[str, list[Any]]:
    """For each class and threshold, the rows that are flagged as that class, and those of them that are of it."""
    by_class = [
        _flagged_and_caught(chances, outcomes.labels == c, outcomes.row_weights, CURVE_THRESHOLDS)
        for c, chances in enumerate(probabilities.T)
    ]
    return {
        "thresholds": CURVE_THRESHOLDS.tolist(),
        "flagged": [_as_counts(flagged) for flagged, _ in by_class],
        "caught": [_as_counts(caught) for _, caught in by_class],
    }


def _by_row(probabilities: np.ndarray, outcomes: Outcomes) -> dict[str, np.ndarray]:
    """The figures that are a mean over the rows, before it is taken."""
    labels = outcomes.labels
    decisions = best_classes(probabilities, outcomes.costs)
    of_true_class = probabilities[np.arange(len(labels)), labels]
    figures = {"accuracy": (decisions == labels).astype(float), "log_loss": np.log(1 / of_true_class.clip(FLOOR, 1))}
    if outcomes.costs is not None:
        figures["cost"] = outcomes.costs[labels, decisions]
    return figures


def _headline(probabilities: np.ndarray, outcomes: Outcomes) -> dict[str, Any]:
    """AUC, average precision and KS are for the positive class against the rest or, with none, the classes' mean."""
    by_row = _by_row(probabilities, outcomes)
    classes = range(len(outcomes.classes)) if outcomes.positive is None else [outcomes.positive]
    against_rest = [(outcomes.labels == c, probabilities[:, c]) for c in classes]

    def ranking(measure: Any, parts: list[Any]) -> float | None:
        """The mean over the classes, and over those parts of the rows that have both the class and others."""
        values = [
            measure(hits[rows], chances[rows], sample_weight=outcomes.row_weights[rows])
            for hits, chances in against_rest
            for rows in parts
            if 0 < hits[rows].mean() < 1
        ]
        return float(np.mean(values)) if values else None

    # Each fold's model has a slightly different prior, so ranking all folds together would pull AUC below its worth.
    # Average precision and KS are the other way round: they come out too high on few rows.
    whole = [slice(None)]
    folds = whole if outcomes.folds is None else [outcomes.folds == k for k in np.unique(outcomes.folds)]
    figures = {
        "accuracy": outcomes.mean(by_row["accuracy"]),
        "standard_error": outcomes.standard_error(by_row["accuracy"]),
        "log_loss": outcomes.mean(by_row["log_loss"]),
        "auc": ranking(metrics.roc_auc_score, folds),
        "average_precision": ranking(metrics.average_precision_score, whole),
        "ks": ranking(_kolmogorov_smirnov, whole),
        "brier": sum(outcomes.mean((hits - chances) ** 2) for hits, chances in against_rest),
    }
    if "cost" in by_row:
        figures["cost"] = outcomes.mean(by_row["cost"])
    return figures


def _kolmogorov_smirnov(hits: np.ndarray, chances: np.ndarray, sample_weight: np.ndarray) -> float:
    false_rate, true_rate, _ = metrics.roc_curve(hits, chances, sample_weight=sample_weight)
    return abs(true_rate - false_rate).max()


def _details(probabilities: np.ndarray, outcomes: Outcomes) -> dict[str, Any]:
    """Without a positive class there are no thresholds, and calibration is that of each row's most probable class."""
    labels, positive, weights = outcomes.labels, outcomes.positive, outcomes.row_weights
    classes = [plain(label) for label in outcomes.classes]
    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion, (labels, best_classes(probabilities, outcomes.costs)), weights)
    by_class = [
        {
            "class": label,
            "rows": _as_counts(outcomes.class_counts[c]),
            "precision": _share(confusion[c, c], confusion[:, c].sum()),
            "recall": _share(confusion[c, c], confusion[c].sum()),
        }
        for c, label in enumerate(classes)
    ]
    judged = probabilities.argmax(1) if positive is None else np.full(len(labels), positive)
    hits = labels == judged
    chances = probabilities[np.arange(len(labels)), judged].clip(0, 1)
    return {
        "classes": classes,
        "positive": None if positive is None else classes[positive],
        "confusion": _as_counts(confusion),
        "by_class": by_class,
        "calibration": _calibration(chances, hits, weights),
        "thresholds": [] if positive is None or not hits.any() else _thresholds(chances, hits, weights),
    }


def _calibration(chances: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> list[dict[str, float]]:
    edges = _quantiles(chances, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, weights)
    bins = np.searchsorted(edges, chances)
    return [
        {
            "predicted": float(np.average(chances[rows], weights=weights[rows])),
            "observed": float(np.average(hits[rows], weights=weights[rows])),
        }
        for rows in (bins == k for k in np.unique(bins))
    ]


def _thresholds(chances: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> list[dict[str, float]]:
    for_top = [float(f"{cut:.2g}") for cut in _quantiles(chances, 1 - np.array(TOP_SHARES), weights)]
    thresholds = np.array(sorted({*THRESHOLDS, *(cut for cut in for_top if cut < RARE)}))
    n_rows, n_hits = weights.sum(), weights[hits].sum()
    return [
        {
            "threshold": threshold,
            "flagged": flagged / n_rows,
            "precision": caught / flagged,
            "recall": caught / n_hits,
            "lift": (caught / flagged) / (n_hits / n_rows),
        }
        for threshold, flagged, caught in zip(
            thresholds, *_flagged_and_caught(chances, hits, weights, thresholds), strict=True
        )
        if flagged
    ]


def _flagged_and_caught(
    chances: np.ndarray, hits: np.ndarray, weights: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold, the weight of the rows whose chance is at least that, and of the hits among them."""
    n_reached = np.searchsorted(thresholds, chances, side="right")

    def from_each_threshold_up(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(n_reached, amounts, len(thresholds) + 1)[::-1].cumsum()[::-1][1:]

    return from_each_threshold_up(weights), from_each_threshold_up(weights * hits)


def _quantiles(values: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _as_counts(sums: np.ndarray) -> Any:
    """Sums of weights as JSON data, with integers where all are whole."""
    return (sums if (sums % 1).any() else sums.astype(np.int64)).tolist()
