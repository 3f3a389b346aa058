"""The rows as features for a linear model, and its coefficients as a scorecard."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import prod

import numpy as np
from scipy import sparse

from banlearn.data.rows import Rows
from banlearn.graph import Arc, Dag
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.learning.tuning.bases import Axis, Shape

GAP_RIDGE = 3.0  # This steadies a gap's estimate where few rows have both values.
CONSTANT = 30.0  # The first feature is this large so that the ridge hardly holds its coefficient.


@dataclass(frozen=True)
class Term:
    """The features of one attribute, or the products of a parent's features with its child's. Each has a basis."""

    variables: tuple[int, ...]
    bases: list[np.ndarray | sparse.csr_array]

    @property
    def width(self) -> int:
        return prod(basis.shape[1] for basis in self.bases)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.bases[0])

    def features(self, rows: Rows) -> np.ndarray:
        """features[f, n]"""
        *parent, own = (basis[rows.codes[i]].T for i, basis in zip(self.variables, self.bases, strict=True))
        return (parent[0][:, None] * own).reshape(self.width, len(rows)) if parent else own

    def factor(self, coefficients: np.ndarray) -> Factor:
        """The term's entries, from coefficients[c, f]."""
        *parent, own = (basis[:-1] for basis in self.bases)
        if parent:
            coefficients = parent[0] @ coefficients.reshape(len(coefficients), parent[0].shape[1], own.shape[1])
        return Factor(self.variables, (coefficients @ own.T)[:, None])


def main_terms(axes: list[Axis], shape: Shape) -> list[Term]:
    return [Term((i,), [axis.main_basis(shape)]) for i, axis in enumerate(axes)]


class Features:
    """The terms' features[f, n]: the constant and the dense ones, then the sparse ones."""

    def __init__(self, terms: list[Term], rows: Rows, arcs: Sequence[Arc]) -> None:
        self.terms = sorted(terms, key=lambda term: term.is_sparse)
        ends = list(accumulate((term.width for term in self.terms), initial=1))
        self.spans = [slice(start, end) for start, end in pairwise(ends)]
        n_dense = sum(not term.is_sparse for term in terms)
        self.dense = np.full((ends[n_dense], len(rows)), CONSTANT, np.float32)
        dense_spans = {}
        for term, span in zip(self.terms[:n_dense], self.spans, strict=False):
            self.dense[span] = term.features(rows)
            dense_spans[term.variables] = span
        one_hots = [term.features(rows) for term in self.terms[n_dense:]]
        self.sparse = sparse.vstack(one_hots, format="csc") if one_hots else None
        self._estimate_gaps(dense_spans, rows, arcs)

    def _estimate_gaps(self, spans: dict[tuple[int, ...], slice], rows: Rows, arcs: Sequence[Arc]) -> None:
        """Predict a gap's features from those of the attributes that it has arcs with (regression calibration).

        The network will sum the gap out along those arcs. If the fit took it for an average value, they would get
        the credit for its effect, and that would then count twice.
        """
        linked = defaultdict(list)
        for arc in arcs:
            for own, other in (arc, arc[::-1]):
                if (own,) in spans and (other,) in spans and rows.codes[own].min() < 0:
                    linked[own].append(self.dense[spans[(other,)]].copy())
        for own, features in linked.items():
            present, predictors = rows.codes[own] >= 0, np.vstack([self.dense[:1], *features])
            weighted = predictors * (rows.row_weights * present)
            covariance = weighted @ predictors.T + GAP_RIDGE * np.eye(len(predictors))
            slopes = np.linalg.solve(covariance, weighted @ self.dense[spans[(own,)]].T)
            self.dense[spans[(own,)], ~present] = slopes.T @ predictors[:, ~present]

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

    def scorecard(self, coefficients: np.ndarray, log_prior: np.ndarray) -> Network:
        """The scorecard that gives log_prior + coefficients[c] @ features."""
        tables: dict[int, Factor] = {}
        for term, span in zip(self.terms, self.spans, strict=True):
            child, factor = term.variables[-1], term.factor(coefficients[:, span])
            if child in tables:  # The factor with the parent goes first, which keeps the axes in the family's order.
                first, second = sorted([factor, tables[child]], key=lambda each: -len(each.variables))
                factor = first + second
            tables[child] = factor
        in_order = [tables[i] for i in range(len(tables))]
        prior = Factor((), (log_prior + CONSTANT * coefficients[:, 0])[:, None])
        return Network(Dag(tuple(table.variables[:-1] for table in in_order)), prior, in_order)
