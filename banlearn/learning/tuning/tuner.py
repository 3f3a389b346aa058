"""The steps of tuning, in the order of docs/tuning.md."""

from dataclasses import dataclass

import numpy as np

from banlearn.counting.row_counts import RowCounts
from banlearn.forest import Forest
from banlearn.learning.smoothing import estimate_network
from banlearn.learning.tuning.arcs import ChosenArcs, choose_arcs, pair_terms
from banlearn.learning.tuning.bases import CURVE, LINE, SURFACE, axes_of
from banlearn.learning.tuning.blending import blend_shares, blended
from banlearn.learning.tuning.coarsening import averaged, cell_sizes, fewest_bins
from banlearn.learning.tuning.features import main_terms
from banlearn.learning.tuning.measures import arc_worth, relevance
from banlearn.learning.tuning.normalising import as_network
from banlearn.learning.tuning.preparing import affordable
from banlearn.learning.tuning.ridge import fit_ridge
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Fit
from banlearn.model.network import Network
from banlearn.progress import report
from banlearn.search.constraints import Constraints

# Merging bins may cost this share of the loss, and this many nats over the table.
MERGE_SHARE = 0.003
MERGE_NATS = 0.5


@dataclass(frozen=True)
class Tuned:
    """The network, all the rows on its levels, and what was found on the way."""

    network: Network
    whole: Sample
    n_sampled: int
    arcs: ChosenArcs
    arc_worth: np.ndarray
    information: np.ndarray
    shares: dict[str, float]
    ridge: float
    held_out_loss: float


def tune(whole: Sample, constraints: Constraints, merge_bins: bool, rng: np.random.Generator) -> Tuned:
    sample = affordable(whole, rng)

    report("Fitting each attribute's curve", 0.1)
    axes = axes_of(sample)
    no_arcs = Forest.without_arcs(len(axes))
    curves = main_terms(axes, CURVE)
    additive = fit_ridge(curves, sample, no_arcs)
    has_order = any(axis.places is not None for axis in axes)
    lines = fit_ridge(main_terms(axes, LINE), sample, no_arcs) if has_order else additive

    report("Choosing arcs", 0.3)
    information = relevance(sample)
    surfaces = [axis.basis(SURFACE) for axis in axes]
    arcs = choose_arcs(sample, surfaces, additive.honest_scores(sample), information, constraints)

    report("Fitting the arcs' tables", 0.4)
    pairs = pair_terms(arcs, surfaces, sample.rows.n_levels)
    full = fit_ridge(curves + pairs, sample, arcs.forest) if arcs.forest.arcs else additive

    report("Blending the fits", 0.8)
    fits: dict[str, Fit] = {"counts": arcs.counted, "lines": lines, "curves": full}
    shares = blend_shares(fits, sample)
    blend = blended(fits, shares, sample.log_prior)
    loss = sample.validation_loss(blend.held_out)
    card = blend.card
    sizes = cell_sizes(whole.rows, arcs.forest)
    worth = arc_worth(card, sample.rows, sizes)

    if merge_bins:
        report("Merging bins", 0.85)
        tolerance = MERGE_SHARE * loss + MERGE_NATS / sample.weights.sum()
        level_maps = fewest_bins(card, whole.schema.attributes, sample.rows, sizes, tolerance)
        card = averaged(card, level_maps, sizes)
        whole = whole.merged(level_maps)

    report("Normalising the tables", 0.95)
    network = as_network(card, estimate_network(whole.schema, RowCounts(whole.rows), card.forest))
    return Tuned(network, whole, len(sample.rows), arcs, worth, information, shares, full.ridge, loss)
