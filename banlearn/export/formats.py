"""Pick a writer by the file's suffix."""

from pathlib import Path
from typing import Any

from banlearn import atomic
from banlearn.errors import BanlearnError, require
from banlearn.export import graphs, networks
from banlearn.export.onnx_graph import to_onnx
from banlearn.export.sql.query import to_sql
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
EXTRAS = {**dict.fromkeys(PICTURES, ("matplotlib", "plot")), ".sql": ("sqlglot", "sql"), ".onnx": ("onnx", "onnx")}


def export_format(path: atomic.AnyPath, choices: tuple[str, ...] = (*GRAPHS, *NETWORKS, *EXTRAS)) -> str:
    """The suffix, if it is one that can be written here."""
    suffix = Path(path).suffix.lower()
    if suffix not in choices:
        raise BanlearnError(f"The suffix of {str(path)!r} picks the format, and must be one of {' '.join(choices)}.")
    if suffix in EXTRAS:
        require(*EXTRAS[suffix])
    return suffix


def export(model: Model, path: atomic.AnyPath, **sql_options: Any) -> dict[str, Any] | None:
    suffix = export_format(path)
    if suffix == ".sql":
        atomic.write(path, to_sql(model, **sql_options) + ";\n")
        return None
    if sql_options:
        raise BanlearnError(f"`{min(sql_options)}=` is only for a .sql file.")
    if suffix == ".onnx":
        atomic.write(path, to_onnx(model))
        return None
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
