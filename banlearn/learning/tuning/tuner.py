"""The steps of tuning, which docs/tuning.md explains."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.graph import Dag
from banlearn.inference.network import Network
from banlearn.learning.tuning.arcs import ChosenArcs, choose_arcs, pair_terms, relevance
from banlearn.learning.tuning.bases import CURVE, LINE, SURFACE, axes_of
from banlearn.learning.tuning.blending import blend_shares, blended
from banlearn.learning.tuning.counted import fit_counts
from banlearn.learning.tuning.features import main_terms
from banlearn.learning.tuning.merging import averaged, fewest_bins
from banlearn.learning.tuning.monotonic import Directions, monotonic, warn_of_reversals
from banlearn.learning.tuning.normalising import as_network, counted_network, matched
from banlearn.learning.tuning.preparing import affordable
from banlearn.learning.tuning.pruning import arc_worth, pruned
from banlearn.learning.tuning.ridge import fit_ridge
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Fit, exact_scores, sizes_in
from banlearn.learning.tuning.subtypes.distillation import FOR_PATTERNS, FOR_RULES, distilled
from banlearn.learning.tuning.subtypes.sharing import for_few_findings
from banlearn.learning.tuning.subtypes.sizes import Subtypes
from banlearn.learning.tuning.subtypes.teacher import find_teacher
from banlearn.progress import report
from banlearn.search.constraints import Constraints

USUAL_SHARES = {"counts": 0.2, "lines": 0.2, "curves": 0.6}

# Merging bins and pruning may each cost this share of the loss, and merging this many nats over the table as well.
TOLERANCE = 0.002
MERGING_NATS = 0.5
STUDENT_TOLERANCE = 0.0005  # A model that a teacher has taught has no scorecard to keep short.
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
    card = monotonic(scored.blend.card, directions, whole)
    warn_of_reversals(scored.blend.card, card, directions, whole)

    subtypes = Subtypes.of(card, sample, directions.keys(), n_subtypes)
    teacher = find_teacher(sample, replace(scored.blend, card=card), subtypes.limit, rng)
    if teacher:
        report("Teaching the subtypes", 0.5)
        student = distilled(teacher, FOR_PATTERNS, card, sample, subtypes, rng)
        # Too few subtypes, or monotonic columns, can keep a student from following. It then shows on rows it has seen.
        if (seen := _seen_loss(student, sample)) < loss:
            card, loss = student, max(seen, loss * (1 - teacher.gain))
        else:
            teacher = None

    report("Merging bins", 0.8)
    judged = sample.at_most(JUDGED_ROWS, rng)
    tolerance = loss * (STUDENT_TOLERANCE if teacher else TOLERANCE)
    if merge_bins:
        sizes = sizes_in(whole.rows)
        allowed = tolerance + MERGING_NATS / sample.weights.sum()
        level_maps = fewest_bins(card, whole.schema.attributes, judged.rows, sizes, allowed)
        card = averaged(card, level_maps, sizes)
        whole, sample, judged = (each.merged(level_maps) for each in (whole, sample, judged))
    sizes = sizes_in(whole.rows)

    report("Fitting to rows with cells hidden", 0.85)
    if not teacher:
        counted = counted_network(whole.schema, whole.rows, card.dag)
        plain = as_network(pruned(card, judged.rows, sizes, tolerance), counted)
        found = for_few_findings(plain, sample, subtypes, rng)
        if isinstance(found, Network):
            network = matched(found, found, counted) if found.tilts else found  # Tilts move P(c), so it is set again.
            return Tuned(network, whole, scored, {}, arc_worth(plain, judged.rows, sizes), loss)
        teacher, card = found, distilled(found, FOR_RULES, card, sample, subtypes, rng)
        loss = max(_seen_loss(card, sample), loss)
    required = Dag.of_arcs(constraints.required, whole.schema.names)
    network = as_network(card, counted_network(whole.schema, whole.rows, required))
    return Tuned(network, whole, scored, teacher.shares, np.zeros(len(required)), loss)


def _seen_loss(student: Network, sample: Sample) -> float:
    return sample.validation_loss(exact_scores(student, sample.rows.take(sample.validation)))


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
