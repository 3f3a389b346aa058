"""Pick a writer by the file's suffix."""

from pathlib import Path
from typing import Any

from banlearn import atomic
from banlearn.errors import BanlearnError, require
from banlearn.export import graphs, networks
from banlearn.model.model import Model
from banlearn.report.pictures import canvas, network

GRAPHS = {
    ".dot": graphs.dot,
    ".graphml": graphs.graphml,
    ".gexf": graphs.gexf,
    ".gml": graphs.gml,
    ".json": graphs.node_link,
    ".mmd": graphs.mermaid,
}
NETWORKS = {".bif": networks.bif, ".xmlbif": networks.xmlbif, ".net": networks.net, ".xdsl": networks.xdsl}
PICTURES = (".svg", ".png")


def export_format(path: atomic.AnyPath, choices: tuple[str, ...] = (*GRAPHS, *NETWORKS, *PICTURES)) -> str:
    """The suffix, if it is one that can be written here."""
    suffix = Path(path).suffix.lower()
    if suffix not in choices:
        raise BanlearnError(f"The suffix of {str(path)!r} picks the format, and must be one of {' '.join(choices)}.")
    if suffix in PICTURES:
        require("matplotlib", "plot")
    return suffix


def export(model: Model, path: atomic.AnyPath) -> dict[str, Any] | None:
    suffix = export_format(path)
    if suffix in NETWORKS:
        nodes, names = networks.nodes_of(model, plain_names=suffix != ".xmlbif")
        atomic.write(path, NETWORKS[suffix](nodes))
        return names
    graph = model.structure.to_networkx()
    if suffix in PICTURES:
        atomic.write(path, canvas.render(network.draw(graph, canvas.new_figure()), suffix[1:]))
    else:
        atomic.write(path, GRAPHS[suffix](graph))
    return None
