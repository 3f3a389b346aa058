"""Write a model as an ONNX graph of standard operators. `model` has the steps."""

from banlearn.export.onnx_graph.model import to_onnx

__all__ = ["to_onnx"]
