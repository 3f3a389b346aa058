"""Run a search for one parent each, and give its result one standard form."""

import numpy as np

from banlearn.errors import check_choice
from banlearn.graph import Dag
from banlearn.search.exact import exact
from banlearn.search.exhaustive import check_size, exhaustive
from banlearn.search.greedy import greedy

SEARCHES = {"exact": exact, "greedy": greedy, "exhaustive": exhaustive}

GRID = 2.0**24  # payoffs are rounded to 1 / GRID nats, so that equal gains tie and sums of them are exact


def check_search(search: str, size: int) -> None:
    check_choice("search", search, SEARCHES)
    if search == "exhaustive":
        check_size(size)


def best_dag(payoffs: np.ndarray, information: np.ndarray, search: str = "exact", seed: int = 0) -> Dag:
    """The best forest found. This overwrites `payoffs`, which may be too large to copy.

    Each tree is rooted, as far as the payoffs leave a choice, at its attribute with the most `information`.
    """
    top = len(information)
    if not top:
        return Dag(())
    payoffs *= GRID
    np.rint(payoffs, out=payoffs)
    parents = SEARCHES[search](payoffs, np.random.default_rng(seed))
    gains_something = payoffs[parents, np.arange(top)] > payoffs[top]
    forest = Dag(tuple((int(parent),) if kept else () for parent, kept in zip(parents, gains_something, strict=True)))
    return _rooted_at(forest, _best_roots(forest, payoffs, information.round(12)))


def _best_roots(forest: Dag, payoffs: np.ndarray, information: np.ndarray) -> list[int]:
    """In each tree, the most informative attribute that can become the root at no cost."""
    root_of = {node: node for node, parents in enumerate(forest.parents) if not parents}  # for the attributes that can
    best = dict(root_of)
    for parent, child in forest.arcs:
        turns_freely = payoffs[-1, child] == 0 and payoffs[child, parent] == payoffs[parent, child]
        if parent in root_of and turns_freely:
            root = root_of[child] = root_of[parent]
            best[root] = max(best[root], child, key=lambda i: (information[i], -i))
    return list(best.values())


def _rooted_at(forest: Dag, roots: list[int]) -> Dag:
    """The same links, with the arcs between each new root and the old one turned round."""
    parents = list(forest.parents)
    for root in roots:
        parents[root] = ()
        node = root
        while forest.parents[node]:
            [above] = forest.parents[node]
            parents[above] = (node,)
            node = above
    return Dag(tuple(parents))
