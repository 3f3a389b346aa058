"""Which pairs of attributes say more about the class together than apart."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from banlearn.data.rows import Rows

RIDGES = (1, 4, 16, 64, 256)
MOST_FEATURES = 1_024


def interaction_evidence(bases: list[np.ndarray], rows: Rows, scores: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """evidence[i, j]: the evidence for adding the products of i's and j's features to those scores.

    In a wide table only the most relevant attributes are tried.
    """
    bases = [basis[:, :8] for basis in bases]
    order = np.argsort(-relevance, kind="stable")
    tried = order[np.cumsum([bases[i].shape[1] for i in order]) <= MOST_FEATURES]
    evidence = np.full((len(bases), len(bases)), -np.inf)
    if len(tried) < 2:
        return evidence
    features = np.vstack([bases[i].T[:, rows.codes[i]] for i in tried])
    squares = features**2
    owners = np.repeat(np.eye(len(tried), dtype=np.float32), [bases[i].shape[1] for i in tried], axis=1)
    totals = np.zeros((len(RIDGES), len(tried), len(tried)))
    for residuals, variances in _residuals(rows, scores):
        g, h = features * residuals @ features.T, squares * variances @ squares.T
        for total, ridge in zip(totals, RIDGES, strict=True):
            total += owners @ _evidence(g, h, ridge) @ owners.T
    best = totals.max(0)
    evidence[np.ix_(tried, tried)] = (best + best.T) / 2
    np.fill_diagonal(evidence, -np.inf)
    return evidence


def _evidence(g: np.ndarray, h: np.ndarray, ridge: float) -> np.ndarray:
    """A score test: about the log Bayes factor for a coefficient with gradient g and curvature h."""
    return (g**2 / (h + ridge) - np.log1p(h / ridge)) / 2


def _residuals(rows: Rows, scores: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each class that has a score of its own, the rows' weighted residuals and their variances."""
    probabilities = np.maximum(softmax(scores, axis=0), 1e-9)
    for c in [1] if rows.n_classes == 2 else range(rows.n_classes):
        residuals = (rows.labels == c) - probabilities[c]
        # Half the model's variance and half the observed one, so that a few surprises can't fake a pattern.
        variances = (probabilities[c] * (1 - probabilities[c]) + residuals**2) / 2
        yield (rows.weights * residuals).astype(np.float32), (rows.weights * variances).astype(np.float32)
