"""The textbook tables, each raised to a power of 0 or more that is fitted by conditional likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from banlearn.data.cuts import mdl_positions
from banlearn.data.merging import merged, recut_maps
from banlearn.forest import Forest
from banlearn.learning.smoothing import hierarchical, peer_counts
from banlearn.learning.tuning.coarsening import spread
from banlearn.learning.tuning.sample import N_FOLDS, Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit, Scorecard

PULL_TO_MEAN = 10.0  # on each power
PULL_TO_ZERO = 0.1
SOLVER = {"maxiter": 40, "ftol": 1e-4}


@dataclass(frozen=True)
class CountedFit(Fit):
    powers: np.ndarray


class CountedTables:
    """Smoothed tables on MDL's bins, from all of a sample's rows and without each validation fold."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        counts = [sample.rows.counts_by_class(i) for i in range(len(sample.rows.codes))]
        self.level_maps = recut_maps(sample.schema, counts, dict.fromkeys(sample.schema.names, mdl_positions))
        self.rows = sample.rows.recoded(self.level_maps)
        self.naive_logs = [self._log_tables(None, i) for i in range(len(counts))]

    def fit(self, forest: Forest) -> CountedFit:
        sample = self.sample
        terms = np.empty((len(forest), self.rows.n_classes, len(sample.validation)), np.float32)
        tables = []
        for i, parent in enumerate(forest.parents):
            logs = self.naive_logs[i] if parent is None else self._log_tables(parent, i)
            terms[i] = self._held_out_terms(logs, parent, i)
            tables.append(logs)
        powers, offsets, held_out = _fit_powers(terms, sample)

        def card(k: int) -> Scorecard:
            raised = [power * logs[..., k] for power, logs in zip(powers, tables, strict=True)]
            return spread(Scorecard(forest, sample.log_prior + offsets, raised), self.level_maps)

        return CountedFit(card(-1), card(0), held_out, powers)

    def _log_tables(self, parent: int | None, i: int) -> np.ndarray:
        """logs[c, p, x, k] without fold k, and last from all rows, less their mean over the classes."""
        naive = self._counts(None, i)
        family = naive if parent is None else self._counts(parent, i)
        n_ordered = merged(self.sample.schema.attributes[i], self.level_maps[i]).n_ordered
        logs = np.log(hierarchical(family, naive, peer_counts(naive, n_ordered)))
        return logs - logs.mean(0)

    def _counts(self, parent: int | None, i: int) -> np.ndarray:
        """n[c, p, x, k], laid out as the logs are."""
        rows = self.rows
        parent_codes = np.zeros(len(rows), int) if parent is None else rows.codes[parent]
        shape = (rows.n_classes, 1 if parent is None else rows.n_levels[parent], rows.n_levels[i], N_FOLDS)
        present = (parent_codes >= 0) & (rows.codes[i] >= 0)
        cells = [codes[present] for codes in (rows.labels, parent_codes, rows.codes[i], self.sample.folds)]
        by_fold = np.bincount(np.ravel_multi_index(cells, shape), rows.row_weights[present], np.prod(shape))
        by_fold = by_fold.reshape(shape)
        total = by_fold.sum(-1, keepdims=True, dtype=float)
        return np.concatenate([total - by_fold[..., : self.sample.n_validated], total], axis=-1)

    def _held_out_terms(self, logs: np.ndarray, parent: int | None, i: int) -> np.ndarray:
        """terms[c, k] for the validation rows. A gap has none, and the child of a gap has naive Bayes's."""
        validation = self.sample.validation
        folds = self.sample.folds[validation]
        own = self.rows.codes[i][validation]
        terms = self.naive_logs[i][:, 0, own, folds]
        if parent is not None:
            parent_codes = self.rows.codes[parent][validation]
            terms = np.where(parent_codes >= 0, logs[:, parent_codes, own, folds], terms)
        return terms * (own >= 0)


def _fit_powers(terms: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A power per attribute and an offset per class, and the scores that they give to the validation rows."""
    size, n_classes, n_rows = terms.shape
    flat = terms.reshape(size, n_classes * n_rows)
    labels = sample.rows.labels[sample.validation]
    weights = sample.weights[sample.validation]

    def scores(powers: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return (powers.astype(np.float32) @ flat).reshape(n_classes, n_rows) + (sample.log_prior + offsets)[:, None]

    def objective(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        powers, offsets = np.split(unknowns, [size])
        loss, residuals = cross_entropy(scores(powers, offsets), labels, weights)
        pull = PULL_TO_MEAN * (powers - powers.sum() / max(size, 1)) + PULL_TO_ZERO * powers
        gradient = np.r_[flat @ residuals.ravel().astype(np.float32) + pull, residuals.sum(1) + offsets]
        return loss + (pull @ powers + offsets @ offsets) / 2, gradient

    start = np.r_[np.full(size, 0.5), np.zeros(n_classes)]
    bounds = [(0, None)] * size + [(None, None)] * n_classes
    powers, offsets = np.split(minimize(objective, start, jac=True, bounds=bounds, options=SOLVER).x, [size])
    return powers, offsets, scores(powers, offsets)
