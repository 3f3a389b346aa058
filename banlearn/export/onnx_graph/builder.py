"""Build an ONNX graph by calling its operators as if they were functions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from banlearn.errors import require


class Builder:
    """Adds a node for each call. An argument is a node's result, or an array that becomes a constant."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        prefix = "ban_"
        while any(name.startswith(prefix) for name in taken):
            prefix += "_"
        self._names = (f"{prefix}{k}" for k in count())

    def __call__(self, operator: str, *arguments: Any, output: str = "", **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self.constant(each) for each in arguments]
        output = output or next(self._names)
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, array: Any) -> str:
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(array), next(self._names)))
        return self.constants[-1].name

    def declared(self, name: str, dtype: Any, shape: Sequence[int | str] | None = None) -> Any:
        return self.onnx.helper.make_tensor_value_info(name, self._type(dtype), shape)

    def cast(self, tensor: str, dtype: Any) -> str:
        return self("Cast", tensor, to=self._type(dtype))

    def looked_up(self, keys: str, table: Mapping[Any, int], otherwise: int) -> str:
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

    def mended(self, tensor: str, dtype: Any, needs_it: str, mend: Callable[[str], str]) -> str:
        """The tensor, with other entries in the rows that need it. `mend` gives those from the rows' positions."""
        rows = self("Reshape", self("NonZero", needs_it), [-1])
        any_row = self("Greater", self("Size", rows), np.int64(0))
        changed = self._subgraph(lambda: self("ScatterND", tensor, self("Unsqueeze", rows, [1]), mend(rows)), dtype)
        unchanged = self._subgraph(lambda: self("Identity", tensor), dtype)
        return self("If", any_row, then_branch=changed, else_branch=unchanged)

    def in_blocks(self, codes: str, most_rows: int, function: Callable[[str], str]) -> str:
        """A function from codes[attribute, n] to results[n, k], run on so many rows at a time to bound its memory."""
        n_rows = self("Shape", codes, start=1)
        some_rows = self("Max", n_rows, [1])
        n_blocks = self("Div", self("Add", some_rows, [most_rows - 1]), [most_rows])
        size = self("Div", self("Add", some_rows, self("Sub", n_blocks, [1])), n_blocks)
        padding = self("Concat", [0, 0, 0], self("Sub", self("Mul", n_blocks, size), n_rows), axis=0)
        blocks = self("Reshape", self("Pad", codes, padding), self("Concat", [0], n_blocks, size, axis=0))
        block = next(self._names)
        body = self._subgraph(lambda: function(block), float, [self.declared(block, np.int64)])
        results = self("Scan", self("Transpose", blocks, perm=[1, 0, 2]), body=body, num_scan_inputs=1)
        return self("Slice", self("Flatten", results, axis=2), [0], n_rows)

    def _subgraph(self, build: Callable[[], str], dtype: Any, inputs: Sequence[Any] = ()) -> Any:
        outer, self.nodes = self.nodes, []
        result = self.declared(build(), dtype)
        inner, self.nodes = self.nodes, outer
        return self.onnx.helper.make_graph(inner, next(self._names), inputs, [result])

    def _type(self, dtype: Any) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
