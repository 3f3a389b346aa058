"""From the training rows to a sample on fine levels, dealt into folds."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn import limits
from banlearn.data.cuts import CutRule, SortedColumn, mdl_positions, quantile_positions
from banlearn.data.merging import merged_schema, recut_maps
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.learning.tuning.arcs import MOST_PAIR_FEATURES
from banlearn.learning.tuning.bases import CURVE, SURFACE
from banlearn.learning.tuning.copies import DistinctRows, count_observations
from banlearn.learning.tuning.folds import Groups, deal_observations
from banlearn.learning.tuning.gaps import gaps_that_add_evidence, gaps_that_follow_the_class, with_gap_levels
from banlearn.learning.tuning.grouping import group_categories
from banlearn.learning.tuning.sample import Sample, as_evidence

FINE_BINS = (32, 64)  # Between these, there are as many bins as the square root of the rows per class.

# The fits use at most so many rows, and fewer if their features would take more than so many floats: 512 MB.
MOST_ROWS = 100_000
MOST_NUMBERS = 2**27
FEWEST_ROWS = 500
SCORES_PER_CLASS = 24  # The folds' fits and their gradients hold so many numbers for each row and class.


def fine_positions(column: SortedColumn) -> list[int]:
    """Quantile cuts for smooth trends, and MDL cuts for sharp thresholds. Tuning merges those that it doesn't need."""
    class_rows = column.below(np.array([len(column.distinct)]))
    n_bins = int(np.clip(np.sqrt(class_rows.mean()), *FINE_BINS))
    # The MDL cuts are limited too, since copies of rows can make every change of label seem worth a cut.
    return mdl_positions(column, max(FINE_BINS)) + quantile_positions(column, n_bins)


@dataclass(frozen=True)
class Observations:
    """Distinct rows, each with its number of separate observations, and weights that sum to their effective number."""

    schema: Schema
    rows: Rows
    counts: np.ndarray
    groups: Groups | None
    group_size: float

    @classmethod
    def of(
        cls, schema: Schema, distinct: DistinctRows, groups: np.ndarray | None, cut_rules: dict[str, CutRule]
    ) -> "Observations":
        """The numbers are cut again, since copies may have paid for cuts that the observations don't."""
        counts = count_observations(schema, distinct)
        rows = replace(distinct.rows, weights=as_evidence(distinct.rows.row_weights, counts))
        known = None if groups is None else Groups.of(distinct.places, groups)
        group_size = 1 if known is None else max(rows.row_weights.sum() / len(known), 1)
        maps = recut_maps(schema, [rows.counts_by_class(i) / group_size for i in range(len(rows.codes))], cut_rules)
        return cls(merged_schema(schema, maps), rows.recoded(maps), counts, known, group_size)

    def dealt(self, max_levels: int, rng: np.random.Generator) -> Sample:
        dealt = deal_observations(self.rows.labels, self.counts, rng) if self.groups is None else self.groups.deal(rng)
        sample = group_categories(Sample.of(self.schema, self.rows, dealt, self.group_size), max_levels)
        limits.check_tables(sample.schema.names, sample.rows.n_levels, sample.rows.n_classes)
        return sample


def with_telling_gaps(sample: Sample, observations: Observations, max_levels: int) -> Sample:
    """Give a level to the gaps that clearly help. The trial has a seed of its own, so the user's never flips it."""
    candidates = gaps_that_follow_the_class(observations.rows)
    if not candidates:
        return sample
    rng = np.random.default_rng(0)
    trial = affordable(observations.dealt(max_levels, rng), rng)
    return with_gap_levels(sample, gaps_that_add_evidence(trial, candidates))


def affordable(sample: Sample, rng: np.random.Generator) -> Sample:
    """As many of the rows as the fits have room for."""
    rows = sample.rows
    main_features = sum(min(size, CURVE.components) for size in rows.n_levels)
    features = main_features + min(SURFACE.components * main_features, MOST_PAIR_FEATURES)
    scores = (len(rows.codes) + SCORES_PER_CLASS) * rows.n_classes
    return sample.at_most(int(np.clip(MOST_NUMBERS // max(features, scores), FEWEST_ROWS, MOST_ROWS)), rng)
