"""The steps of tuning, in the order of docs/tuning.md."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.data.attributes import Bins
from banlearn.data.counts import RowCounts
from banlearn.data.cuts import CutRule
from banlearn.data.merging import merged
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.forest import Forest
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.model.families import families, naive_families
from banlearn.model.fitted import Model, Tuning
from banlearn.model.network import Network
from banlearn.model.smoothing import estimate_network
from banlearn.model.structure import Structure
from banlearn.progress import report
from banlearn.scores.criteria import Score
from banlearn.search.constraints import Constraints
from banlearn.tuning.arcs import choose_arcs, pair_terms
from banlearn.tuning.bases import CURVE, LINE, SURFACE, axes_of
from banlearn.tuning.blending import blend_shares, blended
from banlearn.tuning.boundary import array_of, forest_of
from banlearn.tuning.coarsening import averaged, cell_sizes, fewest_bins
from banlearn.tuning.copies import DistinctRows
from banlearn.tuning.features import main_terms
from banlearn.tuning.measures import arc_worth, relevance
from banlearn.tuning.normalising import as_network
from banlearn.tuning.ordering import Ordering
from banlearn.tuning.preparing import Observations, affordable, with_telling_gaps
from banlearn.tuning.ridge import fit_ridge
from banlearn.tuning.scorecard import Fit

# Merging bins may cost this share of the loss, and this many nats over the table.
MERGE_SHARE = 0.003
MERGE_NATS = 0.5


@dataclass(frozen=True)
class Settings:
    cut_rule: CutRule
    merge_bins: bool
    choose_gap_levels: bool
    max_levels: int
    seed: int


def tune(schema: Schema, rows: Rows, copies: np.ndarray, constraints: Constraints, settings: Settings) -> Model:
    """Each of the rows occurs copies[n] times."""
    rng = np.random.default_rng(settings.seed)
    total = rows.row_weights.sum()

    report("Looking for copies of rows", 0)
    distinct = DistinctRows.of(rows, copies)
    ordering = Ordering.by_content(schema, distinct.rows)
    distinct = DistinctRows.of(ordering.rows(distinct.rows), distinct.copies)
    observations = Observations.of(ordering.schema(schema), distinct, settings.cut_rule)
    whole = observations.dealt(settings.max_levels, rng)
    if settings.choose_gap_levels:
        whole = with_telling_gaps(whole, observations, settings.max_levels)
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
    placed = constraints.among(ordering.attributes.tolist())
    arcs = choose_arcs(sample, surfaces, additive.honest_scores(sample), information, placed)

    report("Fitting the arcs' tables", 0.4)
    pairs = pair_terms(arcs, surfaces, sample.rows.n_levels)
    full = fit_ridge(curves + pairs, sample, arcs.forest) if arcs.forest.arcs else additive
    fits: dict[str, Fit] = {"counts": arcs.counted, "lines": lines, "curves": full}
    shares = blend_shares(fits, sample)
    blend = blended(fits, shares, sample.log_prior)
    loss = sample.validation_loss(blend.held_out)

    report("Merging bins", 0.85)
    card, tuned_schema, tuned_rows = blend.card, whole.schema, whole.rows
    sizes = cell_sizes(whole.rows, arcs.forest)
    worth = arc_worth(card, sample.rows, sizes)
    if settings.merge_bins:
        tolerance = MERGE_SHARE * loss + MERGE_NATS / sample.weights.sum()
        maps = fewest_bins(card, whole.schema.attributes, sample.rows, sizes, tolerance)
        card = averaged(card, maps, sizes)
        tuned_schema = replace(tuned_schema, attributes=tuple(map(merged, tuned_schema.attributes, maps)))
        tuned_rows = tuned_rows.recoded(maps)

    report("Normalising the tables", 0.95)
    network = as_network(card, estimate_network(tuned_schema, RowCounts(tuned_rows), array_of(card.forest)))

    back = ordering.inverse(tuned_schema)
    schema, network, order = back.schema(tuned_schema), _reordered(network, back), back.attributes
    counts = RowCounts(back.rows(replace(tuned_rows, weights=whole.weights * total / whole.weights.sum())))
    chosen, naive = families(counts, network.parents), naive_families(counts)
    structure = Structure.measure(schema, network.parents, counts.classes, chosen, naive, Score())
    structure = replace(
        structure,
        n_rows=float(total),
        criterion="tuned",
        gains=total * worth[order],
        class_information=information[order],
    )
    tuning = Tuning(
        rows=len(sample.rows),
        held_out_log_loss=loss,
        penalty=arcs.penalty,
        shrinkage=full.ridge,
        blend=shares,
        attribute_weights=dict(zip(schema.names, arcs.counted.powers[order].tolist(), strict=True)),
        bins={each.name: each.n_ordered for each in schema.attributes if isinstance(each, Bins)},
        interactions=[schema.names[i] for i in np.flatnonzero(arcs.interacts[order])],
    )
    gains = arcs.pair_gains[np.ix_(order, order)] if len(order) <= MAX_POSTERIOR_ATTRIBUTES else None
    return Model(structure, network, constraints, gains, tuning=tuning)


def _reordered(network: Network, ordering: Ordering) -> Network:
    forest = forest_of(network.parents).placed(ordering.places, len(network.tables))
    tables = []
    for k, i in enumerate(ordering.attributes):
        table = network.tables[i][ordering.classes]
        if (parent := forest.parents[k]) is not None:
            table = table[:, ordering.level_order(parent, table.shape[1])]
        tables.append(np.ascontiguousarray(table[:, :, ordering.level_order(k, table.shape[2])]))
    return Network(array_of(forest), network.prior[ordering.classes], tables)
