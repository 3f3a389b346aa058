"""The rows as features for a linear model, and its coefficients as a scorecard."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from banlearn.data.rows import Rows
from banlearn.forest import Forest
from banlearn.learning.tuning.bases import LEVEL_VARIANCE, Axis, Shape
from banlearn.learning.tuning.scorecard import Scorecard

CONSTANT = 30.0  # the first feature; large, so that the ridge hardly holds its coefficient


@dataclass(frozen=True)
class Term:
    """Features of one attribute, or the products of its features with its parent's. No basis means one per level."""

    attribute: int
    basis: np.ndarray | None
    parent_basis: np.ndarray | None = None

    def width(self, n_levels: list[int]) -> int:
        own = n_levels[self.attribute] if self.basis is None else self.basis.shape[1]
        return own if self.parent_basis is None else own * self.parent_basis.shape[1]

    def table(self, coefficients: np.ndarray) -> np.ndarray:
        """table[c, parent's level, own level] from coefficients[c, feature]."""
        if self.basis is None:
            return np.sqrt(LEVEL_VARIANCE) * coefficients[:, None, :]
        parent_basis = np.ones((1, 1)) if self.parent_basis is None else self.parent_basis[:-1]
        by_pair = coefficients.reshape(len(coefficients), parent_basis.shape[1], self.basis.shape[1])
        return parent_basis @ by_pair @ self.basis[:-1].T


def main_terms(axes: list[Axis], shape: Shape) -> list[Term]:
    return [Term(i, None if axis.is_sparse else axis.basis(shape)) for i, axis in enumerate(axes)]


class Features:
    """The terms' features[f, n]: the constant and the dense ones, then the sparse ones."""

    def __init__(self, terms: list[Term], rows: Rows, forest: Forest) -> None:
        self.forest = forest
        self.n_levels = rows.n_levels
        self.terms = sorted(terms, key=lambda term: term.basis is None)
        ends = list(accumulate((term.width(rows.n_levels) for term in self.terms), initial=1))
        self.spans = [slice(start, end) for start, end in pairwise(ends)]
        n_dense = ends[sum(term.basis is not None for term in terms)]
        self.dense = np.full((n_dense, len(rows)), CONSTANT, np.float32)
        one_hots = []
        for term, span in zip(self.terms, self.spans, strict=True):
            codes = rows.codes[term.attribute]
            if term.basis is None:
                one_hots.append(_one_hot(codes, rows.n_levels[term.attribute]))
                continue
            features = term.basis.T[:, codes]
            parent = forest.parents[term.attribute]
            if term.parent_basis is not None and parent is not None:
                features = term.parent_basis.T[:, None, rows.codes[parent]] * features
            self.dense[span] = features.reshape(span.stop - span.start, len(rows))
        self.sparse = sparse.vstack(one_hots, format="csc") if one_hots else None

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        """coefficients @ features"""
        n_dense = len(self.dense)
        scores = coefficients[:, :n_dense] @ self.dense
        return scores if self.sparse is None else scores + coefficients[:, n_dense:] @ self.sparse

    def gradient(self, residuals: np.ndarray) -> np.ndarray:
        """residuals @ featuresᵀ"""
        gradient = residuals @ self.dense.T
        return gradient if self.sparse is None else np.hstack([gradient, residuals @ self.sparse.T])

    def moments(self, power: int, weights: np.ndarray) -> np.ndarray:
        """Each feature's weighted sum of an even power of its values."""
        sums = np.array([np.square(feature) ** (power // 2) @ weights for feature in self.dense])
        return sums if self.sparse is None else np.append(sums, self.sparse.power(power) @ weights)

    def scorecard(self, coefficients: np.ndarray, log_prior: np.ndarray) -> Scorecard:
        """The scorecard that gives log_prior + coefficients[c] @ features."""
        n_classes = len(log_prior)
        tables = [np.zeros((n_classes, *self.forest.table_shape(i, self.n_levels))) for i in range(len(self.forest))]
        for term, span in zip(self.terms, self.spans, strict=True):
            tables[term.attribute] += term.table(coefficients[:, span])
        return Scorecard(self.forest, log_prior + CONSTANT * coefficients[:, 0], tables)


def _one_hot(codes: np.ndarray, n_levels: int) -> sparse.csc_array:
    present = np.flatnonzero(codes >= 0)
    entries = np.full(len(present), np.sqrt(LEVEL_VARIANCE), np.float32)
    return sparse.csc_array((entries, (codes[present], present)), (n_levels, len(codes)))
