"""How a structure is shown. The picture, the DOT and Mermaid files and the report share these looks.

The class is a parent of every attribute. Those arcs would bury the others, so one arrow from the class to a panel of
attributes stands for them all.
"""

from dataclasses import dataclass

import networkx as nx
import numpy as np

CLASS_FILL, PANEL_FILL, TIER_FILL = "#f7c873", "#f6f8fa", "#e9edf2"
# An attribute's fill lies between these, as red, green and blue. Dark text shows on both.
PALEST, DARKEST = (255, 255, 255), (107, 174, 214)
THINNEST, THICKEST = 0.6, 3.6
CONTRAST = 0.6  # A power below 1 keeps small values apart when one value dwarfs them.
DOUBTFUL = 0.5  # An arc that most resamples lack is dashed.
MOST_LABELS = 50  # With more arcs, their labels would hide them.
CLASS_NOTE = "is a parent of every attribute"


@dataclass(frozen=True)
class Arc:
    parent: str
    child: str
    gain: float
    thickness: float
    dashed: bool
    label: str


@dataclass(frozen=True)
class Diagram:
    """`graph` holds only the attributes, and `hidden` has the label of any hidden node, by its name."""

    target: str
    hidden: dict[str, str]
    graph: nx.DiGraph
    fills: dict[str, str]
    arcs: list[Arc]
    key: list[str]

    @classmethod
    def of(cls, whole: nx.DiGraph) -> "Diagram":
        """From the graph that `Structure.to_networkx` returns."""
        roles = dict(whole.nodes(data="role"))
        [target] = (name for name, role in roles.items() if role == "class")
        hidden = {name: f"{name} ({whole.nodes[name]['levels']} states)" for name in whole if roles[name] == "hidden"}
        graph = whole.copy()
        graph.remove_nodes_from([target, *hidden])
        information = {name: whole.edges[target, name]["held_out_information"] for name in graph}
        most_information = max(information.values(), default=0)
        fills = {name: shade(nats, most_information) for name, nats in information.items()}
        arcs = _arcs(graph)
        return cls(target, hidden, graph, fills, arcs, _key(most_information, arcs))

    @property
    def tiers(self) -> dict[str, list[str]]:
        """The attributes by the title of their tier, in order. A model without tiers has one group, with no title."""
        tier_of = dict(self.graph.nodes(data="tier"))
        titles: dict[int | None, str] = {k: f"Tier {k + 1}" for k in sorted(set(tier_of.values()) - {None})}
        titles[None] = "No tier" if titles else ""
        groups = {title: [name for name in tier_of if tier_of[name] == k] for k, title in titles.items()}
        return {title: names for title, names in groups.items() if names}


def shade(value: float, largest: float) -> str:
    colour = np.add(PALEST, _prominence(value, largest) * np.subtract(DARKEST, PALEST))
    return "#{:02x}{:02x}{:02x}".format(*colour.round().astype(int))


def _prominence(value: float, largest: float) -> float:
    return (value / largest) ** CONTRAST if value > 0 else 0.0


def _arcs(graph: nx.DiGraph) -> list[Arc]:
    most_gain = max((gain for *_, gain in graph.edges(data="gain")), default=0)
    has_room = graph.number_of_edges() <= MOST_LABELS
    arcs = []
    for parent, child, data in graph.edges(data=True):
        thickness = THINNEST + (THICKEST - THINNEST) * _prominence(data["gain"], most_gain)
        dashed = data.get("strength", 1) < DOUBTFUL
        label = f"{data['strength']:.0%}" if has_room and "strength" in data else ""
        arcs.append(Arc(parent, child, data["gain"], round(thickness, 2), dashed, label))
    return arcs


def _key(most_information: float, arcs: list[Arc]) -> list[str]:
    lines = []
    if most_information > 0:
        lines.append(f"Darker: more information about the class (up to {most_information:.2g} nats).")
    if any(arc.gain > 0 for arc in arcs):
        lines.append(f"Thicker: a larger gain (up to {max(arc.gain for arc in arcs):,.1f} nats).")
    if any(arc.label for arc in arcs):
        lines.append("Percentages: how often resamples of the rows link the pair.")
    if any(arc.dashed for arc in arcs):
        lines.append(f"Dashed: linked in under {DOUBTFUL:.0%} of the resamples.")
    return lines
