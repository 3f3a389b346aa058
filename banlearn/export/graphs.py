"""Write the structure for graph tools."""

import json
import re
from collections.abc import Iterable

import networkx as nx

from banlearn.errors import BanlearnError

DOT_LOOKS = {"class": ', style="rounded,filled", fillcolor="#f7c873"', "hidden": ', style="rounded,dashed"'}


def dot(graph: nx.DiGraph) -> str:
    # Names go in labels, since in an id Graphviz reads "a:b" as a port.
    ids = {name: f"n{k}" for k, name in enumerate(graph)}
    lines = ["digraph BAN {", "  node [shape=box, style=rounded];"]
    for name, data in graph.nodes(data=True):
        text = name.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
        look = DOT_LOOKS.get(data["role"], "")
        lines.append(f'  {ids[name]} [label="{text}", {_dot_attributes(data)}{look}];')
    for parent, child, data in graph.edges(data=True):
        look = f'label="{data["gain"]:.1f}"' if "gain" in data else 'color="#c3ccd4"'
        lines.append(f"  {ids[parent]} -> {ids[child]} [{', '.join(filter(None, [_dot_attributes(data), look]))}];")
    return "\n".join([*lines, "}\n"])


def _dot_attributes(data: dict[str, object]) -> str:
    return ", ".join(f'{key}="{value}"' for key, value in data.items())


def mermaid(graph: nx.DiGraph) -> str:
    ids = {name: f"n{k}" for k, name in enumerate(graph)}
    lines = ["flowchart TD", "  classDef target fill:#f7c873"]
    for name, role in graph.nodes(data="role"):
        text = re.sub(r"[^\w .,-]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", name) or " "
        text = text.replace("direction ", "direction#32;")  # or Mermaid would take the line for a statement
        lines.append(f'  {ids[name]}["{text}"]' + (":::target" if role == "class" else ""))
    for parent, child, data in graph.edges(data=True):
        arrow = "-.->"
        if "gain" in data:
            arrow = f'-->|"gain {data["gain"]:.1f}, CMI {data["conditional_mutual_information"]:.4f}"|'
        lines.append(f"  {ids[parent]} {arrow} {ids[child]}")
    return "\n".join(lines) + "\n"


def node_link(graph: nx.DiGraph) -> str:
    return json.dumps(nx.node_link_data(graph, edges="edges"), indent=1, ensure_ascii=False) + "\n"


def gml(graph: nx.DiGraph) -> str:
    return "\n".join(nx.generate_gml(graph)) + "\n"


def graphml(graph: nx.DiGraph) -> str:
    check_xml(graph)
    return XML_HEADER + "\n".join(nx.generate_graphml(graph)) + "\n"


def gexf(graph: nx.DiGraph) -> str:
    check_xml(graph)
    return XML_HEADER + "\n".join(nx.generate_gexf(graph)) + "\n"


XML_HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n'


def check_xml(texts: Iterable[str]) -> None:
    for text in texts:
        if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", text):
            raise BanlearnError(f"XML can't hold the control character in {text!r}. Rename it, or use another format.")
