"""The rows that tuning works on, and their folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from banlearn.data.rows import Rows
from banlearn.data.table import repeats

N_FOLDS = 5


@dataclass(frozen=True)
class Sample:
    """Distinct rows in a seeded order of their own, so that neither row order nor repeats against weights matter.

    held[k, n] is the part of row n's weight that fold k holds out. Large samples need only some of the folds.
    """

    positions: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    held: np.ndarray
    log_prior: np.ndarray

    @classmethod
    def draw(cls, rows: Rows, most: int, seed: int) -> "Sample":
        keys = _hashes(rows, seed)
        keys, positions, inverse = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(inverse, rows.rescaled().weights).astype(float)
        copies = np.bincount(inverse, repeats(rows.weights))
        classes = np.bincount(rows.labels[positions], weights, rows.n_classes)
        if len(keys) > most:  # priority sampling: heavy rows are kept for certain, and the weights stay unbiased
            priority = weights / ((keys + 1.0) / 2.0**64)
            threshold = np.partition(priority, -most - 1)[-most - 1]
            kept = priority > threshold
            positions, weights, copies = positions[kept], np.maximum(weights[kept] / threshold, 1), copies[kept]
            copies = np.minimum(copies, np.round(weights))
        order = np.argsort(rows.labels[positions], kind="stable")
        positions, weights, copies = positions[order], weights[order], copies[order]
        # Deal each class's rows, copy by copy, round the folds.
        ends = np.append(0, np.cumsum(copies))
        folds = np.arange(N_FOLDS if len(positions) < 1500 else 3 if len(positions) < 3200 else 2)
        dealt = np.diff((ends + N_FOLDS - 1 - folds[:, None]) // N_FOLDS)
        labels = rows.labels[positions].astype(np.intp)
        return cls(positions, labels, weights, dealt * weights / copies, np.log(classes / classes.sum()))

    def of(self, rows: Rows) -> Rows:
        return replace(rows.take(self.positions), weights=self.weights)

    @cached_property
    def validation(self) -> tuple[np.ndarray, np.ndarray]:
        """The fold and the row of each held-out entry."""
        folds, rows = np.nonzero(self.held)
        return folds, rows

    def loss(self, scores: np.ndarray) -> float:
        """The mean log loss of scores[c, n]."""
        return cross_entropy(scores, self.labels, self.weights)[0] / self.weights.sum()

    def validation_loss(self, scores: np.ndarray) -> float:
        """The mean log loss of scores[c, entry]."""
        weights = self.held[self.validation]
        return cross_entropy(scores, self.labels[self.validation[1]], weights)[0] / weights.sum()


def _hashes(rows: Rows, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    keys = np.zeros(len(rows), np.uint64)
    for codes, levels in zip([rows.labels, *rows.codes], [rows.n_classes, *rows.levels], strict=True):
        keys += rng.integers(2**64, size=levels + 1, dtype=np.uint64)[codes]
    return keys


def cross_entropy(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The weighted log loss of scores[..., c, n], and its gradient."""
    rows = np.arange(len(labels))
    shifted = scores - scores.max(-2, keepdims=True)
    gradient = np.exp(np.maximum(shifted, -30))  # smaller terms would be slow subnormal numbers in float32
    totals = gradient.sum(-2)
    loss = ((np.log(totals) - shifted[..., labels, rows]) * weights).sum(dtype=float)
    gradient *= (weights / totals)[..., None, :]
    gradient[..., labels, rows] -= weights
    return float(loss), gradient
