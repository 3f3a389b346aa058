"""Write the structure as a Mermaid flowchart."""

import json
import re
from itertools import cycle, pairwise

import networkx as nx

from banlearn.report.pictures.canvas import FAINT, INK
from banlearn.report.pictures.diagram import CLASS_FILL, CLASS_NOTE, PANEL_FILL, TIER_FILL, Diagram
from banlearn.report.pictures.ranks import Ranks

# Without inheritDir, a subgraph runs across the chart's direction.
SETTINGS = {"inheritDir": True, "nodeSpacing": 20, "rankSpacing": 50, "padding": 8, "wrappingWidth": 420}


def mermaid(graph: nx.DiGraph) -> str:
    diagram = Diagram.of(graph)
    ranks = Ranks.of(diagram)
    ids = {name: f"n{k}" for k, name in enumerate(graph)}
    spacers = _spacers(diagram, ranks, ids)
    lines = [
        *_node(ids[diagram.target], diagram.target, f"fill:{CLASS_FILL},font-weight:bold"),
        *_panel(diagram, ranks, ids),
        *_arcs(diagram, ids),
        *spacers,
        f'{ids[diagram.target]} ==>|"{CLASS_NOTE}"| attributes',
    ]
    if spacers:  # Some versions of Mermaid draw the invisible links of a subgraph.
        lines.append(f"linkStyle {','.join(str(len(diagram.arcs) + k) for k in range(len(spacers)))} stroke:none")
    for name, text in diagram.hidden.items():
        lines += _node(ids[name], text, "fill:#ffffff,stroke-dasharray:4")
        lines.append(f"{ids[diagram.target]} ==> {ids[name]} ==> attributes")
    if diagram.key:
        lines.append(f'attributes ~~~ key["{"<br>".join(map(_escaped, diagram.key))}"]')
        lines.append(f"style key fill:none,stroke:none,color:{FAINT}")
    directive = "%%{init: " + json.dumps({"flowchart": SETTINGS}) + "}%%"
    return "\n".join([directive, "flowchart TD", *(f"  {line}" for line in lines)]) + "\n"


def _node(node_id: str, text: str, style: str) -> list[str]:
    return [f'{node_id}["{_escaped(text)}"]', f"style {node_id} color:{INK},stroke:{FAINT},{style}"]


def _panel(diagram: Diagram, ranks: Ranks, ids: dict[str, str]) -> list[str]:
    direction = [] if ranks.downward else ["direction LR"]
    lines = ['subgraph attributes [" "]', *direction]
    for k, (title, names) in enumerate(diagram.tiers.items()):
        nodes = [line for name in names for line in _node(ids[name], name, f"fill:{diagram.fills[name]}")]
        if title:
            nodes = [
                f'subgraph tier{k} ["{title}"]',
                *direction,
                *nodes,
                "end",
                f"style tier{k} fill:{TIER_FILL},stroke:none,color:{FAINT}",
            ]
        lines += nodes
    return [*lines, "end", f"style attributes fill:{PANEL_FILL},stroke:{FAINT}"]


def _arcs(diagram: Diagram, ids: dict[str, str]) -> list[str]:
    """Mermaid styles a link by its number in the file, so these have to be the first links."""
    lines = []
    for k, arc in enumerate(diagram.arcs):
        figures = diagram.graph.edges[arc.parent, arc.child]
        arrow = ("-.->" if arc.dashed else "-->") + (f'|"{arc.label}"|' if arc.label else "")
        lines.append("%% " + ", ".join(f"{key} {value:.4g}" for key, value in figures.items()))
        lines.append(f"{ids[arc.parent]} {arrow} {ids[arc.child]}")
        lines.append(f"linkStyle {k} stroke:{FAINT if arc.dashed else INK},stroke-width:{1.5 * arc.thickness:.1f}px")
    return lines


def _spacers(diagram: Diagram, ranks: Ranks, ids: dict[str, str]) -> list[str]:
    """Mermaid has no ranks, so an attribute with no parent in the rank before hangs from it by an invisible link."""
    lines = []
    for before, rank in pairwise(ranks.in_order):
        loose = [name for name in rank if set(before).isdisjoint(diagram.graph.predecessors(name))]
        leaves = [name for name in before if not diagram.graph.out_degree(name)]
        lines += [f"{ids[anchor]} ~~~ {ids[name]}" for name, anchor in zip(loose, cycle(leaves or before))]
    return lines


def _escaped(text: str) -> str:
    """Punctuation goes by number, since Mermaid reads it as Markdown, HTML or its own syntax."""
    text = re.sub(r"[^\w .,-]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", text) or " "
    return text.replace("direction ", "direction#32;")  # Otherwise Mermaid takes the line for a statement.
