"""The gain of every possible arc, and the information of every attribute."""

import numpy as np

from banlearn.counting.counts import Counts, block_indices
from banlearn.counting.families import batched, naive_families
from banlearn.scores.criteria import Score
from banlearn.scores.information import information, per_row
from banlearn.threads import thread_map


def gain_matrix(counts: Counts, score: Score, threads: int = 1) -> np.ndarray:
    """gains[i, j]: how much the cost falls when attribute i becomes a parent of attribute j."""
    size = len(counts.n_levels)
    if score.penalty == np.inf:
        return np.full((size, size), -np.inf)
    n_rows = counts.classes.sum()
    gains = np.empty((size, size))

    def fill(bands: tuple[int, int]) -> None:
        g, h = bands
        if g == h and len(counts.bands[g]) == 1:
            return  # A band of one has no pair, and an attribute of many levels against itself would be huge.
        n = counts.block(g, h)
        forward = score.gain(n, n_rows)
        if g != h:
            backward = forward if score.symmetric else score.gain(n.swapaxes(1, 2), n_rows)
            gains[np.ix_(counts.bands[h], counts.bands[g])] = backward.T
        elif score.symmetric:
            forward = np.triu(forward) + np.triu(forward, 1).T  # equal to the last bit
        gains[np.ix_(counts.bands[g], counts.bands[h])] = forward

    list(thread_map(fill, block_indices(counts), threads))
    np.fill_diagonal(gains, -np.inf)
    return gains


def mutual_information(counts: Counts) -> np.ndarray:
    """I(attribute; class) for each attribute, on the rows where it is present."""
    return np.array(batched(lambda n: per_row(information(n), n), naive_families(counts)))
