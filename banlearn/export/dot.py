"""Write the structure in Graphviz's DOT language, ready to draw."""

from itertools import count
from typing import Any

import networkx as nx

from banlearn.report.pictures.canvas import FAINT, INK
from banlearn.report.pictures.diagram import CLASS_FILL, CLASS_NOTE, PANEL_FILL, TIER_FILL, Diagram
from banlearn.report.pictures.ranks import Ranks

PANEL = "cluster_attributes"
TEXT = {"fontname": "Helvetica", "fontcolor": INK}
NOTES = {**TEXT, "fontcolor": FAINT, "fontsize": 9, "labeljust": "l"}
PAGE = {"compound": "true", "newrank": "true", "nodesep": 0.14, "ranksep": 0.4, "pad": 0.15, **NOTES}
BOXES = {
    "shape": "box",
    "style": "rounded,filled",
    "width": 0.4,
    "height": 0.3,
    "color": FAINT,
    "penwidth": 0.6,
    "fontsize": 10,
    **TEXT,
}
ARROWS = {"color": INK, "arrowsize": 0.6, "fontsize": 8, **TEXT}
PANEL_LOOK = {"labelloc": "b", "style": "rounded,filled", "color": FAINT, "fillcolor": PANEL_FILL, "penwidth": 0.6}
CLASS_ARROW = {"color": FAINT, "penwidth": 2.5}
INVISIBLE_POINT = {"style": "invis", "shape": "point", "width": 0, "height": 0}


def dot(graph: nx.DiGraph) -> str:
    diagram = Diagram.of(graph)
    ranks = Ranks.of(diagram)
    # Names go in labels, since in an id Graphviz reads "a:b" as a port.
    ids = {name: f"n{k}" for k, name in enumerate(graph)}
    key = "".join(f"{line}\\l" for line in diagram.key)
    lines = [
        f"graph {_list(PAGE, rankdir='TB' if ranks.downward else 'LR', label=key)};",
        f"node {_list(BOXES)};",
        f"edge {_list(ARROWS)};",
        *_nodes(graph, diagram, ids),
        *_class_arrows(diagram, ranks, ids),
        *_arcs(diagram, ranks, ids),
        "// The rest is layout. A chain of invisible points keeps the ranks in order.",
        *_panel(diagram, ranks, ids),
    ]
    return "\n".join(_block("digraph BAN", lines)) + "\n"


def _nodes(graph: nx.DiGraph, diagram: Diagram, ids: dict[str, str]) -> list[str]:
    """An attribute also holds the figures of its arc from the class, which isn't drawn."""
    target = diagram.target
    looks = {target: {"label": _escaped(target), "fillcolor": CLASS_FILL, "fontsize": 13, "height": 0.45}}
    for name, fill in diagram.fills.items():
        looks[name] = {"label": _escaped(name), "fillcolor": fill, **graph.edges[target, name]}
    for name, text in diagram.hidden.items():
        looks[name] = {"label": _escaped(text), "style": "rounded,dashed"}
    return [f"{ids[name]} {_list(look, **graph.nodes[name])};" for name, look in looks.items()]


def _class_arrows(diagram: Diagram, ranks: Ranks, ids: dict[str, str]) -> list[str]:
    """An arrow to the panel is aimed at an attribute, and Graphviz ends it at the panel's edge."""
    lines = [f"{ids[diagram.target]} -> {ids[name]} {_list(CLASS_ARROW)};" for name in diagram.hidden]
    for first_rank in ranks.in_order[:1]:
        aim = ids[first_rank[0]]
        lines += [
            f"{ids[name]} -> {aim} {_list(CLASS_ARROW, lhead=PANEL, minlen=2)};"
            for name in (diagram.target, *diagram.hidden)
        ]
    return lines


def _arcs(diagram: Diagram, ranks: Ranks, ids: dict[str, str]) -> list[str]:
    lines = []
    for arc in diagram.arcs:
        look: dict[str, Any] = {"penwidth": arc.thickness, "tooltip": f"gain {arc.gain:,.1f} nats"}
        if arc.dashed:
            look |= {"style": "dashed", "color": FAINT}
        if not ranks.runs_forward(arc):
            look["constraint"] = "false"  # Otherwise it would pull its ends out of their ranks.
        if arc.label:
            look["label"] = f"  {arc.label} "  # The spaces keep it off the line.
        lines.append(
            f"{ids[arc.parent]} -> {ids[arc.child]} {_list(look, **diagram.graph.edges[arc.parent, arc.child])};"
        )
    return lines


def _panel(diagram: Diagram, ranks: Ranks, ids: dict[str, str]) -> list[str]:
    note = f"{_escaped(diagram.target)} {CLASS_NOTE}"
    lines = [f"graph {_list(PANEL_LOOK, label=note)};"]
    numbers = count()
    for k, (title, tier) in enumerate(ranks.by_tier.items()):
        rows = [
            f"{{rank=same; rank{next(numbers)} {_list(INVISIBLE_POINT)}; {'; '.join(ids[name] for name in rank)}}}"
            for rank in tier
        ]
        look = f"graph {_list(label=title, labelloc='t', fillcolor=TIER_FILL, penwidth=0)};"
        lines += _block(f"subgraph cluster_tier{k}", [look, *rows]) if title else rows
    if len(ranks.in_order) > 1:
        lines.append(" -> ".join(f"rank{k}" for k in range(len(ranks.in_order))) + " [style=invis, weight=0];")
    return _block(f"subgraph {PANEL}", lines)


def _block(heading: str, lines: list[str]) -> list[str]:
    return [heading + " {", *(f"  {line}" for line in lines), "}"]


def _list(shared: dict[str, Any] | None = None, /, **own: Any) -> str:
    """DOT's list of attributes."""
    return "[" + ", ".join(f'{key}="{value}"' for key, value in {**(shared or {}), **own}.items()) + "]"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
