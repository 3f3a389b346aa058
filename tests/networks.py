"""Random networks, and brute force over their whole joint distribution."""

import numpy as np

from banlearn.graph import Dag
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network

KINDS_OF_SUBTYPES = [None, "gaps", "patterns"]


def random_dag(rng, size, most_parents):
    order = rng.permutation(size).tolist()
    arcs = [
        (int(parent), child)
        for k, child in enumerate(order)
        for parent in rng.permutation(order[:k])[: rng.integers(most_parents + 1)]
    ]
    return Dag.of_arcs(arcs, range(size))


def random_tilts(rng, n_levels, n_classes, kind):
    """Three subtypes that the classes share, for "gaps", or that each has of its own, for "patterns"."""
    if kind is None:
        return []
    shape = (1 if kind == "gaps" else n_classes, 3)
    by_level = [Factor((i,), rng.normal(size=(*shape, r))) for i, r in enumerate(n_levels)]
    return [Factor((), rng.normal(size=shape)), *by_level]


def random_network(rng, n_levels=None, n_classes=None, most_parents=3, subtypes=None):
    n_levels = rng.integers(1, 4, rng.integers(1, 8)).tolist() if n_levels is None else n_levels
    n_classes = n_classes or int(rng.integers(2, 4))
    dag = random_dag(rng, len(n_levels), most_parents)
    tables = [
        rng.dirichlet(np.ones(r), (n_classes, *(n_levels[parent] for parent in parents)))
        for r, parents in zip(n_levels, dag.parents, strict=True)
    ]
    network = Network.of_probabilities(dag, rng.dirichlet(np.full(n_classes, 3)), tables)
    return network.with_tilts(random_tilts(rng, n_levels, n_classes, subtypes))


def whole_joint(network):
    """joint[c, h, x0, x1, ...], not normalised."""
    places = np.indices(network.n_levels)
    logs = np.zeros((*network.components, *network.n_levels))
    for factor in network.factors:
        entries = factor.logs[:, :, *(places[i] for i in factor.variables)]
        logs += entries if factor.variables else entries.reshape(*entries.shape, *[1] * len(places))
    return np.exp(logs)


def given(joint, levels, likelihoods=None):
    """The joint times each finding's likelihood. A level of -1 is a gap."""
    for i, level in enumerate(levels):
        size = joint.shape[2 + i]
        weights = (likelihoods or {}).get(i, np.ones(size)) if level < 0 else np.arange(size) == level
        joint = joint * weights.reshape(-1, *[1] * (len(levels) - i - 1))
    return joint


def summed_to(joint, variables):
    return np.einsum(joint, range(joint.ndim), [0, 1, *(2 + i for i in variables)])
