"""Convert to and from the forests' own types, for the code that doesn't yet work on factors."""

import numpy as np

from banlearn.forest import Forest
from banlearn.graph import Dag
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.model.network import Network as ForestNetwork
from banlearn.model.subtypes import Subtypes


def dag_of(forest: Forest) -> Dag:
    return Dag(tuple(() if parent is None else (parent,) for parent in forest.parents))


def network_of(plain: ForestNetwork, subtypes: Subtypes | None = None) -> Network:
    dag = dag_of(plain.forest)
    tables = [table if parents else table[:, 0] for table, parents in zip(plain.tables, dag.parents, strict=True)]
    network = Network.of_probabilities(dag, plain.prior, tables)
    if subtypes is None:
        return network
    tilts = [Factor((i,), np.asarray(tilt, float)) for i, tilt in enumerate(subtypes.tilts)]
    return network.with_tilts([Factor((), np.asarray(subtypes.bias, float)), *tilts])


def plain_of(network: Network) -> ForestNetwork:
    forest = Forest(tuple(parents[0] if parents else None for parents in network.dag.parents))
    tables = [np.exp(each.logs).reshape(len(each.logs), -1, each.n_levels[-1]) for each in network.tables]
    return ForestNetwork(forest, np.exp(network.prior.logs[:, 0]), tables)


def subtypes_of(network: Network) -> Subtypes | None:
    return Subtypes(network.tilts[0].logs, [tilt.logs for tilt in network.tilts[1:]]) if network.tilts else None
