"""From counts to the textbook model: gains, search, tables."""

from dataclasses import dataclass

import numpy as np

from banlearn.data.counts import Counts
from banlearn.data.schema import Schema
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.model.families import families, naive_families
from banlearn.model.fitted import Model
from banlearn.model.smoothing import check_smoothing, estimate_network
from banlearn.model.structure import Structure, mutual_information
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.search.best import best_parents, check_search
from banlearn.search.constraints import Constraints


@dataclass(frozen=True)
class Learner:
    score: Score
    constraints: Constraints
    search: str = "exact"
    smoothing: str | float = "hierarchical"
    seed: int = 0

    def check(self, schema: Schema) -> None:
        check_search(self.search, len(schema.attributes))
        check_smoothing(self.smoothing)

    def learn(self, schema: Schema, counts: Counts, threads: int = 1) -> Model:
        naive = naive_families(counts)
        gains = gain_matrix(counts, self.score, threads)
        weights = self.constraints.weights(gains)
        if self.score.unpenalised:  # TAN is a spanning tree, so it also takes the arcs that gain exactly nothing
            varies = np.array(counts.n_levels) > 1
            np.add(weights[:-1], 1e-6, out=weights[:-1], where=varies & varies[:, None])
        kept_gains = gains if len(gains) <= MAX_POSTERIOR_ATTRIBUTES else None
        del gains  # the search needs the memory
        parents = best_parents(weights, mutual_information(naive), self.search, self.seed)
        chosen = families(counts, parents)
        return Model(
            Structure.measure(schema, parents, counts.classes, chosen, naive, self.score),
            estimate_network(schema, counts, parents, self.smoothing),
            self.constraints,
            kept_gains,
        )
