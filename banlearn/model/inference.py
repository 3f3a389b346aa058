"""ln P(class, a row's present values), with the gaps summed out exactly.

An attribute that is present, under a parent that is present, adds its table's entry. The rest of the sum is about the
gaps, and `GapMessages` does it.
"""

from collections.abc import Callable
from functools import reduce
from operator import iadd

import numpy as np

from banlearn.model.log_tables import log_sum
from banlearn.model.network import Bundle, Network, log
from banlearn.model.subtypes import class_scores
from banlearn.threads import thread_map

Codes = list[np.ndarray]

# Rows go through in runs, short enough that a message per row, class and level stays small.
RUN_NUMBERS = 2**21
SHORTEST_RUN, LONGEST_RUN = 16, 65_536
SHORT_CELLS = 2**15 - 1  # the most that int16 can number


def log_posterior(network: Network, codes: Codes, n_rows: int, n_classes: int, threads: int = 1) -> np.ndarray:
    """ln P(c | row), as [n, c]. The network's classes may be the components of so many classes."""

    def posterior(run: Codes, size: int) -> np.ndarray:
        joint = np.ascontiguousarray(joint_log_likelihood(network, run, size).T)  # numpy reduces a long axis faster
        scores = class_scores(joint, n_classes)
        return (scores - log_sum(scores, 0)).T

    return in_runs(posterior, network, codes, n_rows, threads)


def joint_log_likelihood(network: Network, codes: Codes, n_rows: int) -> np.ndarray:
    """joint[n, c]"""
    sums = reduce(iadd, (_entries(network, codes, bundle, n_rows) for bundle in network.bundles))
    total = sums[:, : len(network.prior)]
    if any(column.min(initial=0) < 0 for column in codes):
        messages = GapMessages(network, codes)
        for i in network.forest.upward:
            messages.add_summed_term(i, total)
            messages.send_up(i)
    return total


def in_runs(
    function: Callable[[Codes, int], np.ndarray], network: Network, codes: Codes, n_rows: int, threads: int = 1
) -> np.ndarray:
    most_levels = max((table.shape[2] for table in network.tables), default=1)
    step = int(np.clip(RUN_NUMBERS // (most_levels * len(network.prior)), SHORTEST_RUN, LONGEST_RUN))

    def run(start: int) -> np.ndarray:
        return function([column[start : start + step] for column in codes], min(step, n_rows - start))

    return np.concatenate(list(thread_map(run, range(0, max(n_rows, 1), step), threads)))


def present_term(network: Network, codes: Codes, i: int) -> np.ndarray:
    """term[n, c] = ln P(xᵢ | parent, c) in the rows that have both values, and 0 in the others."""
    parent = network.forest.parents[i]
    parent_places = 1 if parent is None else codes[parent].astype(np.intp) + 1
    own_places = codes[i].astype(np.intp) + 1
    return network.log_tables[i][parent_places, own_places]


def _entries(network: Network, codes: Codes, bundle: Bundle, n_rows: int) -> np.ndarray:
    """A cell's place in its table is (p + 1)·width + x + 1, in the narrowest integers that hold it."""
    dtype = np.int16 if len(bundle.cells) <= SHORT_CELLS else np.intp
    places: np.ndarray = np.zeros(n_rows, dtype)
    for i in bundle.attributes:
        height, width, _ = network.log_tables[i].shape
        places *= height * width
        places += np.add(codes[i], width + 1, dtype=dtype)
        if (parent := network.forest.parents[i]) is not None:
            places += np.multiply(codes[parent], width, dtype=dtype)
    return bundle.cells.take(places, axis=0, mode="wrap")


class GapMessages:
    """Sums out the gaps from the leaves to the roots, touching only the rows in which an attribute is a gap.

    Where attribute i is a gap, what lies under it is summed up, for each level x that it might have, in

        below[i][x, c, k] = ln P(the present values under i | i is x, c),    for the k-th such row.

    If its parent's level p is known, the row's total gets ln Σₓ P(x | p, c)·exp(below[i][x]). If the parent is a gap
    too, the same sum for every p goes into the parent's `below`.
    """

    def __init__(self, network: Network, codes: Codes) -> None:
        self.network = network
        self.codes = codes
        self.gap_rows = [np.flatnonzero(column < 0) for column in codes]
        self.below: dict[int, np.ndarray] = {}  # a gap with nothing under it has no entry: it sums to 1

    def parent_codes(self, i: int) -> np.ndarray:
        """The parent's code in each row where i is a gap."""
        parent = self.network.forest.parents[i]
        return np.zeros(len(self.gap_rows[i]), np.intp) if parent is None else self.codes[parent][self.gap_rows[i]]

    def given_parent(self, i: int) -> np.ndarray:
        """P(i is x | its parent's level, c) as [x, c, k]. It means nothing where the parent is a gap."""
        return self.network.tables[i].transpose(2, 0, 1).take(self.parent_codes(i), axis=2)

    def add_summed_term(self, i: int, total: np.ndarray) -> None:
        """Add to total[n, c] in the rows where i is a gap and its parent isn't."""
        if i not in self.below:
            return
        likelihoods, peak = _unlogged(self.below[i])
        summed = log(np.einsum("xck,xck->ck", self.given_parent(i), likelihoods)) + peak
        summed[:, self.parent_codes(i) < 0] = 0
        total[self.gap_rows[i]] += summed.T

    def send_up(self, i: int) -> None:
        """Pass what i and its subtree say to its parent, in the rows where the parent is a gap."""
        parent = self.network.forest.parents[i]
        below = self.below.pop(i, None)
        if parent is None or not len(self.gap_rows[parent]):
            return
        own_codes = self.codes[i][self.gap_rows[parent]].astype(np.intp)
        # Where i is present, the message is its entry for each level of the parent.
        message = self.network.log_tables[i][1:].transpose(0, 2, 1).take(own_codes + 1, axis=2)
        if below is not None:
            likelihoods, peak = _unlogged(below[:, :, self.parent_codes(i) < 0])
            summed = self.network.tables[i] @ likelihoods.swapaxes(0, 1)
            message[:, :, own_codes < 0] = log(summed).swapaxes(0, 1) + peak
        message += self.below.get(parent, 0.0)
        self.below[parent] = message


def _unlogged(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """exp(logs − peak) and the peak over the levels, so that nothing underflows."""
    peak = logs.max(0)
    return np.exp(logs - peak), peak
