"""ln P(class, a row's present values), with the gaps summed out exactly."""

from collections.abc import Callable

import numpy as np

from banlearn.model.network import TINY, Network
from banlearn.search.forests import NONE, preorder
from banlearn.threads import thread_map

Codes = list[np.ndarray]


def joint_log_likelihood(network: Network, codes: Codes, n_rows: int, threads: int = 1) -> np.ndarray:
    """joint[n, c]"""
    upward = preorder(network.parents)[::-1]

    def joint(x: Codes, size: int) -> np.ndarray:
        total = np.tile(network.log_prior, (size, 1))
        for i in range(len(x)):
            total += present_term(network, x, i)
        if any(column.min(initial=0) < 0 for column in x):
            gaps = GapMessages(network, x)
            for i in upward:
                gaps.send_up(i, total)
        return total

    return in_runs(joint, network, codes, n_rows, threads)


def in_runs(
    function: Callable[[Codes, int], np.ndarray], network: Network, codes: Codes, n_rows: int, threads: int
) -> np.ndarray:
    """Apply a function to runs of rows, short enough that a message per row, class and level stays small."""
    widest = max((table.shape[2] for table in network.tables), default=1)
    step = int(np.clip(2**23 // (widest * len(network.prior)), 16, 16_384))

    def run(start: int) -> np.ndarray:
        return function([column[start : start + step] for column in codes], min(step, n_rows - start))

    return np.concatenate(list(thread_map(run, range(0, max(n_rows, 1), step), threads)))


def present_term(network: Network, x: Codes, i: int) -> np.ndarray:
    """term[n, c] = ln P(x_i | parent, c) in the rows that have both values, and 0 in the others."""
    logs, parent = network.log_tables[i], network.parents[i]
    width = logs.shape[1]
    if parent == NONE:
        cell = np.add(x[i], width + 1, dtype=np.intp)
    else:
        cell = np.multiply(x[parent], width, dtype=np.int16 if logs.shape[0] * width < 2**15 else np.intp)
        cell += x[i]
        cell += width + 1
    return logs.reshape(-1, logs.shape[2]).take(cell, axis=0, mode="wrap")


class GapMessages:
    """One pass from the leaves to the roots, which touches only the cells that are gaps.

    below[i][x, c, k] is ln P(the values received so far from under i | i is x, c), for the k-th row where i is a gap.
    """

    def __init__(self, network: Network, x: Codes) -> None:
        self.network, self.x = network, x
        self.rows = [np.flatnonzero(column < 0) for column in x]
        self.below: dict[int, np.ndarray] = {}

    def parent_values(self, i: int) -> np.ndarray:
        """The parent's code in each row where i is a gap."""
        parent = self.network.parents[i]
        return np.zeros(len(self.rows[i]), np.intp) if parent == NONE else self.x[parent][self.rows[i]]

    def send_up(self, i: int, total: np.ndarray | None = None) -> None:
        """Pass attribute i's evidence to its parent where that is a gap, and to `total` where it isn't."""
        parent, table = int(self.network.parents[i]), self.network.tables[i]
        if parent != NONE and len(self.rows[parent]):
            by_value = self.network.log_tables[i][1:].transpose(0, 2, 1)
            message = by_value.take(self.x[i][self.rows[parent]].astype(np.intp) + 1, axis=2)
            self.below[parent] = np.add(message, self.below.get(parent, 0.0), out=message)
        if i not in self.below:
            return  # a gap with nothing under it sums to 1
        logs = self.below.pop(i)
        peak = logs.max(0)
        likelihood = np.exp(np.subtract(logs, peak, out=logs), out=logs)
        values = self.parent_values(i)
        hidden = np.flatnonzero(values < 0)
        if total is not None:
            summed = log(np.einsum("xck,xck->ck", table.transpose(2, 0, 1).take(values, axis=2), likelihood)) + peak
            summed[:, hidden] = 0
            total[self.rows[i]] += summed.T
        if len(hidden):
            summed = log(table @ likelihood[:, :, hidden].swapaxes(0, 1)).swapaxes(0, 1) + peak[:, hidden]
            self.below[parent][:, :, np.searchsorted(self.rows[parent], self.rows[i][hidden])] += summed


def log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, TINY))


def log_posterior(joint: np.ndarray) -> np.ndarray:
    by_class = np.array(joint.T, order="C")  # numpy reduces a long axis much faster than a short one
    by_class -= by_class.max(0)
    by_class -= np.log(np.exp(by_class).sum(0))
    return np.ascontiguousarray(by_class.T)
