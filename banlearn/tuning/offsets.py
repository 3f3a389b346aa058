"""Table entries fitted by conditional likelihood: a ridge logistic regression on the attributes' bases."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from banlearn.data.rows import Rows
from banlearn.search.forests import NONE
from banlearn.tuning.bases import LEVEL_VARIANCE
from banlearn.tuning.sample import Sample, cross_entropy
from banlearn.tuning.scorecard import Member, Scorecard

# Stop when a step adds less than this share of the gain so far: sharper entries only hurt the rows that have gaps.
LEAST_GAIN = 0.01
BIAS = 30.0  # the constant feature; large, so that the ridge hardly holds it
RIDGE_STEP, MOST_STEPS, ITERATIONS, TOLERANCE = 4.0, 12, 15, 2e-3


@dataclass(frozen=True)
class Term:
    """Features of one attribute, or the products of its features with its parent's. No basis means one per level."""

    attribute: int
    basis: np.ndarray | None
    parent: int = NONE
    parent_basis: np.ndarray | None = None

    def width(self, levels: list[int]) -> int:
        own = levels[self.attribute] if self.basis is None else self.basis.shape[1]
        return own * (1 if self.parent_basis is None else self.parent_basis.shape[1])

    def table(self, coefficients: np.ndarray) -> np.ndarray:
        """table[c, parent's level, own level] from coefficients[c, feature]."""
        if self.basis is None:
            return np.sqrt(LEVEL_VARIANCE) * coefficients[:, None, :]
        outer = np.ones((1, 1)) if self.parent_basis is None else self.parent_basis[:-1]
        return outer @ coefficients.reshape(len(coefficients), outer.shape[1], self.basis.shape[1]) @ self.basis[:-1].T


class Design:
    """The terms' features[f, n]: a constant and the dense ones, then the sparse ones."""

    def __init__(self, terms: list[Term], rows: Rows) -> None:
        self.terms, self.levels = sorted(terms, key=lambda term: term.basis is None), rows.levels
        self.ends = list(accumulate((term.width(rows.levels) for term in self.terms), initial=1))
        self.dense = np.full((self.ends[sum(term.basis is not None for term in terms)], len(rows)), BIAS, np.float32)
        one_hots = []
        for term, start, end in zip(self.terms, self.ends, self.ends[1:], strict=False):
            codes = rows.codes[term.attribute]
            if term.basis is None:
                present = np.flatnonzero(codes >= 0)
                entries = np.full(len(present), np.sqrt(LEVEL_VARIANCE), np.float32)
                one_hots.append(sparse.csc_array((entries, (codes[present], present)), (end - start, len(rows))))
                continue
            features = term.basis.T[:, codes]
            if term.parent_basis is not None:
                features = term.parent_basis.T[:, None, rows.codes[term.parent]] * features
            self.dense[start:end] = features.reshape(end - start, len(rows))
        self.sparse = sparse.vstack(one_hots, format="csc") if one_hots else None

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        scores = coefficients[:, : len(self.dense)] @ self.dense
        return scores if self.sparse is None else scores + coefficients[:, len(self.dense) :] @ self.sparse

    def gradient(self, residuals: np.ndarray) -> np.ndarray:
        gradient = residuals @ self.dense.T
        return gradient if self.sparse is None else np.hstack([gradient, residuals @ self.sparse.T])

    def squares(self, weights: np.ndarray) -> np.ndarray:
        squares = np.einsum("fn,fn,n->f", self.dense, self.dense, weights.astype(np.float32)).astype(float)
        return squares if self.sparse is None else np.append(squares, self.sparse.power(2) @ weights)

    def card(self, coefficients: np.ndarray, parents: np.ndarray, log_prior: np.ndarray) -> Scorecard:
        tables = [np.zeros((len(log_prior), 1, r)) for r in self.levels]
        for term, start, end in zip(self.terms, self.ends, self.ends[1:], strict=False):
            tables[term.attribute] = tables[term.attribute] + term.table(coefficients[:, start:end])
        return Scorecard(parents, log_prior + BIAS * coefficients[:, 0], tables)


@dataclass(frozen=True)
class RidgeFit(Member):
    ridge: float
    fitted: np.ndarray  # scores[c, n] of every row, from the fit to all of them


def fit_offsets(terms: list[Term], rows: Rows, sample: Sample, parents: np.ndarray) -> RidgeFit:
    """Loosen the ridge step by step until the held-out loss stops falling.

    The folds' fits and the one to all rows share their features, so they are solved together, as one problem.
    """
    design, n_classes = Design(terms, rows), rows.n_classes
    weights = np.vstack([sample.weights - sample.held, sample.weights]).astype(np.float32)
    squares = design.squares(sample.weights)
    n_fits, free = len(weights), 1 if n_classes == 2 else n_classes  # two classes need one score, their log-odds
    log_prior = sample.log_prior.astype(np.float32)[:, None]

    def by_class(values: np.ndarray) -> np.ndarray:
        values = values.reshape(n_fits, free, -1)
        return values if free == n_classes else np.concatenate([-values / 2, values / 2], axis=1)

    def objective(scaled: np.ndarray, ridge: float, scale: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled.reshape(n_fits * free, -1) * scale
        scores = by_class(design.scores(coefficients.astype(np.float32))) + log_prior
        loss, residuals = cross_entropy(scores, sample.labels, weights)
        gradient = design.gradient(residuals[:, -free:].reshape(n_fits * free, -1)) + ridge * coefficients
        return loss + ridge / 2 * np.vdot(coefficients, coefficients), (gradient * scale).ravel()

    coefficients = np.zeros((n_fits * free, len(squares)))
    ridge, curvature = 2 * squares[1:].sum() / sample.weights.sum() + 1e-3, 0.2 if n_classes == 2 else 1 / n_classes
    ignorant = -np.exp(sample.log_prior) @ sample.log_prior
    best: tuple[float, float, np.ndarray, np.ndarray] | None = None
    for _ in range(MOST_STEPS):
        scale = (curvature * squares + ridge) ** -0.5  # makes the Hessian's diagonal about 1
        start, options = (coefficients / scale).ravel(), {"maxiter": ITERATIONS, "maxcor": 6, "ftol": TOLERANCE}
        found = minimize(objective, start, (ridge, scale), "L-BFGS-B", jac=True, options=options)
        coefficients = found.x.reshape(coefficients.shape) * scale
        scores = by_class(design.scores(coefficients.astype(np.float32))) + log_prior
        loss = sample.validation_loss(scores[sample.validation[0], :, sample.validation[1]].T)
        gained = np.inf if best is None else best[0] - loss
        if best is None or gained > 0:
            best = loss, ridge, coefficients, scores
        if gained <= LEAST_GAIN * max(ignorant - loss, 0):
            break
        probabilities = np.exp(scores[-1] - np.logaddexp.reduce(scores[-1]))
        curvature = np.average((probabilities * (1 - probabilities)).mean(0), weights=sample.weights) + 1e-5
        ridge /= RIDGE_STEP
    assert best is not None
    _, ridge, coefficients, scores = best
    held_out = scores[sample.validation[0], :, sample.validation[1]].T
    return RidgeFit(design.card(by_class(coefficients)[-1], parents, sample.log_prior), held_out, ridge, scores[-1])
