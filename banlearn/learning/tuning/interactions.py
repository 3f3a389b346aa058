"""Which pairs of attributes say more about the class together than apart."""

from collections.abc import Iterator
from math import log

import numpy as np
from scipy.special import softmax

from banlearn.data.rows import Rows
from banlearn.data.target import BINARY

RIDGES = (1, 4, 16, 64, 256)  # A test allows for effects of these sizes.
FEATURES_EACH = 8
MOST_FEATURES = 1_024  # Their products take quadratic time.
SELECTION_PRICE = 0.7  # A pair pays this times ln(pairs) for having been picked from so many.


def interaction_evidence(bases: list[np.ndarray], rows: Rows, scores: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """evidence[i, j]: the evidence, in nats, for adding the products of i's and j's features to those scores.

    In a wide table only the most relevant attributes are tried.
    """
    size = len(bases)
    bases = [basis[:, :FEATURES_EACH] for basis in bases]
    widths = np.array([basis.shape[1] for basis in bases], int)
    by_relevance = np.argsort(-relevance, kind="stable")
    tried = by_relevance[np.cumsum(widths[by_relevance]) <= MOST_FEATURES]
    evidence = np.full((size, size), -np.inf)
    if not len(tried):
        return evidence
    features = np.vstack([bases[i].T[:, rows.codes[i]] for i in tried])
    squares = features**2
    owners = np.repeat(np.eye(len(tried), dtype=np.float32), widths[tried], axis=1)  # owners[attribute, feature]
    totals = np.zeros((len(RIDGES), len(tried), len(tried)))
    for residuals, variances in class_residuals(rows, scores):
        gradients = features * residuals @ features.T
        curvatures = squares * variances @ squares.T
        for total, ridge in zip(totals, RIDGES, strict=True):
            total += owners @ score_test(gradients, curvatures, ridge) @ owners.T
    best = totals.max(0)
    n_pairs = size * (size - 1) / 2
    evidence[np.ix_(tried, tried)] = (best + best.T) / 2 - SELECTION_PRICE * log(n_pairs + 1)
    np.fill_diagonal(evidence, -np.inf)
    return evidence


def score_test(gradient: np.ndarray, curvature: np.ndarray, ridge: float) -> np.ndarray:
    """About the log Bayes factor for freeing a coefficient, whose prior variance is 1 / ridge."""
    return (gradient**2 / (curvature + ridge) - np.log1p(curvature / ridge)) / 2


def class_residuals(rows: Rows, scores: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each class that has a score of its own, the rows' weighted residuals and their variances."""
    probabilities = np.maximum(softmax(scores, axis=0), 1e-9)
    for c in [1] if rows.n_classes == BINARY else range(rows.n_classes):
        residuals = (rows.labels == c) - probabilities[c]
        # Taking half of the variance from the residuals keeps a few surprises from faking a pattern.
        variances = (probabilities[c] * (1 - probabilities[c]) + residuals**2) / 2
        yield (rows.row_weights * residuals).astype(np.float32), (rows.row_weights * variances).astype(np.float32)
