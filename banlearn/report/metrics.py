"""How good a set of predictions is. probabilities[n, c] and labels[n] are by the classes' positions."""

from typing import Any

import numpy as np
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.calibration import calibration_curve

from banlearn.data.cells import plain
from banlearn.model.model import best_classes

FLOOR = 1e-15  # the probability granted to a class that the training rows never had
CALIBRATION_BINS = 10
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
TOP_SHARES = (0.01, 0.05, 0.1)  # thresholds that flag so many rows, since a rare class may never reach the usual ones
RARE = 0.05  # above this, the usual thresholds are close enough together


def evaluation(
    by_model: dict[str, np.ndarray],
    labels: np.ndarray,
    classes: np.ndarray,
    costs: np.ndarray | None,
    positive: int | None,
) -> dict[str, Any]:
    """Every model's headline figures, and the first one's details."""
    return {
        "rows": len(labels),
        "models": {name: headline(each, labels, costs, positive) for name, each in by_model.items()},
        **details(next(iter(by_model.values())), labels, classes, costs, positive),
    }


def headline(
    probabilities: np.ndarray, labels: np.ndarray, costs: np.ndarray | None, positive: int | None
) -> dict[str, Any]:
    """AUC, average precision and KS are for the positive class against the rest or, with none, the classes' mean."""
    decisions = best_classes(probabilities, costs)
    accuracy = float(metrics.accuracy_score(labels, decisions))
    is_label = labels[:, None] == np.arange(probabilities.shape[1])
    classes = range(probabilities.shape[1]) if positive is None else [positive]
    ranked = [(is_label[:, c], probabilities[:, c]) for c in classes if 0 < is_label[:, c].mean() < 1]

    def mean(measure: Any) -> float | None:
        return float(np.mean([measure(*each) for each in ranked])) if ranked else None

    briers = [metrics.brier_score_loss(is_label[:, c], probabilities[:, c].clip(0, 1), pos_label=True) for c in classes]
    figures = {
        "accuracy": accuracy,
        "standard_error": (accuracy * (1 - accuracy) / len(labels)) ** 0.5,
        "log_loss": abs(float(np.log(np.maximum(probabilities[is_label], FLOOR)).mean())),
        "auc": mean(metrics.roc_auc_score),
        "average_precision": mean(metrics.average_precision_score),
        "ks": mean(_kolmogorov_smirnov),
        "brier": float(sum(briers)),
    }
    if costs is not None:
        figures["cost"] = float(costs[labels, decisions].mean())
    return figures


def details(
    probabilities: np.ndarray, labels: np.ndarray, classes: np.ndarray, costs: np.ndarray | None, positive: int | None
) -> dict[str, Any]:
    """Without a positive class there are no thresholds, and calibration is that of each row's most probable class."""
    decisions = best_classes(probabilities, costs)
    every = np.arange(len(classes))
    precision, recall, _, rows = metrics.precision_recall_fscore_support(
        labels, decisions, labels=every, zero_division=np.nan
    )
    judged = probabilities.argmax(1) if positive is None else np.full(len(labels), positive)
    hits = labels == judged
    chances = probabilities[np.arange(len(labels)), judged].clip(0, 1)
    return {
        "classes": [plain(label) for label in classes],
        "positive": None if positive is None else plain(classes[positive]),
        "confusion": metrics.confusion_matrix(labels, decisions, labels=every).tolist(),
        "by_class": [
            {
                "class": plain(label),
                "rows": int(rows[c]),
                "precision": _known(precision[c]),
                "recall": _known(recall[c]),
            }
            for c, label in enumerate(classes)
        ],
        "calibration": _calibration(hits, chances),
        "thresholds": [] if positive is None or not hits.any() else _thresholds(hits, chances),
    }


def _kolmogorov_smirnov(hits: np.ndarray, chances: np.ndarray) -> float:
    with np.errstate(all="ignore"):  # in the p-value, which isn't wanted
        return ks_2samp(chances[hits], chances[~hits], method="asymp").statistic


def _known(number: float) -> float | None:
    return None if np.isnan(number) else float(number)


def _calibration(hits: np.ndarray, chances: np.ndarray) -> list[dict[str, float]]:
    observed, predicted = calibration_curve(hits, chances, pos_label=True, n_bins=CALIBRATION_BINS, strategy="quantile")
    return [{"predicted": p, "observed": o} for p, o in zip(predicted.tolist(), observed.tolist(), strict=True)]


def _thresholds(hits: np.ndarray, chances: np.ndarray) -> list[dict[str, float]]:
    """A row is flagged if its probability is at least the threshold."""
    for_top = [float(f"{cut:.2g}") for cut in np.quantile(chances, 1 - np.array(TOP_SHARES))]
    lines = []
    for threshold in sorted({*THRESHOLDS, *(cut for cut in for_top if cut < RARE)}):
        flagged = chances >= threshold
        if flagged.any():
            precision, recall, *_ = metrics.precision_recall_fscore_support(hits, flagged, average="binary")
            shares = {"flagged": flagged.mean(), "precision": precision, "recall": recall}
            lines.append({"threshold": threshold, **shares, "lift": precision / hits.mean()})
    return lines
