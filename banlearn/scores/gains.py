"""The gain of every possible arc."""

import numpy as np

from banlearn.data.counts import Counts, block_indices
from banlearn.scores.criteria import Score
from banlearn.threads import thread_map


def gain_matrix(counts: Counts, score: Score, threads: int = 1) -> np.ndarray:
    """gains[i, j]: how much the cost falls when attribute i becomes a parent of attribute j."""
    size, rows = len(counts.n_levels), counts.classes.sum()
    if score.penalty == np.inf:
        return np.full((size, size), -np.inf)
    gains = np.empty((size, size))

    def fill(pair: tuple[int, int]) -> None:
        left, right = (counts.groups[g] for g in pair)
        n = counts.block(*pair)
        forward = score.gain(n, rows)
        if score.symmetric and left is right:
            forward = np.triu(forward) + np.triu(forward, 1).T  # equal to the last bit
        gains[np.ix_(left, right)] = forward
        if left is not right:
            gains[np.ix_(right, left)] = (forward if score.symmetric else score.gain(n.swapaxes(1, 2), rows)).T

    list(thread_map(fill, block_indices(counts), threads))
    np.fill_diagonal(gains, -np.inf)
    return gains
