"""Whether a column's gaps should be summed out, or be a level of their own."""

from dataclasses import replace

import numpy as np

from banlearn.data.codes import recode
from banlearn.data.rows import Rows
from banlearn.learning.tuning.bases import CURVE, axes_of
from banlearn.learning.tuning.features import main_terms
from banlearn.learning.tuning.interactions import RIDGES, class_residuals, score_test
from banlearn.learning.tuning.ridge import fit_ridge
from banlearn.learning.tuning.sample import Sample
from banlearn.scores.criteria import Score

# A level misleads when a value goes missing for a new reason, so it has to win clearly: by so many nats over the
# table, and by such a share of the loss.
LEAST_NATS = 5.0
LEAST_SHARE = 0.003


def gaps_that_follow_the_class(rows: Rows) -> list[int]:
    """The attributes for which an arc from the class to "is a gap" would pay, by MDL."""
    found = []
    for i, codes in enumerate(rows.codes):
        gaps = codes < 0
        if gaps.any():
            n = np.bincount(2 * rows.labels.astype(np.intp) + gaps, rows.weights, 2 * rows.n_classes)
            if Score().gain(n.reshape(1, -1, 2), n.sum()) > 0:
                found.append(i)
    return found


def gaps_that_add_evidence(sample: Sample, candidates: list[int]) -> list[int]:
    """The candidates whose gaps tell of the class beyond what all the attributes' values do."""
    additive = fit_ridge(main_terms(axes_of(sample), CURVE), sample)
    gaps = np.array([sample.rows.codes[i] < 0 for i in candidates], np.float32)
    evidence = np.zeros((len(RIDGES), len(candidates)))
    for residuals, variances in class_residuals(sample.rows, additive.honest_scores(sample)):
        centred = gaps - np.average(gaps, axis=1, weights=variances, keepdims=True)
        evidence += [score_test(centred @ residuals, centred**2 @ variances, ridge) for ridge in RIDGES]
    total_loss = sample.validation_loss(additive.held_out_scores) * sample.weights.sum()
    needed = max(LEAST_NATS, LEAST_SHARE * total_loss)
    # A column of one value, such as a tick, has nothing but its gaps to tell.
    return [
        i for i, nats in zip(candidates, evidence.max(0), strict=True) if nats > needed or sample.rows.n_levels[i] == 1
    ]


def with_gap_levels(sample: Sample, attributes: list[int]) -> Sample:
    for i in attributes:
        attribute = replace(sample.schema.attributes[i], gap_level=True)
        codes = recode(sample.rows.codes[i], np.arange(sample.rows.n_levels[i]), gap=attribute.gap_code)
        sample = sample.with_attribute(i, attribute, codes)
    return sample
