"""The steps of tuning, which docs/tuning.md explains."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.inference.network import Network
from banlearn.learning.tuning.arcs import ChosenArcs, choose_arcs, pair_terms, relevance
from banlearn.learning.tuning.bases import CURVE, LINE, SURFACE, axes_of
from banlearn.learning.tuning.blending import blend_shares, blended
from banlearn.learning.tuning.counted import fit_counts
from banlearn.learning.tuning.features import main_terms
from banlearn.learning.tuning.merging import fewest_bins
from banlearn.learning.tuning.monotonic import Directions, monotonic, warn_of_reversals
from banlearn.learning.tuning.normalising import counted_network
from banlearn.learning.tuning.preparing import affordable
from banlearn.learning.tuning.pruning import arc_worth, pruned
from banlearn.learning.tuning.ridge import fit_ridge
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Fit, sizes_in
from banlearn.learning.tuning.subtypes.distillation import Student
from banlearn.learning.tuning.subtypes.fine_tuning import fine_tuned
from banlearn.progress import report
from banlearn.search.constraints import Constraints

USUAL_SHARES = {"counts": 0.2, "lines": 0.2, "curves": 0.6}

# Merging bins and pruning may each cost this share of the loss, and merging this many nats over the table as well.
TOLERANCE = 0.002
MERGING_NATS = 0.5
JUDGED_ROWS = 4_000  # So many rows are enough to measure those costs.


@dataclass(frozen=True)
class Scored:
    """A scorecard, and how it was arrived at."""

    blend: Fit
    arcs: ChosenArcs
    information: np.ndarray
    shares: dict[str, float]
    powers: np.ndarray
    ridge: float
    n_rows: int


@dataclass(frozen=True)
class Tuned:
    """The network, all the rows on its levels, and what was found on the way."""

    network: Network
    whole: Sample
    scored: Scored
    teacher_shares: dict[str, float]
    arc_worth: np.ndarray
    held_out_loss: float


def tune(
    whole: Sample,
    constraints: Constraints,
    directions: Directions,
    n_subtypes: int | None,
    merge_bins: bool,
    rng: np.random.Generator,
) -> Tuned:
    """`n_subtypes` is None to choose them."""
    sample = affordable(whole, rng)
    scored = _fit_scorecard(whole, sample, constraints)
    loss = sample.validation_loss(scored.blend.held_out_scores)
    plain = scored.blend.changed(lambda card: monotonic(card, directions, whole))
    warn_of_reversals(scored.blend.card, plain.card, directions, whole)

    student = Student.of(plain.card, sample, directions, n_subtypes, rng).taught(plain, rng)
    if student.teacher is not None:
        loss *= 1 - student.teacher.gain

    report("Merging bins", 0.8)
    judged = student.sample.at_most(JUDGED_ROWS, rng)
    if merge_bins:
        sizes = sizes_in(whole.rows)
        tolerance = TOLERANCE * loss + MERGING_NATS / sample.weights.sum()
        level_maps = fewest_bins(student.card, whole.schema.attributes, judged.rows, sizes, tolerance)
        student, whole, judged = student.merged(level_maps, sizes), whole.merged(level_maps), judged.merged(level_maps)
    sizes = sizes_in(whole.rows)
    if student.teacher is None:  # A model with patterns has no scorecard to keep short.
        student = replace(student, card=pruned(student.card, judged.rows, sizes, TOLERANCE * loss))

    report("Fitting to rows with cells hidden", 0.85)
    network = fine_tuned(student, counted_network(whole.schema, whole.rows, plain.card.dag), rng)
    worth = arc_worth(network.for_complete_rows, judged.rows, sizes)
    return Tuned(network, whole, scored, student.teacher.shares if student.teacher else {}, worth, loss)


def _fit_scorecard(whole: Sample, sample: Sample, constraints: Constraints) -> Scored:
    report("Fitting each attribute's curve", 0.1)
    axes = axes_of(sample)
    curves = main_terms(axes, CURVE)
    additive = fit_ridge(curves, sample)

    report("Choosing arcs", 0.15)
    information = relevance(sample)
    surfaces = [axis.basis(SURFACE) for axis in axes]
    arcs = choose_arcs(sample, surfaces, additive.honest_scores(sample), information, constraints)

    report("Fitting the arcs' tables", 0.2)
    counts = fit_counts(whole, sample, arcs.dag)
    pairs = pair_terms(arcs.interacting, surfaces)
    has_order = any(axis.places is not None for axis in axes)
    has_gaps = any(codes.min() < 0 for codes in sample.rows.codes)
    lines = fit_ridge(main_terms(axes, LINE), sample, arcs.dag.arcs) if has_order or has_gaps else additive
    full = fit_ridge(curves + pairs, sample, arcs.dag.arcs) if pairs or has_gaps else additive

    fits: dict[str, Fit] = {"counts": counts, "lines": lines, "curves": full}
    scores = {name: fit.held_out_scores for name, fit in fits.items()}
    shares = blend_shares(scores, USUAL_SHARES, sample.rows.take(sample.validation), sample.log_prior)
    blend = blended(fits, shares, sample.log_prior)
    return Scored(blend, arcs, information, shares, counts.powers, full.ridge, len(sample.rows))
