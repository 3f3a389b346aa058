"""Write the structure for graph tools. DOT and Mermaid, which are for drawing, have files of their own."""

import json
import re
from collections.abc import Iterable

import networkx as nx

from banlearn.errors import BanlearnError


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
