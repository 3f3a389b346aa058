"""Write a model as an ONNX graph of standard operators, from the raw columns to the label and the probabilities.

Likelihoods pass from the leaves to the roots as [c, h, n, level]. A gap is a value that fits every level.
"""

import json
from typing import Any

import numpy as np

from banlearn.data.cells import plain
from banlearn.data.codes import GAP
from banlearn.errors import BanlearnError, require
from banlearn.export.matching import Matching, matchings
from banlearn.model.model import Model
from banlearn.model.subtypes import Subtypes
from banlearn.version import __version__

OPSETS = {"": 18, "ai.onnx.ml": 4}
IR_VERSION = 9  # the oldest that has those
OUTPUTS = ("label", "probabilities")
FLOOR = 1e-150  # for a probability of 0; the product of two is still a float


class _Graph:
    """Adds a node for each call. An argument is a node's result, or an array that becomes a constant."""

    def __init__(self, taken: list[str]) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.prefix = "ban_"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "_"

    def __call__(self, operator: str, *arguments: Any, output: str = "", **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in arguments]
        output = output or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(self.onnx.numpy_helper.from_array(array, f"{self.prefix}constant_{len(self.constants)}"))
        return self.constants[-1].name

    def looked_up(self, keys: str, table: dict[Any, int], otherwise: int) -> str:
        as_tensor = self.onnx.numpy_helper.from_array
        is_text = isinstance(next(iter(table)), str)
        return self(
            "LabelEncoder",
            keys,
            domain="ai.onnx.ml",
            keys_tensor=as_tensor(np.array(list(table), object if is_text else float)),
            values_tensor=as_tensor(np.array(list(table.values()), np.int64)),
            default_tensor=as_tensor(np.array([otherwise], np.int64)),
        )


def to_onnx(model: Model) -> bytes:
    names = model.schema.names
    if not names:
        raise BanlearnError("The model has no attributes, so an ONNX graph would have no input.")
    if unusable := [name for name in names if name in (*OUTPUTS, "")]:
        raise BanlearnError(f"An ONNX input can't be named {unusable[0]!r}. Rename that column, and fit again.")
    graph = _Graph(names)
    levels = [_level(graph, each) for each in matchings(model)]
    probabilities = _probabilities(graph, _scores(graph, model, levels))
    merits = probabilities if model.costs is None else graph("MatMul", probabilities, -model.costs)
    labels = _labels(model)
    graph("Gather", labels, graph("ArgMax", merits, axis=1, keepdims=0), output="label")

    helper = graph.onnx.helper

    def declared(name: str, dtype: Any, *shape: int) -> Any:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), ["rows", *shape])

    inputs = [declared(each.name, object if each.kind == "text" else float) for each in model.schema.attributes]
    outputs = [declared("label", labels.dtype), declared("probabilities", float, len(labels))]
    whole = helper.make_model(
        helper.make_graph(graph.nodes, "banlearn", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="banlearn",
        producer_version=__version__,
    )
    helper.set_model_props(whole, {"classes": json.dumps(labels.tolist())})
    return whole.SerializeToString()


def _labels(model: Model) -> np.ndarray:
    labels = [plain(label) for label in model.classes]
    return np.array(labels, object if isinstance(labels[0], str) else None)


def _level(graph: _Graph, matching: Matching) -> str:
    """Each row's level, or GAP."""
    attribute = matching.attribute
    column = attribute.name
    if attribute.kind == "text":
        return graph.looked_up(column, matching.exact, attribute.unseen_code)
    level: Any = np.int64(attribute.unseen_code)
    if matching.cuts is not None:
        is_above = graph("Greater", graph("Unsqueeze", column, [1]), np.array([*matching.cuts, np.inf]))
        level = graph("ReduceSum", graph("Cast", is_above, to=graph.onnx.TensorProto.INT64), [1], keepdims=0)
    if matching.exact:
        no_match = attribute.n_levels
        found = graph.looked_up(column, matching.exact, no_match)
        level = graph("Where", graph("Equal", found, np.int64(no_match)), level, found)
    return graph("Where", graph("IsNaN", column), np.int64(attribute.gap_code), level)


def _scores(graph: _Graph, model: Model, levels: list[str]) -> str:
    """scores[c, h, n, 1]: ln P(c, h, the row's values), up to a constant."""
    network = model.forest_network
    subtypes = model.forest_subtypes or Subtypes.none(model.schema.n_levels)
    bias = network.log_prior[:, None] + subtypes.bias
    logs = []
    messages: dict[int, str] = {}
    for i in network.forest.upward:
        tilt = subtypes.tilts[i]
        peak = tilt.max(2, keepdims=True)
        bias += peak[:, :, 0]
        level = graph("Unsqueeze", levels[i], [1])
        fits = graph("Or", graph("Equal", level, np.arange(tilt.shape[2])), graph("Equal", level, np.int64(GAP)))
        tilted = np.maximum(np.exp(tilt - peak), FLOOR)[:, :, None]
        below = graph("Mul", graph("Cast", fits, to=graph.onnx.TensorProto.DOUBLE), tilted)
        for child in network.forest.children[i]:
            below = graph("Mul", below, messages[child])
            total = graph("ReduceSum", below, [3])
            below = graph("Div", below, total)
            logs.append(graph("Log", total))
        messages[i] = graph("MatMul", below, np.maximum(network.tables[i], FLOOR).swapaxes(1, 2)[:, None])
    logs += [graph("Log", messages[root]) for root in network.forest.roots]
    return graph("Sum", bias[:, :, None, None], *logs)


def _probabilities(graph: _Graph, scores: str) -> str:
    chances = graph("Exp", graph("Sub", scores, graph("ReduceMax", scores, [0, 1])))
    by_class = graph("Transpose", graph("ReduceSum", chances, [1, 3], keepdims=0))
    return graph("Div", by_class, graph("ReduceSum", by_class, [1]), output="probabilities")
