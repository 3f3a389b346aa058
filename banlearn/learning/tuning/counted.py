"""The textbook tables, each raised to a power of 0 or more that is fitted by conditional likelihood."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from banlearn.counting.families import family_counts
from banlearn.data.cuts import mdl_positions
from banlearn.data.merging import recut_maps
from banlearn.graph import Dag
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.learning.smoothing import hierarchical, peer_counts
from banlearn.learning.tuning.sample import N_FOLDS, Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit

PULL = 10.0  # A ridge of this strength holds the powers together.
SOLVER = {"maxiter": 40, "ftol": 1e-4}


@dataclass(frozen=True)
class CountedFit(Fit):
    powers: np.ndarray


def fit_counts(whole: Sample, sample: Sample, dag: Dag) -> CountedFit:
    """The tables are counted on all the rows and on MDL's bins, and then laid out on the finer levels."""
    counts = [whole.rows.counts_by_class(i) / whole.group_size for i in range(len(dag))]
    level_maps = recut_maps(whole.schema, counts, dict.fromkeys(whole.schema.names, mdl_positions))
    counted, judged = whole.merged(level_maps), sample.merged(level_maps)
    terms = np.empty((len(dag), sample.rows.n_classes, len(sample.validation)), np.float32)
    tables = []
    for i, parents in enumerate(dag.parents):
        logs, terms[i] = _log_tables(counted, judged, parents, i)
        tables.append(logs)
    powers, held_out_scores = _fit_powers(terms, sample)
    factors = []
    for i, logs in enumerate(tables):
        cells = np.ix_(*(level_maps[member] for member in dag.family(i)))
        factors.append(Factor(dag.family(i), powers[i] * logs[:, None, *cells]))
    card = Network(dag, Factor((), sample.log_prior[:, None]), factors)
    return CountedFit(card, held_out_scores, powers)


def _log_tables(whole: Sample, sample: Sample, parents: tuple[int, ...], i: int) -> tuple[np.ndarray, np.ndarray]:
    """logs[c, *the family's levels] from all rows, and each validation row's terms[c, n] from the other folds.

    A row with a gap in the family has no term.
    """
    naive = _fold_counts(whole, (), i, sample.n_validated)[:, None]
    n = _fold_counts(whole, parents, i, sample.n_validated) if parents else naive
    logs = np.log(hierarchical(n, naive, peer_counts(naive, sample.schema.attributes[i].n_ordered)))
    logs = logs if parents else logs[:, 0]
    logs -= logs.mean(0)
    cells = np.array([sample.rows.codes[member][sample.validation] for member in (*parents, i)])
    return logs[..., -1], logs[:, *cells, sample.folds[sample.validation]] * (cells >= 0).all(0)


def _fold_counts(sample: Sample, parents: tuple[int, ...], i: int, n_folds: int) -> np.ndarray:
    """n[c, *the family's levels, k] without fold k, and last from all rows."""
    family = sample.rows.select([*parents, i])
    with_folds = replace(family, codes=[*family.codes, sample.folds], n_levels=[*family.n_levels, N_FOLDS])
    by_fold = family_counts(with_folds, range(len(family.codes)), len(family.codes))
    total = by_fold.sum(-1, keepdims=True)
    return np.concatenate([total - by_fold[..., :n_folds], total], axis=-1)


def _fit_powers(terms: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """A power per attribute, and the scores that they give to the validation rows."""
    size, n_classes, n_rows = terms.shape
    flat = terms.reshape(size, n_classes * n_rows)
    labels = sample.rows.labels[sample.validation]
    weights = sample.weights[sample.validation]

    def scores(powers: np.ndarray) -> np.ndarray:
        return (powers.astype(np.float32) @ flat).reshape(n_classes, n_rows) + sample.log_prior[:, None]

    def objective(powers: np.ndarray) -> tuple[float, np.ndarray]:
        loss, residuals = cross_entropy(scores(powers), labels, weights)
        pull = PULL * (powers - powers.mean())
        return loss + pull @ powers / 2, flat @ residuals.ravel().astype(np.float32) + pull

    powers = np.full(size, 0.5)
    if size:
        powers = minimize(objective, powers, jac=True, bounds=[(0, None)] * size, options=SOLVER).x
    return powers, scores(powers)
