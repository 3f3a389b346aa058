"""Weights of zero or more on given scores, fitted by conditional likelihood: for attributes, and for the blend."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from banlearn.data.rows import Rows
from banlearn.model.smoothing import hierarchical
from banlearn.search.forests import NONE
from banlearn.tuning.sample import Sample, cross_entropy
from banlearn.tuning.scorecard import Member, Scorecard

ATTRIBUTE_PULL, BLEND_PULL = 10.0, 100.0


@dataclass(frozen=True)
class WeightedCounts(Member):
    weights: np.ndarray


def weigh_counts(
    chosen: list[np.ndarray], naive: list[np.ndarray], parents: np.ndarray, rows: Rows, sample: Sample
) -> WeightedCounts:
    """The textbook tables, each raised to a power. A row is scored by tables that leave it out."""
    size, n_classes = len(parents), rows.n_classes
    terms, tables = np.empty((size, n_classes, len(rows)), np.float32), []
    for i, parent in enumerate(parents):
        logs, terms[i] = _left_out_terms(chosen[i], naive[i], 0 if parent == NONE else rows.codes[parent], i, rows)
        if parent != NONE and (orphans := rows.codes[parent] < 0).any():
            terms[i][:, orphans] = _left_out_terms(naive[i], naive[i], 0, i, rows)[1][:, orphans]
        tables.append(logs)
    flat = terms.reshape(size, n_classes * len(rows))

    def scores(weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return (weights.astype(np.float32) @ flat).reshape(n_classes, -1) + (sample.log_prior + offsets)[:, None]

    def objective(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        weights, offsets = unknowns[:size], unknowns[size:]
        loss, residuals = cross_entropy(scores(weights, offsets), sample.labels, sample.weights)
        pull = ATTRIBUTE_PULL * (weights - weights.sum() / max(size, 1)) + 0.1 * weights  # toward a common value
        gradient = np.r_[flat @ residuals.ravel().astype(np.float32) + pull, residuals.sum(1) + offsets]
        return loss + (pull @ weights + offsets @ offsets) / 2, gradient

    start, bounds = np.r_[np.full(size, 0.5), np.zeros(n_classes)], [(0, None)] * size + [(None, None)] * n_classes
    found = minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 40, "ftol": 1e-4}).x
    weights, offsets = found[:size], found[size:]
    card = Scorecard(parents, sample.log_prior + offsets, [w * logs for w, logs in zip(weights, tables, strict=True)])
    return WeightedCounts(card, scores(weights, offsets)[:, sample.validation[1]], weights)


def _left_out_terms(
    n: np.ndarray, naive: np.ndarray, parent_codes: np.ndarray | int, i: int, rows: Rows
) -> tuple[np.ndarray, np.ndarray]:
    """The log table, and terms[c, n] in which a row's own class doesn't count that row."""
    logs, left_out = (np.log(table[..., 0]) for table in hierarchical(n[..., None], naive[..., None]))
    terms = logs[:, parent_codes, rows.codes[i]]
    terms[rows.labels, np.arange(len(rows))] = left_out[rows.labels, parent_codes, rows.codes[i]]
    return logs - logs.mean(0), (terms - terms.mean(0)) * (rows.codes[i] >= 0)


def blend_shares(members: list[Member], usual: np.ndarray, sample: Sample) -> np.ndarray:
    """The members' weights with the least held-out loss, pulled toward the usual ones."""
    prior = sample.log_prior[:, None]
    evidence = np.array([member.held_out - prior for member in members])
    labels, held = sample.labels[sample.validation[1]], sample.held[sample.validation]

    def objective(shares: np.ndarray) -> tuple[float, np.ndarray]:
        loss, residuals = cross_entropy(np.tensordot(shares, evidence, 1) + prior, labels, held)
        pull = BLEND_PULL * (shares - usual)
        return loss + pull @ (shares - usual) / 2, np.tensordot(evidence, residuals, 2) + pull

    return minimize(objective, usual, jac=True, bounds=[(0, None)] * len(members)).x
