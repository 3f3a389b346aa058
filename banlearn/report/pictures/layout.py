"""Ask Graphviz where a diagram's boxes and arcs go. y grows downward, from the top left corner."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from banlearn.errors import require
from banlearn.report.pictures.canvas import POINTS_PER_INCH
from banlearn.report.pictures.diagram import Arc, Diagram
from banlearn.report.pictures.ranks import BETWEEN_RANKS, WITHIN_RANK, Ranks

# An empty table reserves a label's place. Text would make the layout depend on the fonts that Graphviz finds.
LABEL_SPACE = '<<table border="0" fixedsize="true" width="26" height="11"><tr><td></td></tr></table>>'
ARROW_SIZE = 0.65  # This is a share of Graphviz's usual size.
MOST_CURVED_ARCS = 300  # More are drawn straight and barely untangled, to bound the time that Graphviz takes.
HASTY = {"splines": "line", "nslimit": 0.5, "mclimit": 0.1}


@dataclass(frozen=True)
class Route:
    """A cubic Bézier curve from the parent, the tip of the arrow that ends it, and the centre of any label."""

    curve: np.ndarray
    tip: np.ndarray
    label: np.ndarray | None


@dataclass(frozen=True)
class Layout:
    centres: dict[str, np.ndarray]
    routes: dict[Arc, Route]
    size: np.ndarray

    @classmethod
    def of(cls, diagram: Diagram, ranks: Ranks, boxes: dict[str, np.ndarray]) -> "Layout":
        ids = {name: f"n{k}" for k, name in enumerate(diagram.graph)}
        graph = _graphviz_graph(diagram, ranks, boxes, ids)
        graph.layout("dot")
        size = np.array(graph.graph_attr["bb"].split(",")[2:], float)

        def point(text: str) -> np.ndarray:
            x, y = text.split(",")[-2:]
            return np.array([float(x), size[1] - float(y)])

        centres = {name: point(graph.get_node(ids[name]).attr["pos"]) for name in ids}
        routes = {}
        for arc in diagram.arcs:
            placed = graph.get_edge(*_edge(arc, ranks, ids)).attr
            tip, *curve = map(point, placed["pos"].split())
            if not ranks.runs_forward(arc):
                curve.reverse()
            routes[arc] = Route(np.array(curve), tip, point(placed["lp"]) if arc.label else None)
        return cls(centres, routes, size)


def _edge(arc: Arc, ranks: Ranks, ids: dict[str, str]) -> tuple[str, str]:
    """Graphviz routes an edge well only along the ranks, so an arc that runs back is given the other way round."""
    ends = ids[arc.parent], ids[arc.child]
    return ends if ranks.runs_forward(arc) else ends[::-1]


def _graphviz_graph(diagram: Diagram, ranks: Ranks, boxes: dict[str, np.ndarray], ids: dict[str, str]) -> Any:
    graph = require("pygraphviz", "plot").AGraph(
        directed=True,
        newrank=True,
        rankdir="TB" if ranks.downward else "LR",
        ranksep=BETWEEN_RANKS / POINTS_PER_INCH,
        nodesep=WITHIN_RANK / POINTS_PER_INCH,
        **(HASTY if len(diagram.arcs) > MOST_CURVED_ARCS else {}),
    )
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    for name, box in boxes.items():
        width, height = box / POINTS_PER_INCH
        graph.add_node(ids[name], width=width, height=height)
    for arc in diagram.arcs:
        label = LABEL_SPACE if arc.label else ""
        direction = "forward" if ranks.runs_forward(arc) else "back"
        graph.add_edge(*_edge(arc, ranks, ids), dir=direction, arrowsize=ARROW_SIZE, label=label)
    # Graphviz keeps a cluster narrow. A chain of invisible points, one in each rank, keeps the ranks in order.
    panel = graph.add_subgraph(name="cluster", margin=0)
    points = [f"rank{k}" for k in range(len(ranks.in_order))]
    panel.add_nodes_from(points, width=0, height=0)
    panel.add_edges_from(pairwise(points), style="invis", weight=0)
    for point, rank in zip(points, ranks.in_order, strict=True):
        panel.add_subgraph(rank="same").add_nodes_from([point, *(ids[name] for name in rank)])
    return graph
