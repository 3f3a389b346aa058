"""Table entries fitted by conditional likelihood: a ridge logistic regression on the attributes' features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from banlearn.data.target import BINARY
from banlearn.graph import Arc
from banlearn.learning.tuning.features import Features, Term
from banlearn.learning.tuning.sample import Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit

# Loosening stops when a step adds less than this share of the gain so far. Sharper entries only hurt rows with gaps.
LEAST_GAIN = 0.01
RIDGE_STEP = 4.0
MOST_STEPS = 12
SOLVER = {"maxiter": 15, "maxcor": 6, "ftol": 2e-3}  # This is loose, since each step starts from the last.
VARIANCE_PER_ROW = 2.0  # An entry may have this much prior variance for each row that it rests on.


@dataclass(frozen=True)
class RidgeFit(Fit):
    ridge: float
    in_sample: np.ndarray  # These are every row's scores[c, n], from the fit to all of them.

    def honest_scores(self, sample: Sample) -> np.ndarray:
        """scores[c, n], held out for the validation rows. The other rows of a long table can hardly be overfitted."""
        scores = self.in_sample.copy()
        scores[:, sample.validation] = self.held_out_scores
        return scores


def fit_ridge(terms: list[Term], sample: Sample, arcs: Sequence[Arc] = ()) -> RidgeFit:
    """Loosen the ridge step by step until the held-out loss stops falling. Gaps are estimated along the arcs."""
    problem = _Problem(Features(terms, sample.rows, arcs), sample)
    ridge = 2 * problem.squares[1:].sum() / sample.weights.sum() + 1e-3  # So tight a ridge learns little.
    curvature = 0.2 if sample.rows.n_classes == BINARY else 1 / sample.rows.n_classes
    coefficients = np.zeros((problem.n_fits * problem.n_scores, len(problem.squares)))
    best_loss = np.inf
    for _ in range(MOST_STEPS):
        coefficients = problem.solve(coefficients, ridge, curvature)
        scores = problem.scores(coefficients)
        held_out = scores[sample.folds[sample.validation], :, sample.validation].T
        loss = sample.validation_loss(held_out)
        gained = best_loss - loss
        if gained > 0:
            best_loss = loss
            best = coefficients, held_out, float(ridge), scores[-1]
        if gained <= LEAST_GAIN * max(sample.prior_loss - loss, 0):
            break
        probabilities = softmax(scores[-1], axis=0)
        curvature = np.average((probabilities * (1 - probabilities)).mean(0), weights=sample.weights) + 1e-5
        ridge /= RIDGE_STEP
    coefficients, held_out, ridge, in_sample = best
    card = problem.features.scorecard(problem.by_class(coefficients)[-1], sample.log_prior)
    return RidgeFit(card, held_out, ridge, in_sample)


def _least_ridges(squares: np.ndarray, fourth_powers: np.ndarray) -> np.ndarray:
    """The ridges that keep a few rows from buying certainty, however loose a ridge the many rows call for.

    A feature that is v in n rows and 0 elsewhere has Σ f² = n·v² and Σ f⁴ = n·v⁴, and its entry's prior variance is
    v² / ridge. Any other feature is taken for the one that has the same two sums.
    """
    squares = np.maximum(squares, 1e-30)
    squared_value = fourth_powers / squares
    return squared_value**2 / (VARIANCE_PER_ROW * squares)


class _Problem:
    """The folds' fits and the one to all rows share their features, so they are solved together.

    Coefficients have a row per fit and score. Two classes need only one score, their log-odds.
    """

    def __init__(self, features: Features, sample: Sample) -> None:
        self.features = features
        self.labels = sample.rows.labels.astype(np.intp)
        self.weights = sample.fit_weights().astype(np.float32)
        self.log_prior = sample.log_prior.astype(np.float32)[:, None]
        self.squares = features.moments(2, sample.weights)
        self.least_ridges = _least_ridges(self.squares, features.moments(4, sample.weights))
        self.n_fits = len(self.weights)
        self.n_classes = sample.rows.n_classes
        self.n_scores = 1 if self.n_classes == BINARY else self.n_classes

    def by_class(self, values: np.ndarray) -> np.ndarray:
        """values[fit, c, :] from a row per fit and score."""
        values = values.reshape(self.n_fits, self.n_scores, -1)
        return np.concatenate([-values / 2, values / 2], axis=1) if self.n_classes == BINARY else values

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        """scores[fit, c, n]"""
        scores = self.by_class(self.features.scores(coefficients.astype(np.float32)))
        scores += self.log_prior
        return scores

    def solve(self, start: np.ndarray, ridge: float, curvature: float) -> np.ndarray:
        """Minimise the log loss + (ridge / 2)·‖coefficients‖². `curvature` is about the mean of p·(1 − p)."""
        ridges = np.maximum(ridge, self.least_ridges)
        scale = (curvature * self.squares + ridges) ** -0.5  # This makes the Hessian's diagonal about 1.

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = scaled.reshape(start.shape) * scale
            loss, residuals = cross_entropy(self.scores(coefficients), self.labels, self.weights)
            residuals = residuals[:, -self.n_scores :].reshape(len(coefficients), -1)
            gradient = self.features.gradient(residuals) + ridges * coefficients
            return loss + np.vdot(ridges * coefficients, coefficients) / 2, (gradient * scale).ravel()

        found = minimize(objective, (start / scale).ravel(), method="L-BFGS-B", jac=True, options=SOLVER)
        return found.x.reshape(start.shape) * scale
