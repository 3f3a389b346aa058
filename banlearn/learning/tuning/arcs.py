"""Choose the forest: pairs that interact first, and then pairs that depend on each other."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from banlearn.counting.row_counts import RowCounts
from banlearn.data.cuts import quantile_positions
from banlearn.data.merging import cut_levels
from banlearn.data.rows import Rows
from banlearn.graph import Arc, Dag
from banlearn.learning.tuning.features import Term
from banlearn.learning.tuning.interactions import interaction_evidence
from banlearn.learning.tuning.sample import Sample
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.scores.information import class_information
from banlearn.search.best import best_dag
from banlearn.search.constraints import Constraints

FEWEST_BINS, MOST_BINS = 3, 12  # Dependence is measured on bins that the rows can fill.
MOST_PAIR_FEATURES = 2_048  # This bounds the memory.


@dataclass(frozen=True)
class ChosenArcs:
    dag: Dag
    interacting: list[Arc]  # These were chosen for what the pair says about the class. The strongest comes first.
    pair_gains: np.ndarray  # This is MDL's gain for each pair of the attributes that were tried.


def choose_arcs(
    sample: Sample, surfaces: list[np.ndarray], scores: np.ndarray, information: np.ndarray, constraints: Constraints
) -> ChosenArcs:
    """The forest that best extends the `scores` of a model without arcs."""
    tried = _most_relevant(information, constraints)
    interaction = interaction_evidence(
        [surfaces[i] for i in tried], sample.rows.select(tried), scores, information[tried]
    )
    dependence = gain_matrix(RowCounts(_coarse_rows(sample).select(tried)), Score())
    # Every pair that interacts ranks above 1, and every pair that is merely dependent ranks below it.
    ranks = np.where(interaction > 0, 1 + interaction, dependence / (1 + dependence.max(initial=0)))
    forest = best_dag(constraints.among(tried).payoffs(ranks), information[tried])
    evidence = {(tried[parent], tried[child]): interaction[parent, child] for parent, child in forest.arcs}
    interacting = sorted((arc for arc in evidence if evidence[arc] > 0), key=lambda arc: -evidence[arc])
    return ChosenArcs(Dag.of_arcs(evidence, sample.schema.names), interacting, dependence)


def relevance(sample: Sample) -> np.ndarray:
    """Each attribute's information about the class, on a few bins."""
    rows, total = _coarse_rows(sample), sample.weights.sum()
    return np.array([class_information(rows.counts_by_class(i)[:, None], total) for i in range(len(rows.codes))])


def _most_relevant(information: np.ndarray, constraints: Constraints) -> list[int]:
    """The attributes that may have arcs. All pairs of a very wide table would take too much memory."""
    best = np.argsort(-information, kind="stable")[:MAX_POSTERIOR_ATTRIBUTES].tolist()
    return sorted({*best, *(end for arc in constraints.required for end in arc)})


def _coarse_rows(sample: Sample) -> Rows:
    """The rows, with each ordered attribute in a few quantile bins."""
    rows_per_class = sample.weights.sum() / sample.rows.n_classes
    rule = partial(quantile_positions, bins=int(np.clip(round(rows_per_class ** (1 / 3)), FEWEST_BINS, MOST_BINS)))
    attributes = sample.schema.attributes
    return sample.rows.recoded(
        [cut_levels(each, sample.rows.counts_by_class(i), rule) for i, each in enumerate(attributes)]
    )


def pair_terms(arcs: list[Arc], surfaces: list[np.ndarray]) -> list[Term]:
    """Products of features for the first of those arcs, for as many as there is room."""
    terms = [Term(arc, [surfaces[i] for i in arc]) for arc in arcs]
    ends = np.cumsum([term.width for term in terms])
    return [term for term, end in zip(terms, ends, strict=True) if end <= MOST_PAIR_FEATURES]
