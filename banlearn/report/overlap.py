"""Notice that a holdout is mostly the training rows, though the model keeps only their counts.

Two separate samples differ by chance. Counts that agree far more closely than chance allows come from the same rows.
"""

import numpy as np
from scipy.stats import chi2

from banlearn.data.rows import Rows
from banlearn.model.records import TrainingCounts

# If samples of m and n rows share k of them, χ² is about 1 − 2k/(m + n) of what chance gives. At 0.5, half are shared.
CLOSE_AGREEMENT = 0.5
FALSE_ALARMS = 1e-4  # the share of true holdouts that may be taken for training rows
FEWEST_EXPECTED = 5  # rows in a cell; the usual rule for χ² to follow its distribution
# So many rows and attributes are enough to tell how correlated the attributes are.
SAMPLE_ROWS = 5_000
SAMPLE_ATTRIBUTES = 200


def seems_trained_on(rows: Rows, training: TrainingCounts) -> bool:
    """The two-sample χ² test of each attribute's levels within each class, read in its lower tail."""
    class_counts = rows.class_counts()
    shared = (class_counts > 0) & (training.classes > 0)
    new = np.hstack([_with_gaps(rows.counts_by_class(i), class_counts) for i in range(len(rows.codes))])
    old = np.hstack([_with_gaps(by_level, training.classes) for by_level in training.levels])
    if np.allclose(new, old):
        return True
    statistic, freedom = _chi_square(new[shared], class_counts[shared], old[shared], training.classes[shared])
    if statistic >= CLOSE_AGREEMENT * freedom:
        return False
    redundancy = _redundancy(rows)
    return bool(chi2.cdf(statistic / redundancy, freedom / redundancy) < FALSE_ALARMS)


def _with_gaps(by_level: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    return np.column_stack([by_level, class_counts - by_level.sum(1)])


def _chi_square(a: np.ndarray, m: np.ndarray, b: np.ndarray, n: np.ndarray) -> tuple[float, float]:
    """χ² and its mean by chance, where a[c, x] of m[c] new rows are at a level, and b[c, x] of n[c] old ones."""
    m, n = m[:, None], n[:, None]
    p = (a + b) / (m + n)
    squares = (a / m - b / n) ** 2 / (1 / m + 1 / n)
    testable = np.minimum(p, 1 - p) * np.minimum(m, n) >= FEWEST_EXPECTED
    return float((squares[testable] / p[testable]).sum()), float((1 - p[testable]).sum())


def _redundancy(rows: Rows) -> float:
    """How many attributes are worth one independent test. Correlated ones agree or differ together (Satterthwaite)."""
    step = len(rows) // SAMPLE_ROWS + 1
    varying = [codes[::step] for codes in rows.codes if np.ptp(codes[::step])]
    sample = varying[:SAMPLE_ATTRIBUTES]
    if len(sample) <= 1:
        return 1.0
    with_others = (np.corrcoef(sample) ** 2).sum() / len(sample) - 1
    return 1 + with_others * (len(varying) - 1) / (len(sample) - 1)
