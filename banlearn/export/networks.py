"""Write the network with its tables, for other Bayesian-network tools."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any
from xml.etree import ElementTree as xml

import numpy as np

from banlearn.export.graphs import XML_HEADER, check_xml
from banlearn.export.identifiers import identifier, renamed
from banlearn.model.model import Model

_NAME_ELEMENT = re.compile(r"(<(?:NAME|OUTCOME|FOR|GIVEN)>)([^<]*)")
_LOOSE_WHITE_SPACE = re.compile(r"[\t\n\r]|(?<!\S) | (?!\S)")


@dataclass(frozen=True)
class Node:
    """`rows` has a distribution per combination of the parents' states, the first parent slowest."""

    name: str
    states: list[str]
    parents: list["Node"]
    rows: np.ndarray


def nodes_of(model: Model, plain_names: bool) -> tuple[list[Node], dict[str, Any]]:
    """The nodes, parents first, and the names that the file gives to each variable and its states."""
    schema, dag = model.schema, model.network.dag
    hidden = [model.structure.subtype_name] if model.structure.n_subtypes > 1 else []

    def in_file(texts: list[str]) -> list[str]:
        if plain_names:
            return renamed(texts, identifier)
        return renamed(texts, lambda text: text if text.strip() else "(empty)", key=str)

    given_names = [*schema.names, schema.target.name, *hidden]
    file_names = dict(zip(given_names, in_file(given_names), strict=True))
    nodes: dict[str, Node] = {}
    n_states: dict[str, int] = {}
    mapping = {}

    def add(name: str, levels: Iterable[object], parent_names: list[str], table: np.ndarray) -> None:
        states = [str(level) for level in levels]
        file_states = in_file(states + ["unused"] * (len(states) == 1))  # some readers need two states
        parents = [nodes[parent] for parent in parent_names]
        sizes = [n_states[parent] for parent in parent_names]
        rows = np.zeros([len(parent.states) for parent in parents] + [len(file_states)])
        rows[..., : len(states)] = table.reshape(*sizes, -1)
        n_states[name] = len(states)
        nodes[name] = Node(file_names[name], file_states, parents, rows.reshape(-1, len(file_states)))
        mapping[name] = {"name": file_names[name], "states": dict(zip(states, file_states, strict=False))}

    add(schema.target.name, model.classes, [], model.class_prior)
    for name in hidden:
        add(
            name,
            range(1, model.structure.n_subtypes + 1),
            [schema.target.name],
            model.probability_table(name).to_numpy(),
        )
    for i in dag.order:
        parent_names = [schema.target.name, *hidden, *(given_names[parent] for parent in dag.parents[i])]
        add(given_names[i], schema.attributes[i].levels, parent_names, model.probabilities[i])
    return list(nodes.values()), mapping


def _numbers(row: np.ndarray, separator: str = " ") -> str:
    return separator.join(map(repr, row.ravel().tolist()))


def bif(nodes: list[Node]) -> str:
    lines = ["network banlearn {", "}"]
    for node in nodes:
        states = ", ".join(node.states)
        lines += [f"variable {node.name} {{", f"  type discrete [ {len(node.states)} ] {{ {states} }};", "}"]
    for node in nodes:
        given = f" | {', '.join(parent.name for parent in node.parents)}" if node.parents else ""
        lines.append(f"probability ( {node.name}{given} ) {{")
        for values, row in zip(product(*(parent.states for parent in node.parents)), node.rows, strict=True):
            condition = f"({', '.join(values)})" if values else "table"
            lines.append(f"  {condition} {_numbers(row, ', ')};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def net(nodes: list[Node]) -> str:
    lines = ["net", "{", "}"]
    for node in nodes:
        states = " ".join(f'"{state}"' for state in node.states)
        lines += [f"node {node.name}", "{", f"  states = ( {states} );", "}"]
    for node in nodes:
        given = f" | {' '.join(parent.name for parent in node.parents)}" if node.parents else ""
        nested = [f"( {_numbers(row)} )" for row in node.rows]
        for parent in reversed(node.parents):
            size = len(parent.states)
            nested = ["(" + "\n    ".join(nested[k : k + size]) + ")" for k in range(0, len(nested), size)]
        lines += [f"potential ( {node.name}{given} )", "{", f"  data = {nested[0]};", "}"]
    return "\n".join(lines) + "\n"


def xmlbif(nodes: list[Node]) -> str:
    root = xml.Element("BIF", VERSION="0.3")
    network = xml.SubElement(root, "NETWORK")
    xml.SubElement(network, "NAME").text = "banlearn"
    for node in nodes:
        check_xml([node.name, *node.states])
        variable = xml.SubElement(network, "VARIABLE", TYPE="nature")
        xml.SubElement(variable, "NAME").text = node.name
        for state in node.states:
            xml.SubElement(variable, "OUTCOME").text = state
    for node in nodes:
        definition = xml.SubElement(network, "DEFINITION")
        xml.SubElement(definition, "FOR").text = node.name
        for parent in node.parents:
            xml.SubElement(definition, "GIVEN").text = parent.name
        xml.SubElement(definition, "TABLE").text = _numbers(node.rows)
    return _NAME_ELEMENT.sub(_with_white_space_kept, _document(root))


def _with_white_space_kept(element: re.Match[str]) -> str:
    """Readers trim white space and join runs of it, but leave it alone where it is written as a reference."""
    return element[1] + _LOOSE_WHITE_SPACE.sub(lambda space: f"&#{ord(space[0])};", element[2])


def xdsl(nodes: list[Node]) -> str:
    root = xml.Element("smile", version="1.0", id="banlearn", numsamples="10000", discsamples="10000")
    container = xml.SubElement(root, "nodes")
    for node in nodes:
        cpt = xml.SubElement(container, "cpt", id=node.name)
        for state in node.states:
            xml.SubElement(cpt, "state", id=state)
        if node.parents:
            xml.SubElement(cpt, "parents").text = " ".join(parent.name for parent in node.parents)
        xml.SubElement(cpt, "probabilities").text = _numbers(node.rows)
    return _document(root)


def _document(root: xml.Element) -> str:
    xml.indent(root)
    return XML_HEADER + xml.tostring(root, encoding="unicode") + "\n"
