"""The steps of tuning, in order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import log

import numpy as np

from banlearn.data.counts import RowCounts
from banlearn.data.cuts import SortedColumn, mdl_positions, quantile_positions, rows_by_class
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.variables import Bins
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.model.families import families, naive_families
from banlearn.model.fitted import Model, Tuning
from banlearn.model.inference import joint_log_likelihood
from banlearn.model.network import Network
from banlearn.model.structure import Structure, class_information
from banlearn.progress import report
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.search.best import best_parents
from banlearn.search.constraints import Constraints
from banlearn.search.forests import NONE
from banlearn.tuning.bases import CURVE, LINE, SURFACE, Axis, Shape
from banlearn.tuning.coarsening import averaged, fewest_bins, grouping, regrouped, spread
from banlearn.tuning.folding import fold
from banlearn.tuning.interactions import interaction_evidence
from banlearn.tuning.offsets import RidgeFit, Term, fit_offsets
from banlearn.tuning.sample import Sample
from banlearn.tuning.scorecard import Member, Scorecard, mixed
from banlearn.tuning.weighting import WeightedCounts, blend_shares, weigh_counts

FINE_BINS = 32
PENALTIES = (1.0, 0.15)
ARC_PRICE = 1.0  # held-out nats that each further arc has to earn
DEPENDENCE_SCALE = 0.6  # an arc without evidence of interaction gets smaller entries
USUAL_BLEND = {"counts": 0.2, "lines": 0.2, "curves": 0.6}
BIN_SHARE, BIN_NATS = 0.003, 0.5  # merging bins may cost this share of the loss, and this many nats over the table
MOST_ROWS, MOST_NUMBERS, MOST_PAIR_FEATURES = 100_000, 2**27, 2_048  # these bound the memory


def fine_positions(column: SortedColumn) -> list[int]:
    """Quantile cuts for smooth trends, and MDL cuts for sharp thresholds. Tuning merges those that it doesn't need."""
    return mdl_positions(column) + quantile_positions(column, FINE_BINS)


@dataclass(frozen=True)
class Forest:
    parents: np.ndarray
    gains: np.ndarray
    interacts: np.ndarray  # whether each attribute's arc was chosen for what the pair says about the class
    penalty: float


