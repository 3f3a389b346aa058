"""The steps of tuning, which docs/tuning.md explains."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from banlearn.counting.row_counts import RowCounts
from banlearn.forest import Forest
from banlearn.learning.smoothing import estimate_network
from banlearn.learning.tuning.arcs import ChosenArcs, choose_arcs, pair_terms
from banlearn.learning.tuning.bases import CURVE, LINE, SURFACE, axes_of
from banlearn.learning.tuning.blending import blend_shares, blended
from banlearn.learning.tuning.coarsening import cell_sizes, fewest_bins
from banlearn.learning.tuning.features import main_terms
from banlearn.learning.tuning.measures import arc_worth, relevance
from banlearn.learning.tuning.monotonic import Directions, monotonic, warn_of_reversals
from banlearn.learning.tuning.normalising import with_class_prior
from banlearn.learning.tuning.preparing import affordable
from banlearn.learning.tuning.ridge import fit_ridge
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Fit
from banlearn.learning.tuning.subtypes.choice import SubtypeChoice
from banlearn.model.network import Network
from banlearn.model.subtypes import Subtypes, class_scores
from banlearn.progress import report
from banlearn.search.constraints import Constraints

# Merging bins may cost this share of the loss, and this many nats over the table.
MERGE_SHARE = 0.003
MERGE_NATS = 0.5
MERGE_ROWS = 4_000  # enough to judge that by, where subtypes make scoring slow


@dataclass(frozen=True)
class Scored:
    """A scorecard, and how it was arrived at."""

    blend: Fit
    arcs: ChosenArcs
    information: np.ndarray
    shares: dict[str, float]
    ridge: float
    n_rows: int


@dataclass(frozen=True)
class Tuned:
    """The network, all the rows on its levels, and what was found on the way."""

    network: Network
    subtypes: Subtypes | None
    whole: Sample
    scored: Scored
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
    scored = _fit_scorecard(sample, constraints)
    loss = sample.validation_loss(scored.blend.held_out)
    sizes = cell_sizes(whole.rows, scored.arcs.forest)
    card = monotonic(scored.blend.card, directions, whole.schema, sizes)
    warn_of_reversals(scored.blend.card, card, directions, whole.schema, sizes)
    rehearsal = monotonic(scored.blend.rehearsal, directions, whole.schema, sizes)
    blend = replace(scored.blend, card=card, rehearsal=rehearsal)
    worth = arc_worth(card, sample.rows, sizes)

    report("Looking for subtypes", 0.5)
    choice = SubtypeChoice.of(n_subtypes, sample, card, directions, rng)
    sample = choice.affordable(sample)
    found = choice.for_patterns(sample, blend, loss)
    answers = softmax(class_scores(found.components.scores(sample.rows), sample.rows.n_classes), axis=0)

    if merge_bins:
        report("Merging bins", 0.7)
        tolerance = MERGE_SHARE * found.loss + MERGE_NATS / sample.weights.sum()
        judged = sample if found.subtypes is None else sample.at_most(MERGE_ROWS, rng)
        level_maps = fewest_bins(found.components, whole.schema.attributes, judged.rows, sizes, tolerance)
        found = found.merged(level_maps, sizes)
        whole = whole.merged(level_maps)
        sample = sample.merged(level_maps)

    report("Fitting to rows with cells hidden", 0.75)
    counted = estimate_network(whole.schema, RowCounts(whole.rows), card.forest)
    best = choice.mended(sample, answers, found, counted)
    subtypes = None if best.subtypes is None else with_class_prior(best.subtypes, best.plain, counted.prior)
    return Tuned(best.plain, subtypes, whole, scored, worth, found.loss)


def _fit_scorecard(sample: Sample, constraints: Constraints) -> Scored:
    report("Fitting each attribute's curve", 0.1)
    axes = axes_of(sample)
    no_arcs = Forest.without_arcs(len(axes))
    curves = main_terms(axes, CURVE)
    additive = fit_ridge(curves, sample, no_arcs)
    has_order = any(axis.places is not None for axis in axes)
    lines = fit_ridge(main_terms(axes, LINE), sample, no_arcs) if has_order else additive

    report("Choosing arcs", 0.2)
    information = relevance(sample)
    surfaces = [axis.basis(SURFACE) for axis in axes]
    arcs = choose_arcs(sample, surfaces, additive.honest_scores(sample), information, constraints)

    report("Fitting the arcs' tables", 0.25)
    pairs = pair_terms(arcs, surfaces, sample.rows.n_levels)
    full = fit_ridge(curves + pairs, sample, arcs.forest) if arcs.forest.arcs else additive

    report("Blending the fits", 0.45)
    fits: dict[str, Fit] = {"counts": arcs.counted, "lines": lines, "curves": full}
    shares = blend_shares(fits, sample)
    return Scored(blended(fits, shares, sample.log_prior), arcs, information, shares, full.ridge, len(sample.rows))
