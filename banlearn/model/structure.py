"""A BAN's graph, with its scores on the training rows."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from math import log

import networkx as nx
import numpy as np

from banlearn.data.schema import Schema
from banlearn.limits import MAX_DRAWN_ATTRIBUTES
from banlearn.model.families import batched
from banlearn.pictures import canvas, forest
from banlearn.scores.criteria import Score, n_parameters
from banlearn.scores.information import class_information, conditional_information, information, log_likelihood
from banlearn.search.forests import NONE, preorder


def _per_row(n_times: np.ndarray, n: np.ndarray) -> np.ndarray:
    return np.maximum(n_times, 0) / np.maximum(n.sum((0, 1, 2)), 1e-300)


def mutual_information(naive: list[np.ndarray]) -> np.ndarray:
    """I(attribute; class) for each attribute."""
    return np.array(batched(lambda n: _per_row(information(n), n), naive))


@dataclass(frozen=True, repr=False, eq=False)
class Structure:
    """The learnt graph and its scores, in nats. A notebook shows it as a picture.

    Attributes
    ----------
    arcs : list of (str, str)
        The (parent, child) arcs between attributes. The class is a parent of every attribute as well.
    mdl : float
        (ln N / 2) * n_parameters - log_likelihood, whichever criterion chose the arcs. Lower is better.
    naive_bayes_mdl : float
        The MDL with no arcs between attributes.
    log_likelihood : float
        Of the training rows, under the maximum-likelihood tables.
    n_parameters : int
        Free parameters, the class's included.
    criterion : str
        The score that `cost` and `gains` are in. For a tuned model it is "tuned", and `cost` is the MDL.
    cost : float
        The structure's cost under that score and its penalty.
    gains, arc_information, class_information : ndarray
        For each attribute: its arc's gain, I(attribute; parent | class), and its held-out information about the class.
    """

    schema: Schema
    parents: np.ndarray
    n_rows: float
    criterion: str
    cost: float
    log_likelihood: float
    naive_log_likelihood: float
    gains: np.ndarray
    arc_information: np.ndarray
    class_information: np.ndarray

    @classmethod
    def measure(
        cls,
        schema: Schema,
        parents: np.ndarray,
        classes: np.ndarray,
        families: list[np.ndarray],
        naive: list[np.ndarray],
        score: Score,
    ) -> "Structure":
        rows, nodes = float(classes.sum()), [classes[None, None, :], *naive]
        gains = np.where(parents == NONE, 0, batched(partial(score.gain, rows=rows), families))
        naive_fit = float(sum(batched(log_likelihood, nodes)))
        return cls(
            schema,
            parents,
            rows,
            score.criterion,
            cost=float(sum(batched(partial(score.cost, rows=rows), nodes)) - gains.sum()),
            log_likelihood=naive_fit + float(sum(batched(conditional_information, families))),
            naive_log_likelihood=naive_fit,
            gains=gains,
            arc_information=np.array(batched(lambda n: _per_row(conditional_information(n), n), families)),
            class_information=np.array(batched(partial(class_information, n_rows=rows), naive)),
        )

    @property
    def children(self) -> list[int]:
        """The attributes that have an arc, tree by tree from the roots down."""
        return [i for i in preorder(self.parents) if self.parents[i] != NONE]

    @property
    def arcs(self) -> list[tuple[str, str]]:
        names = self.schema.names
        return [(names[self.parents[i]], names[i]) for i in self.children]

    def _parameters(self, parents: list[int]) -> int:
        n_classes, levels = len(self.schema.target.classes), self.schema.n_levels
        combinations = (n_classes * (1 if parent == NONE else levels[parent]) for parent in parents)
        return n_parameters(1, n_classes) + sum(map(n_parameters, combinations, levels))

    @property
    def n_parameters(self) -> int:
        return self._parameters(self.parents.tolist())

    @property
    def mdl(self) -> float:
        return log(self.n_rows) / 2 * self.n_parameters - self.log_likelihood

    @property
    def naive_bayes_mdl(self) -> float:
        return log(self.n_rows) / 2 * self._parameters([NONE] * len(self.parents)) - self.naive_log_likelihood

    def to_networkx(self) -> nx.DiGraph:
        """Return the whole graph, the class included.

        Returns
        -------
        networkx.DiGraph
            Nodes have `role` ("class" or "attribute") and `levels`. Arcs from the class have `mutual_information`.
            Arcs between attributes have `conditional_mutual_information` and `gain`.
        """
        target = self.schema.target
        graph = nx.DiGraph(criterion=self.criterion, mdl=self.mdl)
        graph.add_node(target.name, role="class", levels=len(target.classes))
        for attribute, nats in zip(self.schema.attributes, self.class_information.tolist(), strict=True):
            graph.add_node(attribute.name, role="attribute", levels=attribute.n_levels)
            graph.add_edge(target.name, attribute.name, mutual_information=nats)
        for arc, i in zip(self.arcs, self.children, strict=True):
            nats, gain = float(self.arc_information[i]), float(self.gains[i])
            graph.add_edge(*arc, conditional_mutual_information=nats, gain=gain)
        return graph

    def __repr__(self) -> str:
        saving = self.naive_bayes_mdl - self.mdl
        lines = [
            f"MDL {self.mdl:,.1f} nats with {self.n_parameters:,} parameters; "
            f"naive Bayes has {self.naive_bayes_mdl:,.1f} ({abs(saving):,.1f} {'more' if saving >= 0 else 'less'})"
        ]
        if self.criterion == "tuned":  # it wasn't chosen to be short, so a comparison would mislead
            lines = [f"{self.n_parameters:,} parameters"]
        arcs = [f"{parent} -> {child}" for parent, child in self.arcs]
        if not arcs:
            return f"{lines[0]}\n\nNo arcs between attributes, as in naive Bayes."
        width = max(map(len, arcs))
        meaning = f"their gains in nats ({self.criterion})"
        if self.criterion == "tuned":
            meaning = "the nats that each adds to the predictions"
        lines += ["", f"Arcs between attributes ({len(arcs):,}), with {meaning}:"]
        ranked = sorted(zip(arcs, self.gains[self.children], strict=True), key=lambda item: -item[1])
        return "\n".join(lines + [f"  {arc:<{width}}  {gain:>10,.1f}" for arc, gain in ranked])

    def _repr_svg_(self) -> str | None:
        if find_spec("matplotlib") is None or len(self.parents) > MAX_DRAWN_ATTRIBUTES:
            return None  # the notebook shows the text instead
        return canvas.render(forest.draw(self.to_networkx(), canvas.new_figure()), "svg").decode()
