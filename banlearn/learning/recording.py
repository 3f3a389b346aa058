"""Record in a model what its training rows looked like."""

from dataclasses import replace

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.baseline import (
    DECILES,
    Baseline,
    ColumnBaseline,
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

Readings = list[np.ndarray | None]  # The weights of each of the baseline's readings.


def with_baseline(model: Model, survey: Survey) -> Model:
    """The finished model, with the record that drift is measured against."""
    attributes = model.structure.schema.attributes
    sample = survey.sample.select(each.name for each in attributes).at_most(RECORDED_ROWS)
    readings: Readings = [None]
    if survey.weighing.whole and survey.weighing.total != survey.n_rows:
        readings.append(np.concatenate([part.row_weights for part in sample.parts]))
    codes = [sample.codes(attribute) for attribute in attributes]
    columns = [_column(each, own, sample, survey, readings) for each, own in zip(attributes, codes, strict=True)]
    scores = scores_of(model.log_posterior(Evidence(codes, sample.n_rows)))
    cuts = decile_cuts(np.sort(scores))
    score_counts = [np.bincount(np.searchsorted(cuts, scores), weights, len(cuts) + 1).tolist() for weights in readings]
    return replace(model, baseline=Baseline(columns, cuts, score_counts))


def _column(
    attribute: Attribute, codes: np.ndarray, sample: RowSample, survey: Survey, readings: Readings
) -> ColumnBaseline:
    column = ColumnBaseline([], None, _extremes(attribute, survey), [])
    if isinstance(attribute, Bins):
        numbers = without_special(sample.numbers(attribute), attribute)
        ordered = np.sort(numbers[np.isfinite(numbers)])
        column = replace(column, typical=typical_numbers(attribute, ordered))
        if attribute.n_ordered < DECILES and not (attribute.fixed and attribute.cuts):
            column = replace(column, cuts=decile_cuts(ordered) or None)
            codes = sample.codes(column.counted(attribute))
    n_levels = column.counted(attribute).n_levels
    return replace(column, counts=[gaps_and_levels(codes, n_levels, weights) for weights in readings])


def _extremes(attribute: Attribute, survey: Survey) -> list[float]:
    """The range of all the rows, for an attribute that gives any number a level."""
    ends = survey.tallies[attribute.name].extremes
    if isinstance(attribute, Bins) and attribute.special:
        numbers = without_special(survey.sample.numbers(attribute), attribute)
        ends = (np.fmin.reduce(numbers), np.fmax.reduce(numbers))
    elif isinstance(attribute, Bins):
        ends = tuple(end - attribute.origin for end in ends)
    elif not attribute.is_quantity:
        return []
    is_known = survey.weighing.n_observations >= TELLING_ROWS and np.isfinite(np.array(ends, float)).all()
    return [float(end) for end in ends] if is_known else []
