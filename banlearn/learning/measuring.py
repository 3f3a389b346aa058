"""Score a forest on the training counts."""

from functools import partial

import numpy as np

from banlearn.counting.counts import Counts
from banlearn.counting.families import batched, families, naive_families
from banlearn.data.schema import Schema
from banlearn.forest import Forest
from banlearn.model.forests import dag_of
from banlearn.model.structure import Structure
from banlearn.scores.criteria import Score
from banlearn.scores.information import TINY, class_information, conditional_information, information, log_likelihood


def measure(schema: Schema, forest: Forest, counts: Counts, score: Score) -> Structure:
    """Every total is naive Bayes's plus the arcs' part, which is also what defines it on rows with gaps."""
    n_rows = float(counts.classes.sum())
    chosen = families(counts, forest)
    naive = naive_families(counts)
    naive_nodes = [counts.classes[None, None, :], *naive]
    gains = np.array(batched(partial(score.gain, n_rows=n_rows), chosen))
    gains[forest.roots] = 0
    naive_cost = sum(batched(partial(score.cost, n_rows=n_rows), naive_nodes))
    naive_log_likelihood = float(sum(batched(log_likelihood, naive_nodes)))
    return Structure(
        schema,
        dag_of(forest),
        n_rows,
        score.criterion,
        cost=float(naive_cost - gains.sum()),
        log_likelihood=naive_log_likelihood + float(sum(batched(conditional_information, chosen))),
        naive_log_likelihood=naive_log_likelihood,
        gains=gains,
        arc_information=np.array(batched(lambda n: _per_row(conditional_information(n), n), chosen)),
        class_information=np.array(batched(partial(class_information, n_rows=n_rows), naive)),
        mutual_information=mutual_information(counts),
    )


def mutual_information(counts: Counts) -> np.ndarray:
    """I(attribute; class) for each attribute, on the rows where it is present."""
    return np.array(batched(lambda n: _per_row(information(n), n), naive_families(counts)))


def _per_row(total: np.ndarray, n: np.ndarray) -> np.ndarray:
    return np.maximum(total, 0) / np.maximum(n.sum((0, 1, 2)), TINY)
