"""What the summary says of a tuned model's columns and arcs."""

import numpy as np
from scipy.special import log_softmax

from banlearn.data.rows import Rows
from banlearn.learning.tuning.arcs import coarse_rows
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Scorecard, entries
from banlearn.model.splitting import split_table
from banlearn.scores.information import class_information


def relevance(sample: Sample) -> np.ndarray:
    """Each attribute's information about the class, on its fine levels or on a few bins, whichever shows more."""
    total = sample.weights.sum()
    views = sample.rows, coarse_rows(sample)
    return np.array(
        [
            max(class_information(rows.counts_by_class(i)[:, None], total) for rows in views)
            for i in range(len(sample.rows.codes))
        ]
    )


def arc_worth(card: Scorecard, rows: Rows, sizes: list[np.ndarray]) -> np.ndarray:
    """For each attribute's arc, the nats per row by which the predictions move if its table keeps only main effects."""
    scores = card.scores(rows)
    log_probabilities = log_softmax(scores, axis=0)
    probabilities = np.exp(log_probabilities)
    worth = np.zeros(len(card.forest))
    for parent, child in card.forest.arcs:
        interaction = split_table(card.tables[child], sizes[child]).interaction
        without = log_softmax(scores - entries(interaction, rows, parent, child), axis=0)
        worth[child] = np.average((probabilities * (log_probabilities - without)).sum(0), weights=rows.weights)
    return np.maximum(worth, 0)
