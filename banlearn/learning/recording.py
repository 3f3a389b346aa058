"""Record in a model what its training rows looked like."""

from dataclasses import replace

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.baseline import (
    DECILES,
    Baseline,
    ColumnBaseline,
    counted_gaps_and_levels,
    decile_cuts,
    gaps_and_levels,
    scores_of,
    typical_numbers,
)
from banlearn.data.binning import without_special
from banlearn.data.oddities import TELLING_ROWS
from banlearn.data.row_sample import RowSample
from banlearn.data.survey import Survey
from banlearn.inference.evidence import Evidence
from banlearn.model.model import Model

RECORDED_ROWS = 20_000  # With ten buckets, the sample adds about 0.0005 to a PSI.
SCORED_CELLS = 2**21  # A wide table has fewer of its rows scored, so that this stays a small part of the fit.
FEWEST_SCORED_ROWS = 2_000
FAIR_COVERAGE = 0.9  # A sample that has lost more of the rows, as after a pickled `fit`, can't speak for them.

Readings = list[np.ndarray | None]  # The weights of each of the baseline's readings.


def with_baseline(model: Model, survey: Survey) -> Model:
    """The finished model, with the record that drift is measured against."""
    assert model.counts is not None
    attributes = model.structure.schema.attributes
    sample = survey.sample.select(each.name for each in attributes).at_most(RECORDED_ROWS)
    is_fair = sample.coverage >= FAIR_COVERAGE
    is_weighted = any(part.weights is not None for part in sample.parts)
    readings: Readings = [None]
    if survey.weighing.whole and is_weighted:
        readings.append(np.concatenate([part.row_weights for part in sample.parts]))

    columns = []
    for attribute, by_class in zip(attributes, model.counts.levels, strict=True):
        column = _described(attribute, sample, survey, with_deciles=is_fair)
        if is_fair and (is_weighted or column.cuts):
            counted = column.counted(attribute)
            codes = sample.codes(counted)
            counts = [gaps_and_levels(codes, counted.n_levels, weights) for weights in readings]
        else:
            counts = [counted_gaps_and_levels(model.counts.classes, by_class)]
        columns.append(replace(column, counts=counts))
    cuts, score_counts = _scores(model, sample, readings) if is_fair else ([], [])
    return replace(model, baseline=Baseline(columns, cuts, score_counts))


def _described(attribute: Attribute, sample: RowSample, survey: Survey, with_deciles: bool) -> ColumnBaseline:
    """The record of an attribute, but for its counts."""
    extremes = _extremes(attribute, survey)
    if not isinstance(attribute, Bins):
        return ColumnBaseline([], None, extremes, [])
    numbers = without_special(sample.numbers(attribute), attribute)
    ordered = np.sort(numbers[np.isfinite(numbers)])
    has_few_bins = attribute.n_ordered < DECILES and not (attribute.fixed and attribute.cuts)
    cuts = decile_cuts(ordered) if with_deciles and has_few_bins else []
    return ColumnBaseline([], cuts or None, extremes, typical_numbers(attribute, ordered))


def _scores(model: Model, sample: RowSample, readings: Readings) -> tuple[list[float], list[list[float]]]:
    """The deciles of the rows' scores, and each reading's counts between them."""
    attributes = model.structure.schema.attributes
    n_rows = min(sample.n_rows, max(SCORED_CELLS // max(len(attributes), 1), FEWEST_SCORED_ROWS))
    rows = np.sort(np.random.default_rng(sample.seed).permutation(sample.n_rows)[:n_rows])
    scores = scores_of(model.log_posterior(Evidence([sample.codes(each)[rows] for each in attributes], n_rows)))
    cuts = decile_cuts(np.sort(scores))
    buckets = np.searchsorted(cuts, scores)
    counts = [np.bincount(buckets, None if each is None else each[rows], len(cuts) + 1) for each in readings]
    return cuts, np.array(counts, float).tolist()


def _extremes(attribute: Attribute, survey: Survey) -> list[float]:
    """The range of all the rows, for an attribute that gives any number a level."""
    ends = survey.tallies[attribute.name].extremes
    if isinstance(attribute, Bins) and attribute.special:
        numbers = without_special(survey.sample.numbers(attribute), attribute)
        ends = (np.fmin.reduce(numbers), np.fmax.reduce(numbers)) if survey.sample.coverage >= FAIR_COVERAGE else ()
    elif isinstance(attribute, Bins):
        ends = tuple(end - attribute.origin for end in ends)
    elif not attribute.is_quantity:
        return []
    is_known = survey.weighing.n_observations >= TELLING_ROWS and np.isfinite(np.array(ends, float)).all()
    return [float(end) for end in ends] if is_known else []
