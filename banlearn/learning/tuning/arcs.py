"""Choose the forest: pairs that interact first, and then pairs that depend on each other."""

from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from banlearn.counting.row_counts import RowCounts
from banlearn.data.cuts import quantile_positions
from banlearn.data.merging import cut_levels
from banlearn.data.rows import Rows
from banlearn.forest import Forest
from banlearn.learning.tuning.counted import CountedFit, CountedTables
from banlearn.learning.tuning.features import Term
from banlearn.learning.tuning.interactions import interaction_evidence
from banlearn.learning.tuning.sample import Sample
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.search.best import best_forest
from banlearn.search.constraints import Constraints

PENALTIES = (1.0, 0.15)  # multiples of MDL's penalty that are tried for the arcs of dependence
ARC_PRICE = 1.0  # held-out nats that each further arc has to earn
FEWEST_BINS, MOST_BINS = 3, 12  # for measuring dependence
DEPENDENCE_SCALE = 0.6  # an arc without evidence of interaction gets smaller entries
MOST_PAIR_FEATURES = 2_048  # bounds the memory


@dataclass(frozen=True)
class ChosenArcs:
    forest: Forest
    penalty: float
    ranks: np.ndarray  # of each attribute's arc, as `arc_ranks` gives them
    counted: CountedFit
    pair_gains: np.ndarray  # MDL's gain for each pair of the attributes that were tried

    @property
    def interacts(self) -> np.ndarray:
        """Whether each attribute's arc was chosen for what the pair says about the class."""
        return self.ranks > 1


def choose_arcs(
    sample: Sample, surfaces: list[np.ndarray], scores: np.ndarray, relevance: np.ndarray, constraints: Constraints
) -> ChosenArcs:
    """The forest that best extends the `scores` of a model without arcs."""
    size = len(surfaces)
    tried = _most_relevant(relevance, constraints)
    constraints = constraints.among(tried)
    interaction = interaction_evidence(
        [surfaces[i] for i in tried], sample.rows.select(tried), scores, relevance[tried]
    )
    information, charge = _dependence(coarse_rows(sample).select(tried))
    tables = CountedTables(sample)
    choices: list[ChosenArcs] = []
    for penalty in PENALTIES:
        pair_ranks = arc_ranks(interaction, information - penalty * charge)
        among_tried = best_forest(constraints.payoffs(pair_ranks), relevance[tried])
        forest = among_tried.placed(tried, size)
        if choices and forest == choices[-1].forest:
            continue
        ranks = np.zeros(size)
        for parent, child in among_tried.arcs:
            ranks[tried[child]] = pair_ranks[parent, child]
        choices.append(ChosenArcs(forest, penalty, ranks, tables.fit(forest), information - charge))

    def cost(choice: ChosenArcs) -> float:
        total_loss = sample.validation_loss(choice.counted.held_out) * sample.weights[sample.validation].sum()
        return total_loss + ARC_PRICE * len(choice.forest.arcs)

    return min(choices, key=cost)


def arc_ranks(interaction: np.ndarray, dependence: np.ndarray) -> np.ndarray:
    """Every pair that interacts ranks above 1, and every pair that is merely dependent below it."""
    below_one = dependence / (1 + dependence.max(initial=0))
    return np.where(interaction > 0, 1 + interaction, below_one)


def _most_relevant(relevance: np.ndarray, constraints: Constraints) -> list[int]:
    """The attributes that may have arcs. All pairs of a very wide table would take too much memory."""
    best = np.argsort(-relevance, kind="stable")[:MAX_POSTERIOR_ATTRIBUTES].tolist()
    return sorted({*best, *(end for arc in constraints.required for end in arc)})


def coarse_rows(sample: Sample) -> Rows:
    """With each ordered attribute in a few quantile bins, which the rows can fill."""
    rows_per_class = sample.weights.sum() / sample.rows.n_classes
    rule = partial(quantile_positions, bins=int(np.clip(round(rows_per_class ** (1 / 3)), FEWEST_BINS, MOST_BINS)))
    attributes = sample.schema.attributes
    return sample.rows.recoded(
        [cut_levels(each, sample.rows.counts_by_class(i), rule) for i, each in enumerate(attributes)]
    )


def _dependence(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """N·I(Xi; Xj | C) for every pair, and what MDL charges for the arc."""
    free = np.array(rows.n_levels) - 1
    charge = log(max(rows.row_weights.sum(), 1)) / 2 * rows.n_classes * np.outer(free, free)
    return gain_matrix(RowCounts(rows), Score("loglik")), charge


def pair_terms(arcs: ChosenArcs, surfaces: list[np.ndarray], n_levels: list[int]) -> list[Term]:
    """Products of features for the arcs, the best first, for as many as there is room."""
    terms = []
    width = 0
    for parent, child in sorted(arcs.forest.arcs, key=lambda arc: -arcs.ranks[arc[1]]):
        scale = np.float32(1 if arcs.interacts[child] else DEPENDENCE_SCALE)
        term = Term(child, scale * surfaces[child], surfaces[parent])
        width += term.width(n_levels)
        if width > MOST_PAIR_FEATURES:
            break
        terms.append(term)
    return terms
