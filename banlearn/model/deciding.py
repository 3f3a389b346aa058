"""From probabilities[n, c] to a class for each row."""

import numpy as np


def best_classes(probabilities: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """Each row's most probable class or, given costs, the one with the least expected cost."""
    return probabilities.argmax(1) if costs is None else (probabilities @ costs).argmin(1)


def best_others(ranking: np.ndarray, excluded: np.ndarray | int) -> np.ndarray:
    """Each row's highest-ranking class but that one, which may differ by row."""
    return np.where(np.arange(ranking.shape[1]) == np.reshape(excluded, (-1, 1)), -np.inf, ranking).argmax(1)


def by_threshold(probabilities: np.ndarray, positive: int, threshold: float) -> np.ndarray:
    """The positive class where its probability is at least the threshold, and elsewhere the most probable other."""
    return np.where(probabilities[:, positive] >= threshold, positive, best_others(probabilities, positive))
