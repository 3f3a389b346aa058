"""Split a row's log-odds into one term per attribute."""

import numpy as np
from scipy.special import softmax

from banlearn.model.inference import Codes, GapMessages, in_runs, log, present_term
from banlearn.model.network import Network
from banlearn.search.forests import NONE, preorder


def log_odds_terms(network: Network, codes: Codes, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """terms[n] sums to ln P(first[n] | row n) − ln P(second[n] | row n): the prior's term, then each attribute's.

    By the chain rule in depth-first order, a present attribute's term is its probability given the class and the
    present attributes before it. Where its parent is present, that is just its table's entry.
    """
    order = preorder(network.parents)

    def terms(columns: Codes, size: int) -> np.ndarray:
        *x, one, other = columns
        rows, result = np.arange(size), np.zeros((size, len(x) + 1))
        result[:, 0] = network.log_prior[one] - network.log_prior[other]
        gaps = GapMessages(network, x)
        above: dict[int, np.ndarray] = {}
        path: list[int] = []
        for i in order:
            while path and path[-1] != network.parents[i]:
                gaps.send_up(finished := path.pop())
                del above[finished]
            term, above[i] = _step_down(gaps, above, i)
            result[:, i + 1] = term[rows, one] - term[rows, other]
            path.append(i)
        return result

    return in_runs(terms, network, [*codes, first, second], len(first), threads=1)


def _step_down(gaps: GapMessages, above: dict[int, np.ndarray], i: int) -> tuple[np.ndarray, np.ndarray]:
    """Attribute i's term[n, c], and ln P(i is x | c, earlier values) as [x, c, k] for its k-th gap."""
    network, parent = gaps.network, int(gaps.network.parents[i])
    table, values = network.tables[i], gaps.parent_values(i)
    term = present_term(network, gaps.x, i)
    belief = log(table.transpose(2, 0, 1).take(values, axis=2))
    if parent != NONE and len(rows := gaps.rows[parent]):
        parent_belief = softmax(above[parent] + gaps.below.get(parent, 0.0), axis=0)
        predicted = log(table.swapaxes(1, 2) @ parent_belief.swapaxes(0, 1)).swapaxes(0, 1)
        own = gaps.x[i][rows]
        term[rows[own >= 0]] = predicted[own[own >= 0], :, np.flatnonzero(own >= 0)]
        belief[:, :, values < 0] = predicted[:, :, own < 0]
    return term, belief
