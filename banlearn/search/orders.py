"""Find the order of the attributes in which their offers gain most."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from banlearn.search.climbing import MOST_SHAKEN, climbed_order, shaken_order
from banlearn.search.offers import Offers
from banlearn.search.subsets import MOST_ATTRIBUTES, optimal_order


def best_order(
    offers: Sequence[Offers], start: list[int], rng: np.random.Generator, greedy: bool = False
) -> tuple[list[int], bool]:
    """An order that is no worse than `start`, and whether it is proved to be the best.

    Only attributes that could form a cycle compete for places, so each such group is ordered on its own.
    """
    if greedy:
        return climbed_order(offers, start, rng), False
    groups = _competing_groups(offers)
    if len(groups) == 1:
        if len(offers) <= MOST_ATTRIBUTES:
            return optimal_order(offers), True
        search = shaken_order if len(offers) <= MOST_SHAKEN else climbed_order
        return search(offers, start, rng), False
    positions = np.argsort(start)
    order = []
    all_proved = True
    for members in groups:
        inner, proved = [0], True
        if len(members) > 1:
            places = {member: k for k, member in enumerate(members)}
            inner_start = np.argsort(positions[members]).tolist()
            inner, proved = best_order([offers[member].among(places) for member in members], inner_start, rng)
        order += [members[k] for k in inner]
        all_proved &= proved
    return order, all_proved


def _competing_groups(offers: Sequence[Offers]) -> list[list[int]]:
    """The strongly connected components of the arcs on offer, each after those in which it has parents."""
    size = len(offers)
    arcs = [(parent, child) for child, each in enumerate(offers) for parent in set().union(*each.sets)]
    ends = np.array(arcs, np.int32).reshape(-1, 2)
    graph = sparse.coo_array((np.ones(len(arcs)), tuple(ends.T)), (size, size))
    n_groups, group_of = connected_components(graph, connection="strong")
    earlier: dict[int, list[int]] = {group: [] for group in range(n_groups)}
    for parent_group, child_group in np.unique(group_of[ends], axis=0).tolist():
        if parent_group != child_group:
            earlier[child_group].append(parent_group)
    return [np.flatnonzero(group_of == group).tolist() for group in TopologicalSorter(earlier).static_order()]
