"""A BAN's graph, with its scores on the training rows."""

from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING

import numpy as np

from banlearn.data.schema import Schema
from banlearn.forest import Forest

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, repr=False, eq=False)
class Structure:
    """The learnt graph and its scores, in nats.

    Attributes
    ----------
    arcs : list of (str, str)
        The (parent, child) arcs between attributes. The class is a parent of every attribute as well.
    mdl : float
        (ln N / 2) * n_parameters - log_likelihood, whatever chose the arcs. Lower is better.
    naive_bayes_mdl : float
        The MDL with no arcs between attributes.
    log_likelihood : float
        Of the training rows, under the maximum-likelihood tables.
    n_parameters : int
        Free parameters, the class's included.
    criterion : str
        The score that `cost` is in.
    cost : float
        The structure's cost under that score and its penalty.
    tuned : bool
        Whether tuning chose the arcs, and not the criterion.
    n_subtypes : int
        The states of the hidden node, or 1 if there is none. The scores are those of the graph without it.
    gains : ndarray
        For each attribute, how much its arc lowers the cost or, if `tuned`, adds to the predictions.
    arc_information, class_information : ndarray
        For each attribute, I(attribute; parent | class), and its information about the class on left-out rows.
    """

    schema: Schema
    forest: Forest
    n_rows: float
    criterion: str
    cost: float
    log_likelihood: float
    naive_log_likelihood: float
    gains: np.ndarray
    arc_information: np.ndarray
    class_information: np.ndarray
    tuned: bool = False
    n_subtypes: int = 1

    @property
    def arcs(self) -> list[tuple[str, str]]:
        names = self.schema.names
        return [(names[parent], names[child]) for parent, child in self.forest.arcs]

    @property
    def subtype_name(self) -> str:
        """The hidden node's name, which is no column's."""
        name = "subtype"
        while name in (*self.schema.columns, self.schema.target.name):
            name += "_"
        return name

    def _count_parameters(self, forest: Forest) -> int:
        """|g| = Σ over the nodes of (r − 1)·q, for r levels and q combinations of the parents' levels."""
        n_classes = len(self.schema.target.classes)
        n_levels = self.schema.n_levels
        shapes = (forest.table_shape(i, n_levels) for i in range(len(forest)))
        return n_classes - 1 + sum((r - 1) * n_classes * parent_levels for parent_levels, r in shapes)

    @property
    def n_parameters(self) -> int:
        return self._count_parameters(self.forest)

    @property
    def mdl(self) -> float:
        return log(self.n_rows) / 2 * self.n_parameters - self.log_likelihood

    @property
    def naive_bayes_mdl(self) -> float:
        n_parameters = self._count_parameters(Forest.without_arcs(len(self.forest)))
        return log(self.n_rows) / 2 * n_parameters - self.naive_log_likelihood

    def to_networkx(self) -> "nx.DiGraph":
        """Return the whole graph, the class included.

        Returns
        -------
        networkx.DiGraph
            Nodes have `role` ("class", "attribute" or "hidden") and `levels`. Arcs from the class to an attribute have
            `mutual_information`. Arcs between attributes have `conditional_mutual_information` and `gain`.
        """
        import networkx as nx  # slow to import, and predictions don't need it

        target = self.schema.target
        graph = nx.DiGraph(criterion=self.criterion, mdl=self.mdl)
        graph.add_node(target.name, role="class", levels=len(target.classes))
        for attribute, nats in zip(self.schema.attributes, self.class_information.tolist(), strict=True):
            graph.add_node(attribute.name, role="attribute", levels=attribute.n_levels)
            graph.add_edge(target.name, attribute.name, mutual_information=nats)
        for arc, (_, child) in zip(self.arcs, self.forest.arcs, strict=True):
            nats = float(self.arc_information[child])
            graph.add_edge(*arc, conditional_mutual_information=nats, gain=float(self.gains[child]))
        if self.n_subtypes > 1:
            graph.add_node(self.subtype_name, role="hidden", levels=self.n_subtypes)
            graph.add_edge(target.name, self.subtype_name)
            graph.add_edges_from((self.subtype_name, name) for name in self.schema.names)
        return graph
