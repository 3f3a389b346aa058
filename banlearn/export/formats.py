"""Pick a writer by the file's suffix."""

from pathlib import Path
from typing import Any

import pandas as pd

from banlearn import atomic
from banlearn.errors import BanlearnError, require, warn
from banlearn.export import graphs, networks
from banlearn.export.dot import dot
from banlearn.export.mermaid import mermaid
from banlearn.export.model_file import holds_a_model
from banlearn.export.onnx_graph import to_onnx
from banlearn.export.sql.query import to_sql
from banlearn.model.model import Model
from banlearn.report.pictures import canvas, network

GRAPHS = {
    ".dot": dot,
    ".graphml": graphs.graphml,
    ".gexf": graphs.gexf,
    ".gml": graphs.gml,
    ".json": graphs.node_link,
    ".mmd": mermaid,
}
NETWORKS = {".bif": networks.bif, ".xmlbif": networks.xmlbif, ".net": networks.net, ".xdsl": networks.xdsl}
PICTURES = (".svg", ".png", ".pdf")
EXTRAS = {**dict.fromkeys(PICTURES, ("matplotlib", "plot")), ".sql": ("sqlglot", "sql"), ".onnx": ("onnx", "onnx")}


def export_format(path: atomic.AnyPath, choices: tuple[str, ...] = (*GRAPHS, *NETWORKS, *EXTRAS)) -> str:
    """The suffix, if it is one that can be written here."""
    suffix = Path(path).suffix.lower()
    if suffix not in choices:
        raise BanlearnError(f"The suffix of {str(path)!r} picks the format, and must be one of {' '.join(choices)}.")
    if suffix in EXTRAS:
        require(*EXTRAS[suffix])
    if holds_a_model(path):
        raise BanlearnError(f"{path} is a saved model, which an export would destroy. Choose another name.")
    return suffix


def export(
    model: Model, path: atomic.AnyPath, strengths: pd.DataFrame | None = None, **sql_options: Any
) -> dict[str, Any] | None:
    """Only graphs and pictures have a place for the arcs' `strengths`."""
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
        if model.calibration.overlap:
            warn(
                f"A {suffix} file can't hold the calibration, so other tools will give the answers of "
                "`calibrate=False`, which are surer on several findings. SQL and ONNX keep it."
            )
        return names
    graph = model.structure.to_networkx(strengths)
    if suffix in PICTURES:
        atomic.write(path, canvas.render(network.draw(graph, canvas.new_figure()), suffix[1:]))
    else:
        atomic.write(path, GRAPHS[suffix](graph))
    return None
