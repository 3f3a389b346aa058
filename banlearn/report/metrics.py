"""How good a set of predictions is."""

from typing import Any

import numpy as np

from banlearn.model.model import best_classes

FLOOR = 1e-15  # the probability granted to a class that the training rows never had


def headline(probabilities: np.ndarray, labels: np.ndarray, costs: np.ndarray | None) -> dict[str, Any]:
    decisions = best_classes(probabilities, costs)
    accuracy = float((decisions == labels).mean())
    chances = probabilities[np.arange(len(labels)), labels]
    figures = {
        "accuracy": accuracy,
        "standard_error": (accuracy * (1 - accuracy) / len(labels)) ** 0.5,
        "log_loss": abs(float(np.log(np.maximum(chances, FLOOR)).mean())),
    }
    if costs is not None:
        figures["cost"] = float(costs[labels, decisions].mean())
    return figures


def confusion(probabilities: np.ndarray, labels: np.ndarray, costs: np.ndarray | None) -> list[list[int]]:
    """counts[true][predicted]"""
    counts = np.zeros((probabilities.shape[1],) * 2, int)
    np.add.at(counts, (labels, best_classes(probabilities, costs)), 1)
    return counts.tolist()
