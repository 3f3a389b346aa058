"""A BAN's graph, with its scores on the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import log, prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from banlearn.data.schema import Schema
from banlearn.errors import BanlearnError
from banlearn.graph import Arc, Dag

if TYPE_CHECKING:
    import networkx as nx


class ArcScore(NamedTuple):
    """What an arc adds to its child's other parents: its gain, and I(child; parent | class, those others)."""

    gain: float
    information: float


@dataclass(frozen=True, repr=False, eq=False)
class Structure:
    """The learnt graph and its scores, in nats.

    Attributes
    ----------
    arcs : list of (str, str)
        The (parent, child) arcs between attributes. The class is a parent of every attribute as well.
    optimal : bool
        Whether the search proved that no structure within the constraints has a lower cost.
    unselected : list of str
        The columns that `max_attributes` left out.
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
        For each attribute, how much its parents lower the cost or, if `tuned`, add to the predictions.
    arc_information, class_information : ndarray
        For each attribute, I(attribute; parents | class), and its information about the class on left-out rows.
    """

    schema: Schema
    dag: Dag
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
    optimal: bool = False
    mutual_information: np.ndarray | None = None  # I(attribute; class). A model from format 1 has none.
    shared_arcs: Mapping[Arc, ArcScore] = field(default_factory=dict)  # The arcs whose child has several parents.
    tiers: tuple[tuple[int, ...], ...] = ()

    @property
    def arcs(self) -> list[tuple[str, str]]:
        names = self.schema.names
        return [(names[parent], names[child]) for parent, child in self.dag.arcs]

    @property
    def unselected(self) -> list[str]:
        return list(self.schema.unselected)

    @property
    def arc_scores(self) -> list[ArcScore]:
        """In the order of `arcs`."""
        return [
            self.shared_arcs.get(
                (parent, child), ArcScore(float(self.gains[child]), float(self.arc_information[child]))
            )
            for parent, child in self.dag.arcs
        ]

    @property
    def subtype_name(self) -> str:
        """The hidden node's name, which is no column's."""
        name = "subtype"
        while name in (*self.schema.columns, self.schema.target.name):
            name += "_"
        return name

    def _count_parameters(self, dag: Dag) -> int:
        """|g| = Σ over the nodes of (r − 1)·q, for r levels and q combinations of the parents' levels."""
        n_classes = len(self.schema.target.classes)
        n_levels = self.schema.n_levels
        combinations = (n_classes * prod(n_levels[parent] for parent in parents) for parents in dag.parents)
        return n_classes - 1 + sum((r - 1) * q for r, q in zip(n_levels, combinations, strict=True))

    @property
    def n_parameters(self) -> int:
        return self._count_parameters(self.dag)

    @property
    def mdl(self) -> float:
        return log(self.n_rows) / 2 * self.n_parameters - self.log_likelihood

    @property
    def naive_bayes_mdl(self) -> float:
        n_parameters = self._count_parameters(Dag.without_arcs(len(self.dag)))
        return log(self.n_rows) / 2 * n_parameters - self.naive_log_likelihood

    def to_networkx(self, strengths: pd.DataFrame | None = None) -> "nx.DiGraph":
        """Return the whole graph, the class included.

        Parameters
        ----------
        strengths : DataFrame, optional
            A number from 0 to 1 for each pair of attributes, such as a bootstrap's `arc_frequencies`.

        Returns
        -------
        networkx.DiGraph
            Nodes have `role` ("class", "attribute" or "hidden"), `levels` and any `tier`. Arcs from the class to an
            attribute have `mutual_information`, and `held_out_information`, which many levels can't flatter. Arcs
            between attributes have `conditional_mutual_information`, `gain` and any `strength`.
        """
        import networkx as nx  # It is slow to import, and predictions don't need it.

        target = self.schema.target
        names = self.schema.names
        graph = nx.DiGraph(criterion=self.criterion, mdl=self.mdl)
        graph.add_node(target.name, role="class", levels=len(target.classes))
        for i, attribute in enumerate(self.schema.attributes):
            graph.add_node(attribute.name, role="attribute", levels=attribute.n_levels)
            graph.add_edge(target.name, attribute.name, held_out_information=float(self.class_information[i]))
            if self.mutual_information is not None:
                graph.edges[target.name, attribute.name]["mutual_information"] = float(self.mutual_information[i])
        nx.set_node_attributes(graph, {names[i]: k for k, tier in enumerate(self.tiers) for i in tier}, "tier")
        for arc, score in zip(self.arcs, self.arc_scores, strict=True):
            graph.add_edge(*arc, conditional_mutual_information=score.information, gain=score.gain)
        if strengths is not None:
            nx.set_edge_attributes(graph, dict(zip(self.arcs, self.arc_strengths(strengths), strict=True)), "strength")
        if self.n_subtypes > 1:
            graph.add_node(self.subtype_name, role="hidden", levels=self.n_subtypes)
            graph.add_edge(target.name, self.subtype_name)
            graph.add_edges_from((self.subtype_name, name) for name in names)
        return graph

    def arc_strengths(self, strengths: pd.DataFrame) -> list[float]:
        """The table's entry for each of the `arcs`."""
        if not isinstance(strengths, pd.DataFrame):
            raise BanlearnError("`strengths=` must be a square DataFrame, such as a bootstrap's arc_frequencies.")
        for parent, child in self.arcs:
            if parent not in strengths.index or child not in strengths or not 0 <= strengths.loc[parent, child] <= 1:
                raise BanlearnError(f"`strengths=` needs a number from 0 to 1 for the arc {parent!r} -> {child!r}.")
        return [float(strengths.loc[arc]) for arc in self.arcs]
