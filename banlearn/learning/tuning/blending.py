"""Add up several fits, which gives the steadiness of an ensemble and is still one scorecard."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from banlearn.data.rows import Rows
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import cross_entropy
from banlearn.learning.tuning.scorecard import Fit

PULL = 100.0  # The shares stay near their usual values, since a few held-out rows judge them roughly.


def blend_shares(
    scores: dict[str, np.ndarray], usual_shares: dict[str, float], held_out: Rows, log_prior: np.ndarray
) -> dict[str, float]:
    """The shares of the scores[c, n] with the least held-out loss + (PULL / 2)·‖shares − usual‖², none below 0."""
    usual = np.array([usual_shares[name] for name in scores])
    usual /= usual.sum()
    evidence = np.array([*scores.values()]) - log_prior[:, None]

    def objective(shares: np.ndarray) -> tuple[float, np.ndarray]:
        blend = log_prior[:, None] + np.tensordot(shares, evidence, 1)
        loss, residuals = cross_entropy(blend, held_out.labels, held_out.row_weights)
        offset = shares - usual
        return loss + PULL / 2 * offset @ offset, np.tensordot(evidence, residuals, 2) + PULL * offset

    found = minimize(objective, usual, jac=True, bounds=[(0, None)] * len(scores))
    return dict(zip(scores, found.x.tolist(), strict=True))


def blended_scores(scores: dict[str, np.ndarray], shares: dict[str, float], log_prior: np.ndarray) -> np.ndarray:
    """The prior, plus each member's share of what its scores[c, n] add to the prior."""
    return log_prior[:, None] + sum(shares[name] * (scores[name] - log_prior[:, None]) for name in scores)


def blended(fits: dict[str, Fit], shares: dict[str, float], log_prior: np.ndarray) -> Fit:
    """The scorecard that gives the fits' blended scores. The first fit has every arc."""
    scaled = [[replace(each, logs=shares[name] * each.logs) for each in fit.card.factors] for name, fit in fits.items()]
    *tables, prior = (sum(others, first) for first, *others in zip(*scaled, strict=True))
    prior += Factor((), (1 - sum(shares.values())) * log_prior[:, None])
    scores = blended_scores({name: fit.held_out_scores for name, fit in fits.items()}, shares, log_prior)
    return Fit(Network(next(iter(fits.values())).card.dag, prior, tables), scores)
