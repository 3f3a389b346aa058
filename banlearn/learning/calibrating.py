"""Choose the overlap by which a model discounts its findings, on the log loss of held-out rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from banlearn.data.attributes import Bins
from banlearn.data.chunk import Chunk
from banlearn.data.schema import Schema
from banlearn.data.survey import Survey
from banlearn.learning.coded import encoded
from banlearn.learning.estimate import Estimate
from banlearn.learning.folds import inner_folds, quietly
from banlearn.learning.held_out import HeldOut, finding_weights
from banlearn.model.calibration import Calibration

DIVISORS = 1.05 ** np.arange(1, 100)  # These are tried in turn on the evidence of a typical row.
MOST_OVERLAP = 10.0  # An overlap of 1 takes the mean of the findings' evidence. This leaves next to nothing of it.

# An overlap must save this many nats of held-out loss. Where the network is right, luck does so once in 400 fits.
LEAST_SAVING = 4.0
SKILL_PER_CHOICE = 10.0  # In nats saved over guessing. Luck in one choice fakes about a tenth of that.
FEWEST_FINDINGS = 1.01  # With fewer in a typical row, there is nothing to overlap.


class Overlap(NamedTuple):
    value: float
    loss: float


def calibration_of(
    estimate: Estimate, survey: Survey, refit: Callable[[Chunk], Estimate], searched: bool, earlier_overlap: float
) -> Calibration:
    """Judge the rows by leaving each out of the tables in turn.

    That doesn't undo a row's part in the choice of cuts, arcs, attributes and smoothing. So where luck in those choices
    could be a good part of the skill that shows, the rows are judged by refits on inner folds instead.
    """
    weights = finding_weights(estimate.filled, estimate.tables)
    if np.count_nonzero(weights) <= 1:
        return Calibration()
    if estimate.rows.are_too_few:
        return Calibration(earlier_overlap, weights)
    held_out = HeldOut.of_counted_rows(estimate.filled, estimate.smoothing, estimate.rows.sample.rows)
    overlap = best_overlap(held_out)
    skill = (held_out.guessing_loss - overlap.loss) * survey.weighing.n_observations / max(held_out.weights.sum(), 1)
    n_choices = _n_choices(estimate.rows.schema, len(estimate.filled.dag.arcs) if searched else 0)
    is_grouped = survey.sample.parts[0].groups is not None
    if is_grouped or skill < SKILL_PER_CHOICE * n_choices:
        parts = [_refitted(refit, *fold, survey) for fold in inner_folds(survey, n_choices)]
        overlap = best_overlap(HeldOut.concatenate(parts)) if parts else overlap
    return Calibration(overlap.value, weights) if overlap.value else Calibration()


def _refitted(refit: Callable[[Chunk], Estimate], training: Chunk, held_out: Chunk, survey: Survey) -> HeldOut:
    with quietly():
        inner = refit(training)
    return HeldOut.of_new_rows(inner.filled, inner.smoothing, encoded(held_out, inner.rows.schema, survey.weighing))


def _n_choices(schema: Schema, n_arcs: int) -> int:
    """Each column has its smoothing chosen, or is selected among. Cuts and arcs count where they are more."""
    n_cuts = sum(len(each.cuts) for each in schema.attributes if isinstance(each, Bins) and not each.fixed)
    return max(len(schema.attributes) + len(schema.unselected), n_cuts + n_arcs)


def best_overlap(held_out: HeldOut) -> Overlap:
    """Raise the overlap for as long as the loss falls.

    A network that clearly beats guessing is left alone unless the saving is more than luck.
    """
    none = best = Overlap(0.0, held_out.loss(0.0))
    if not held_out.weights.any():
        return none
    typical_findings = np.average(held_out.n_findings, weights=held_out.weights)
    if typical_findings < FEWEST_FINDINGS:
        return none
    overlaps = (DIVISORS - 1) / (typical_findings - 1)
    for overlap in overlaps[overlaps <= MOST_OVERLAP].tolist():
        loss = held_out.loss(overlap)
        if loss >= best.loss:
            break
        best = Overlap(overlap, loss)
    beats_guessing = held_out.guessing_loss - none.loss > LEAST_SAVING
    return none if beats_guessing and none.loss - best.loss <= LEAST_SAVING else best
