"""The best of all orders, by dynamic programming over subsets (Silander and Myllymäki, 2006).

The best order of a subset ends in some attribute, which takes its best parents from the rest:

    total[S] = max over i in S of  total[S − i] + best_gain[i][S − i]

A subset is a number with a bit for each attribute.
"""

from collections.abc import Sequence

import numpy as np

from banlearn.search.offers import Offers

MOST_ATTRIBUTES = 20  # These take about half a second and 100 MB, and each more doubles both.


def optimal_order(offers: Sequence[Offers]) -> list[int]:
    size = len(offers)
    best_gains = [_best_gains(each, node, size) for node, each in enumerate(offers)]
    total = np.full(2**size, -np.inf)
    total[0] = 0
    last = np.zeros(2**size, np.int8)
    subset_sizes = np.bitwise_count(np.arange(2 ** (size - 1)))
    for rest_size in range(size):
        others = np.flatnonzero(subset_sizes == rest_size)
        for node in range(size):
            rest = _insert_zero_bit(others, node)
            whole = rest | 1 << node
            ending_here = total[rest] + best_gains[node][others]
            better = ending_here >= total[whole]
            total[whole[better]] = ending_here[better]
            last[whole[better]] = node
    order = []
    subset = 2**size - 1
    while subset:
        order.append(int(last[subset]))
        subset ^= 1 << order[-1]
    return order[::-1]


def _best_gains(offers: Offers, node: int, size: int) -> np.ndarray:
    """The gain of the best set within each subset of the other attributes, numbered without the node's own bit."""
    best = np.full(2 ** (size - 1), -np.inf)
    best[[sum(1 << (parent - (parent > node)) for parent in parents) for parents in offers.sets]] = offers.gains
    for bit in range(size - 1):
        lacking, having = best.reshape(-1, 2, 2**bit).swapaxes(0, 1)
        np.maximum(having, lacking, out=having)
    return best


def _insert_zero_bit(numbers: np.ndarray, place: int) -> np.ndarray:
    return numbers + (numbers >> place << place)
