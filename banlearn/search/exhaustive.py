"""Visit every structure."""

from math import log10

import numpy as np

from banlearn.errors import BanlearnError
from banlearn.limits import MAX_EXHAUSTIVE_ATTRIBUTES

BATCH = 65_536
WRITTEN_OUT = 20  # for more attributes, the number of structures is too long to print


def check_size(size: int) -> None:
    if size > MAX_EXHAUSTIVE_ATTRIBUTES:
        count = (
            f"{(size + 1) ** (size - 1):,}" if size <= WRITTEN_OUT else f"about 10^{(size - 1) * log10(size + 1):.0f}"
        )
        raise BanlearnError(
            f"{size} attributes have {count} structures with one parent each, and exhaustive search stops at "
            f'{MAX_EXHAUSTIVE_ATTRIBUTES} attributes. `search="exact"` finds the best of them at once.'
        )


def exhaustive(payoffs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From a random structure, visit every other and keep any that costs no more."""
    size = payoffs.shape[1]
    count = (size + 1) ** (size - 1)
    first = rng.integers(count)
    best = np.full(size, size)
    best_total = -np.inf
    for start in range(0, count, BATCH):
        batch = structures((first + np.arange(start, min(start + BATCH, count))) % count, size)
        totals = payoffs[batch, np.arange(size)].sum(1)
        if totals.max() >= best_total:
            best_total = totals.max()
            best = batch[np.flatnonzero(totals == best_total)[-1]]
    return best


def structures(numbers: np.ndarray, size: int) -> np.ndarray:
    """The structures with those numbers, a row of parents each.

    A number's digits are the Prüfer sequence of a tree on the attributes and the top.
    """
    rows = np.arange(len(numbers))
    digits = [numbers // (size + 1) ** place % (size + 1) for place in range(size - 1)]
    children_left = np.zeros((len(numbers), size + 1), np.int8)
    for digit in digits:
        children_left[rows, digit] += 1
    parents = np.full((len(numbers), size), size)
    for digit in digits:
        leaf = (children_left == 0).argmax(1)
        parents[rows, leaf] = digit
        children_left[rows, leaf] = -1
        children_left[rows, digit] -= 1
    return parents
