"""Run a search, and give its result one standard form."""

from itertools import pairwise

import numpy as np

from banlearn.errors import check_choice
from banlearn.search.exact import exact
from banlearn.search.exhaustive import check_size, exhaustive
from banlearn.search.forests import NONE, lineage, preorder
from banlearn.search.greedy import greedy

SEARCHES = {"exact": exact, "greedy": greedy, "exhaustive": exhaustive}

GRID = 2.0**24  # weights are rounded to 1 / GRID nats, so that equal gains tie and sums of them are exact


def check_search(search: str, size: int) -> None:
    check_choice("search", search, SEARCHES)
    if search == "exhaustive":
        check_size(size)


def best_parents(weights: np.ndarray, information: np.ndarray, search: str = "exact", seed: int = 0) -> np.ndarray:
    """Each attribute's parent in the best structure found. This overwrites `weights`.

    Each tree is rooted, as far as the weights leave a choice, at its attribute with the most `information`.
    """
    if not len(information):
        return np.zeros(0, int)
    weights *= GRID
    np.rint(weights, out=weights)
    parents = SEARCHES[search](weights, np.random.default_rng(seed))
    parents[weights[parents, np.arange(len(parents))] <= weights[NONE]] = NONE  # an arc has to gain something
    return _rerooted(parents, weights, information.round(12))


def _rerooted(parents: np.ndarray, weights: np.ndarray, information: np.ndarray) -> np.ndarray:
    root_of: dict[int, int] = {}  # for the attributes that can become their tree's root at no cost
    best: dict[int, int] = {}
    for node in preorder(parents):
        parent = int(parents[node])
        if parent == NONE:
            root_of[node] = best[node] = node
        elif parent in root_of and weights[NONE, node] == 0 and weights[node, parent] == weights[parent, node]:
            root = root_of[node] = root_of[parent]
            best[root] = max(best[root], node, key=lambda i: (information[i], -i))
    for node in best.values():
        for new_parent, child in pairwise([NONE, *lineage(parents, node)]):
            parents[child] = new_parent
    return parents
