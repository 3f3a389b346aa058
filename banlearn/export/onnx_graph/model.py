"""The graph: from the raw columns to their codes, the classes' scores, and then the label and the probabilities."""

import json

import numpy as np

from banlearn.data.cells import plain
from banlearn.errors import BanlearnError
from banlearn.export.huge_numbers import check_exact_numbers
from banlearn.export.onnx_graph.builder import Builder
from banlearn.export.onnx_graph.levels import codes_of
from banlearn.export.onnx_graph.summing import joint_of
from banlearn.export.tabulation import Tabulation
from banlearn.inference.factors import TINY
from banlearn.model.model import Model
from banlearn.version import __version__

OPSETS = {"": 20, "ai.onnx.ml": 4}
IR_VERSION = 9  # It is the oldest that has those.
OUTPUTS = ("label", "probabilities")


def to_onnx(model: Model) -> bytes:
    attributes = model.schema.attributes
    _check_names(model.schema.names)
    check_exact_numbers(model.schema)
    tabulation = Tabulation.of(model.network)
    graph = Builder(model.schema.names)
    columns = [codes_of(graph, each, gap) for each, gap in zip(attributes, tabulation.gap_codes, strict=True)]
    codes = graph("Concat", *(graph("Unsqueeze", column, [0]) for column in columns), axis=0)
    scores = joint_of(graph, tabulation, codes)
    if model.calibration.overlap:
        scores = _calibrated(graph, model, scores, graph("Less", codes, np.array(tabulation.gap_codes)[:, None]))
    probabilities = graph("Softmax", scores, output="probabilities")
    merits = probabilities if model.costs is None else graph("MatMul", probabilities, -model.costs)
    labels = _labels(model)
    graph("Gather", labels, graph("ArgMax", merits, axis=1, keepdims=0), output="label")

    helper = graph.onnx.helper
    inputs = [graph.declared(each.name, object if each.kind == "text" else float, ["rows"]) for each in attributes]
    outputs = [
        graph.declared("label", labels.dtype, ["rows"]),
        graph.declared("probabilities", float, ["rows", len(labels)]),
    ]
    whole = helper.make_model(
        helper.make_graph(graph.nodes, "banlearn", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="banlearn",
        producer_version=__version__,
    )
    helper.set_model_props(whole, {"classes": json.dumps(labels.tolist())})
    return whole.SerializeToString()


def _check_names(names: list[str]) -> None:
    if not names:
        raise BanlearnError("The model has no attributes, so an ONNX graph would have no input.")
    if unusable := [name for name in names if name in (*OUTPUTS, "")]:
        raise BanlearnError(f"An ONNX input can't be named {unusable[0]!r}. Rename that column, and fit again.")


def _calibrated(graph: Builder, model: Model, joint: str, is_present: str) -> str:
    """ln P(c) + ln P(findings | c) / (1 + overlap · (k − 1)), where k = (Σw)² / Σw² over the present attributes."""
    weights = model.calibration.weights[None]
    present = graph.cast(is_present, float)
    total, squares = graph("MatMul", weights, present), graph("MatMul", weights**2, present)
    n_findings = graph("Max", graph("Div", graph("Mul", total, total), graph("Max", squares, TINY)), 1.0)
    divisors = graph("Add", graph("Mul", graph("Sub", n_findings, 1.0), float(model.calibration.overlap)), 1.0)
    evidence = graph("Sub", joint, model.log_class_prior)
    return graph("Add", graph("Div", evidence, graph("Transpose", divisors)), model.log_class_prior)


def _labels(model: Model) -> np.ndarray:
    labels = [plain(label) for label in model.classes]
    return np.array(labels, object if isinstance(labels[0], str) else None)
