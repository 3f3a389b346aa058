"""Group the values of a column that has too many, by what they say about the class.

A value's group comes from all its rows. But each training row is coded by the group that the other folds would give
its value, so that no later step can read a row's label from its own code.
"""

from dataclasses import replace

import numpy as np
from scipy.cluster.vq import vq
from threadpoolctl import threadpool_limits

from banlearn.data.attributes import Categories
from banlearn.data.codes import GAP, code_type
from banlearn.data.target import BINARY
from banlearn.learning.tuning.sample import N_FOLDS, Sample

MOST_GROUPS = 32
STRENGTHS = (0.5, 1, 2, 4, 8, 16, 64)  # So many rows of the overall class shares may be added to each value's.


def group_categories(sample: Sample, max_levels: int) -> Sample:
    for i, attribute in enumerate(sample.schema.attributes):
        if isinstance(attribute, Categories) and len(attribute.values) > max_levels:
            grouped, codes = _grouped(sample, i, attribute, min(max_levels, MOST_GROUPS))
            sample = sample.with_attribute(i, grouped, codes)
    return sample


def _grouped(sample: Sample, i: int, attribute: Categories, n_groups: int) -> tuple[Categories, np.ndarray]:
    n_values = len(attribute.values)
    rows = sample.rows.select([i])
    prior = np.exp(sample.log_prior)
    counts = rows.counts_by_class(0)[:, :n_values]
    fold_counts = [rows.take(sample.folds == k).counts_by_class(0)[:, :n_values] for k in range(N_FOLDS)]

    def held_out_likelihood(strength: float) -> float:
        return sum((held * np.log(class_shares(counts - held, prior, strength))).sum() for held in fold_counts)

    strength = max(STRENGTHS, key=held_out_likelihood)

    def points(n: np.ndarray) -> np.ndarray:
        """Between the roots of class shares, distance is about the same in nats everywhere."""
        return np.sqrt(class_shares(n, prior, strength)).T

    centres = _centres(points(counts), counts.sum(0), n_groups)
    used, groups = np.unique(vq(points(counts), centres)[0], return_inverse=True)
    commonest_first = np.argsort(-counts.sum(0), kind="stable")
    grouped = replace(
        attribute,
        values=tuple(attribute.values[k] for k in commonest_first),
        groups=tuple(groups[commonest_first].tolist()),
        pooled=True,
        ordered=len(prior) <= BINARY,  # The shares of two classes lie along a line.
    )
    codes = np.empty(len(rows), code_type(grouped.n_levels))
    for k, held in enumerate(fold_counts):
        others = counts - held
        lookup = np.full(attribute.n_levels + 1, grouped.unseen_code)
        lookup[:n_values] = np.where(others.any(0), vq(points(others), centres[used])[0], grouped.unseen_code)
        lookup[[GAP, attribute.gap_code]] = grouped.gap_code
        codes[sample.folds == k] = lookup[rows.codes[0][sample.folds == k]]
    return grouped, codes


def class_shares(n: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    """shares[c, value] from the counts n[c, value], with that many rows of the prior added to each value's."""
    return (n + strength * prior[:, None]) / (n.sum(0) + strength)


def _centres(points: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """The centres of up to so many groups of the points, sorted by their first coordinate."""
    from sklearn.cluster import KMeans  # It is slow to import, and most tables don't need it.

    distinct, places = np.unique(points.round(6), axis=0, return_inverse=True)
    clusters = KMeans(min(most, len(distinct)), n_init=1, random_state=0)
    with threadpool_limits(1, "openmp"):  # With one thread, the sums don't depend on the number of cores.
        centres = clusters.fit(distinct, sample_weight=np.bincount(places.ravel(), weights)).cluster_centers_
    return centres[np.argsort(centres[:, 0])]
