"""Add up several fits, which gives the steadiness of an ensemble and is still one scorecard."""

import numpy as np
from scipy.optimize import minimize

from banlearn.learning.tuning.sample import Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit, Scorecard

USUAL_SHARES = {"counts": 0.2, "lines": 0.2, "curves": 0.6}
PULL = 100.0  # toward the usual shares; strong, since supervised cuts flatter the held-out loss of the counts


def blend_shares(fits: dict[str, Fit], sample: Sample) -> dict[str, float]:
    """The shares with the least held-out loss + (PULL / 2)·‖shares − usual‖², none below 0."""
    usual = np.array([USUAL_SHARES[name] for name in fits])
    log_prior = sample.log_prior[:, None]
    evidence = np.array([fit.held_out - log_prior for fit in fits.values()])
    labels = sample.rows.labels[sample.validation]
    weights = sample.weights[sample.validation]

    def objective(shares: np.ndarray) -> tuple[float, np.ndarray]:
        loss, residuals = cross_entropy(log_prior + np.tensordot(shares, evidence, 1), labels, weights)
        offset = shares - usual
        return loss + PULL / 2 * offset @ offset, np.tensordot(evidence, residuals, 2) + PULL * offset

    found = minimize(objective, usual, jac=True, bounds=[(0, None)] * len(fits))
    return dict(zip(fits, found.x.tolist(), strict=True))


def blended(fits: dict[str, Fit], shares: dict[str, float], log_prior: np.ndarray) -> Fit:
    """The prior, plus each fit's share of what it adds to the prior. The last fit has the forest."""

    def added(cards: list[Scorecard]) -> Scorecard:
        bias = log_prior.copy()
        tables = [np.zeros_like(table) for table in cards[-1].tables]
        for share, card in zip(shares.values(), cards, strict=True):
            bias += share * (card.bias - log_prior)
            for total, table in zip(tables, card.tables, strict=True):
                total += share * table
        return Scorecard(cards[-1].forest, bias, tables)

    evidence = [fit.held_out - log_prior[:, None] for fit in fits.values()]
    held_out = log_prior[:, None] + np.tensordot([*shares.values()], evidence, 1)
    return Fit(added([fit.card for fit in fits.values()]), added([fit.rehearsal for fit in fits.values()]), held_out)
