"""Synthetic rows near the real ones, on which a student sees far more of its teacher than the table shows."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy.cluster.vq import vq

from banlearn.data.rows import Rows
from banlearn.inference.factors import CLASS, TINY
from banlearn.learning.tuning.grouping import class_shares
from banlearn.learning.tuning.sample import Sample, level_shares

ROWS_PER_REAL_ROW = 16  # More would mostly repeat each other.
MOST_ROWS = 60_000  # These are as many rows as the teacher has time to label.
MOST_TARGETS = 2**20  # This bounds rows × classes, and so the memory.
WEIGHT = 1.5  # A synthetic row weighs as so many real ones, on which the teacher has learnt the noise too.
SWAPPED_SHARES = (0.05, 0.65)  # A synthetic row takes between these shares of its cells from a neighbour.
MOST_CANDIDATES = 500  # The neighbour is the nearest of so many rows, which are drawn afresh for as many new ones.
ROWS_PER_CANDIDATE = 20  # A short table gets fewer candidates, or the nearest would too often be the row itself.
PRIOR_ROWS = 10  # So many rows of the overall class shares steady the rank of a rare category.


@dataclass(frozen=True)
class Ranks:
    """Levels as numbers from 0 to 1, for trees to split and for distances. by_level[i] ends with a gap's number."""

    by_level: list[np.ndarray]

    @classmethod
    def of(cls, training: Rows, sample: Sample) -> "Ranks":
        """Categories without an order are lined up by their class shares in the training rows."""
        by_level = []
        for i, attribute in enumerate(sample.schema.attributes):
            shares = level_shares(training, i)
            order = np.arange(len(shares))
            if not attribute.n_ordered:
                points = np.sqrt(class_shares(training.counts_by_class(i), np.exp(sample.log_prior), PRIOR_ROWS)).T
                offsets = points - shares @ points
                longest_axis = np.linalg.eigh(offsets.T * shares @ offsets).eigenvectors[:, -1]
                order = np.argsort(offsets @ longest_axis, kind="stable")
            ranks = np.zeros(len(shares) + 1, np.float32)
            ranks[order] = np.cumsum(shares[order]) - shares[order] / 2
            by_level.append(ranks)
        return cls(by_level)

    def __call__(self, rows: Rows) -> np.ndarray:
        """ranks[n, i]"""
        return np.column_stack([ranks[codes] for ranks, codes in zip(self.by_level, rows.codes, strict=True)])


def synthetic_rows(sample: Sample, probabilities: np.ndarray, rng: np.random.Generator) -> Rows:
    """Real rows with some cells from a neighbour, as in MUNGE (Bucilă and others, 2006). Their labels mean nothing.

    They are thickest around the rows whose probabilities[c, n] leave doubt, since there is most to learn there.
    """
    chances = sample.weights * np.sqrt((probabilities * (1 - probabilities)).sum(CLASS) + TINY)
    places = Ranks.of(sample.rows, sample)(sample.rows)
    size = min(ROWS_PER_REAL_ROW * len(places), MOST_ROWS, MOST_TARGETS // sample.rows.n_classes)
    originals = rng.choice(len(places), (ceil(size / MOST_CANDIDATES), MOST_CANDIDATES), p=chances / chances.sum())
    n_candidates = min(ceil(len(places) / ROWS_PER_CANDIDATE), MOST_CANDIDATES)
    candidates = rng.integers(len(places), size=(len(originals), n_candidates))
    neighbours = [others[vq(places[own], places[others])[0]] for own, others in zip(originals, candidates, strict=True)]
    rows, donors = sample.rows.take(originals.ravel()), sample.rows.take(np.concatenate(neighbours))
    swapped_shares = rng.uniform(*SWAPPED_SHARES, len(rows))
    pairs = zip(rows.codes, donors.codes, strict=True)
    codes = [np.where(rng.random(len(rows)) < swapped_shares, other, own) for own, other in pairs]
    return replace(rows, codes=codes, weights=np.full(len(rows), WEIGHT * sample.weights.mean()))