class Tuner:
    def __init__(self, schema: Schema, rows: Rows, constraints: Constraints, seed: int, threads: int) -> None:
        self.schema, self.constraints, self.threads = schema, constraints, threads
        self.rows = rows.rescaled()
        self.counts = RowCounts(self.rows, threads)
        self.naive = naive_families(self.counts)
        self.information = class_information(self.naive)
        self.axes = [Axis.of(each, n.sum((0, 1))) for each, n in zip(schema.attributes, self.naive, strict=True)]
        features = sum(min(r, CURVE.components) for r in rows.levels)
        per_row = max(features + min(4 * features, MOST_PAIR_FEATURES), (len(rows.levels) + 24) * rows.n_classes)
        self.sample = Sample.draw(rows, int(np.clip(MOST_NUMBERS // per_row, 500, MOST_ROWS)), seed)
        self.sampled = self.sample.of(rows)

    def tune(self, merge_bins: bool) -> Model:
        no_arcs, curves = np.full(len(self.axes), NONE), self._main_terms(CURVE)
        report("Fitting each attribute's curve", 0)
        additive = fit_offsets(curves, self.sampled, self.sample, no_arcs)
        ordered = any(axis.places is not None for axis in self.axes)
        lines = fit_offsets(self._main_terms(LINE), self.sampled, self.sample, no_arcs) if ordered else additive
        report("Testing pairs", 0.25)
        evidence = self._evidence(additive)
        report("Choosing arcs and attribute weights", 0.3)
        forest, counted = self._forest(evidence)
        report("Fitting the arcs' tables", 0.4)
        pairs = self._pair_terms(forest)
        full = fit_offsets(curves + pairs, self.sampled, self.sample, forest.parents) if pairs else additive
        members: list[Member] = [counted, lines, full]
        shares = blend_shares(members, np.array([*USUAL_BLEND.values()]), self.sample)
        blended = mixed(members, shares, self.sample.log_prior)
        loss = self.sample.validation_loss(blended.held_out)
        report("Merging bins", 0.85)
        schema, rows, card = self.schema, self.rows, blended.card
        if merge_bins:
            schema, rows, card = self._merged(card, BIN_SHARE * loss + BIN_NATS / self.sample.weights.sum())
        report("Folding into probability tables", 0.95)
        tuning = Tuning(
            rows=len(self.sampled),
            held_out_log_loss=loss,
            penalty=forest.penalty,
            shrinkage=float(full.ridge),
            blend=dict(zip(USUAL_BLEND, shares.tolist(), strict=True)),
            attribute_weights=dict(zip(schema.names, counted.weights.tolist(), strict=True)),
            bins={each.name: len(each.cuts) + 1 for each in schema.attributes if isinstance(each, Bins)},
            interactions=[schema.names[i] for i in np.flatnonzero(forest.interacts)],
        )
        return self._model(schema, rows, card, forest, tuning)

    def _main_terms(self, shape: Shape) -> list[Term]:
        return [Term(i, None if axis.many_levels else axis.basis(shape)) for i, axis in enumerate(self.axes)]

    @cached_property
    def _surfaces(self) -> list[np.ndarray]:
        return [axis.basis(SURFACE) for axis in self.axes]

    def _evidence(self, additive: RidgeFit) -> np.ndarray:
        """Each pair's evidence of interaction, less the price of having picked it from so many pairs."""
        scores = additive.fitted.copy()
        scores[:, self.sample.validation[1]] = additive.held_out
        size = len(self.axes)
        evidence = interaction_evidence(self._surfaces, self.sampled, scores, self.information)
        return evidence - 0.7 * log(size * (size - 1) / 2 + 1)

    def _groupings(self, positions: Callable[[SortedColumn], list[int]], only_bins: bool) -> list[np.ndarray]:
        """Coarser levels for the ordered attributes, cut from their counts."""
        groupings = []
        for attribute, axis, n in zip(self.schema.attributes, self.axes, self.naive, strict=True):
            if axis.places is None or (only_bins and not isinstance(attribute, Bins)):
                groupings.append(np.arange(attribute.size))
                continue
            labels, levels = np.nonzero(n[:, 0, : len(axis.places)])
            column = SortedColumn(levels.astype(float), rows_by_class(labels), n[labels, 0, levels])
            groupings.append(grouping(attribute.size, len(axis.places), column.distinct[positions(column)]))
        return groupings

    @cached_property
    def _dependence(self) -> tuple[np.ndarray, np.ndarray]:
        """N·I(Xi; Xj | C) for every pair, on bins that the rows can fill, and what MDL charges for the arc."""
        total, n_classes = self.counts.classes.sum(), self.rows.n_classes
        bins = max(3, round((total / n_classes) ** (1 / 3)))
        rows = regrouped(self.rows, self._groupings(lambda column: quantile_positions(column, min(bins, 12)), False))
        free = np.array(rows.levels) - 1
        information = gain_matrix(RowCounts(rows, self.threads), Score("loglik"), self.threads)
        return information, log(total) / 2 * n_classes * np.outer(free, free)

    def _forest(self, evidence: np.ndarray) -> tuple[Forest, WeightedCounts]:
        """Interactions come first. Arcs between dependent attributes fill in, at the penalty that predicts best."""
        information, charge = self._dependence
        groupings = self._groupings(mdl_positions, only_bins=True)
        rows = regrouped(self.rows, groupings)
        counts, sampled = RowCounts(rows, self.threads), self.sample.of(rows)
        tried: list[tuple[Forest, WeightedCounts]] = []
        for penalty in PENALTIES:
            dependence = information - penalty * charge
            ranks = np.where(evidence > 0, 1 + evidence, dependence / (1 + dependence.max(initial=0)))
            parents = best_parents(self.constraints.weights(ranks), self.information)
            if tried and (parents == tried[-1][0].parents).all():
                continue
            arcs = parents, np.arange(len(parents))
            interacts = (parents != NONE) & (evidence[arcs] > 0)
            gains = np.where(parents == NONE, 0, np.where(interacts, evidence[arcs], dependence[arcs]))
            counted = weigh_counts(families(counts, parents), naive_families(counts), parents, sampled, self.sample)
            tried.append((Forest(parents, gains, interacts, penalty), counted))
        weight = self.sample.held.sum()
        forest, counted = min(
            tried,
            key=lambda each: (
                weight * self.sample.validation_loss(each[1].held_out) + ARC_PRICE * (each[0].parents != NONE).sum()
            ),
        )
        return forest, replace(counted, card=spread(counted.card, groupings))

    def _pair_terms(self, forest: Forest) -> list[Term]:
        terms, width = [], 0
        for i in np.lexsort((-forest.gains, ~forest.interacts)).tolist():
            if (parent := int(forest.parents[i])) != NONE:
                scale = np.float32(1 if forest.interacts[i] else DEPENDENCE_SCALE)
                term = Term(i, scale * self._surfaces[i], parent, self._surfaces[parent])
                if (width := width + term.width(self.rows.levels)) > MOST_PAIR_FEATURES:
                    break
                terms.append(term)
        return terms

    def _merged(self, card: Scorecard, tolerance: float) -> tuple[Schema, Rows, Scorecard]:
        attributes = self.schema.attributes
        n_bins = {i: len(each.cuts) + 1 for i, each in enumerate(attributes) if isinstance(each, Bins)}
        if not n_bins:
            return self.schema, self.rows, card
        cell_sizes = [n.sum(0) + 1 / n[0].size for n in families(self.counts, card.parents)]
        groupings = fewest_bins(card, cell_sizes, n_bins, self.sampled, tolerance)
        merged = tuple(
            replace(each, cuts=tuple(cut for cut, kept in zip(each.cuts, np.diff(groups), strict=False) if kept))
            if isinstance(each, Bins)
            else each
            for each, groups in zip(attributes, groupings, strict=True)
        )
        schema = replace(self.schema, attributes=merged)
        return schema, regrouped(self.rows, groupings), averaged(card, groupings, cell_sizes)

    def _model(self, schema: Schema, rows: Rows, card: Scorecard, forest: Forest, tuning: Tuning) -> Model:
        counts = self.counts if rows is self.rows else RowCounts(rows, self.threads)
        chosen, naive = families(counts, card.parents), naive_families(counts)
        untuned = Network.estimate(card.parents, counts.classes, chosen, naive, "hierarchical")
        structure = Structure.measure(schema, card.parents, counts.classes, chosen, naive, Score())
        gains = np.subtract(*self._dependence) if len(chosen) <= MAX_POSTERIOR_ATTRIBUTES else None
        structure = replace(structure, criterion="tuned", gains=forest.gains)
        network, sampled = fold(card, untuned), self.sample.of(rows)
        # The fits took a gap for an average value, but the network sums it out. Allow for what that changes.
        summed = joint_log_likelihood(network, sampled.codes, len(sampled)).T
        change = self.sample.loss(summed) - self.sample.loss(card.scores(sampled))
        tuning = replace(tuning, held_out_log_loss=max(0.0, tuning.held_out_log_loss + change))
        return Model(structure, network, self.constraints, gains, tuning=tuning)
