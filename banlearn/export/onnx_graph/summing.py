"""From the rows' codes to ln P(class, row), by the tables and sums of a `Tabulation`.

A sum works on tensors of logs as [class, subtype, each variable's levels, row]. The rows come last, since a runtime's
loops are quick only along the last axis.
"""

from collections.abc import Sequence
from functools import partial, reduce
from math import prod
from operator import add
from typing import NamedTuple

import numpy as np

from banlearn.export.onnx_graph.builder import Builder
from banlearn.export.tabulation import Route, Sum, Tabulation, attribute_of, is_coded
from banlearn.inference.factors import FIRST_LEVEL_AXIS, TINY, Factor

BLOCK_NUMBERS = 2**17  # A block's largest tensor has about this many, which stay in cache.


class Logs(NamedTuple):
    """A tensor, and the variables of its middle axes."""

    tensor: str
    variables: tuple[int, ...]


def joint_of(graph: Builder, tabulation: Tabulation, codes: str) -> str:
    """joint[n, c], up to a constant for each row, from codes[attribute, n]."""

    def of_block(block: str) -> str:
        joint = _Rows(graph, tabulation, block).joint(tabulation.short)
        if not tabulation.watched:
            return joint
        gap_codes = np.array(tabulation.gap_codes)[tabulation.watched, None]
        is_gap = graph("Equal", graph("Gather", block, tabulation.watched), gap_codes)
        has_gap = graph.cast(graph("ReduceMax", graph.cast(is_gap, np.int32), [0], keepdims=0), bool)
        return graph.mended(joint, float, has_gap, partial(by_long_route, block))

    def by_long_route(block: str, rows: str) -> str:
        widest = max((_widest(tabulation, step) for step in tabulation.long.sums), default=1)
        return graph.in_blocks(
            graph("Gather", block, rows, axis=1),
            _block_rows(tabulation.long, widest),
            lambda part: _Rows(graph, tabulation, part).joint(tabulation.long),
        )

    return graph.in_blocks(codes, _block_rows(tabulation.short, 1), of_block)


def _block_rows(route: Route, cells: int) -> int:
    return max(1, BLOCK_NUMBERS // (prod(route.components) * cells))


def _widest(tabulation: Tabulation, step: Sum) -> int:
    """The most cells in a tensor of the step, for a row and a component. A pair's table is in no such tensor."""
    sizes = [tabulation.n_levels[i] for i in (step.variable, *step.separator)]
    return prod(sizes) if len(step.separator) > 1 else max(sizes)


class _Rows:
    """A block of rows."""

    def __init__(self, graph: Builder, tabulation: Tabulation, block: str) -> None:
        self.graph = graph
        self.tabulation = tabulation
        self.codes = [graph("Gather", block, np.int64(i)) for i in range(len(tabulation.n_levels))]

    def joint(self, route: Route) -> str:
        """[n, c]"""
        graph = self.graph
        messages: dict[Sum, Logs] = {}
        for step in route.sums:
            messages[step] = self._message(step, [messages[each] for each in step.inputs])
        scores = self._added([self._entries(table) for table in route.tables])
        if ends := [message.tensor for message in messages.values() if not message.variables]:
            scores = graph("Add", scores, graph("Transpose", self._added(ends), perm=[2, 0, 1]))
        if route.components[1] == 1:
            return graph("Squeeze", scores, [2])
        peak = graph("ReduceMax", scores, [2])
        total = graph("ReduceSum", graph("Exp", graph("Sub", scores, peak)), [2])
        return graph("Squeeze", graph("Add", graph("Log", total), peak), [2])

    def _added(self, tensors: Sequence[str]) -> str:
        return reduce(partial(self.graph, "Add"), tensors)

    def _places(self, table: Factor, variables: Sequence[int]) -> str:
        """Each row's position among the combinations of those variables of the table."""
        if not variables:
            return self.graph("Mul", self.codes[0], np.int64(0))
        places = self.codes[attribute_of(variables[0])]
        for variable in variables[1:]:
            length = np.int64(table.logs.shape[table.axis(variable)])
            places = self.graph("Add", self.graph("Mul", places, length), self.codes[attribute_of(variable)])
        return places

    def _entries(self, table: Factor) -> str:
        """[n, c, h]. A gap is out of a table's range only in the rows that another route will answer."""
        cells = table.logs.reshape(*table.logs.shape[:FIRST_LEVEL_AXIS], -1).transpose(2, 0, 1)
        places = self.graph("Min", self._places(table, table.variables), np.int64(len(cells) - 1))
        return self.graph("Gather", cells, places)

    def _by_row(self, table: Factor, scope: Sequence[int]) -> Logs:
        """The table at each row's codes, over the levels of its other variables."""
        coded = [variable for variable in table.variables if is_coded(variable)]
        free = tuple(variable for variable in scope if variable in table.variables)
        logs = table.over([*free, *coded])
        cells = logs.reshape(*logs.shape[: FIRST_LEVEL_AXIS + len(free)], -1)
        if not coded:
            return Logs(self.graph.constant(cells), free)
        return Logs(self.graph("Gather", cells, self._places(table, coded), axis=-1), free)

    def _evidence(self, i: int) -> Logs:
        """0 at the levels that each row allows, and −∞ at the others. A gap allows them all."""
        graph, code = self.graph, self.codes[i]
        is_level = graph("Equal", code, np.arange(self.tabulation.n_levels[i])[None, None, :, None])
        is_allowed = graph("Or", is_level, graph("Equal", code, np.int64(self.tabulation.gap_codes[i])))
        return Logs(graph("Where", is_allowed, 0.0, -np.inf), (i,))

    def _over(self, logs: Logs, variables: Sequence[int]) -> str:
        lacking = [FIRST_LEVEL_AXIS + k for k, variable in enumerate(variables) if variable not in logs.variables]
        return self.graph("Unsqueeze", logs.tensor, lacking) if lacking else logs.tensor

    def _message(self, step: Sum, inputs: list[Logs]) -> Logs:
        """What differs by row is added up as logs. The tables that all rows share then multiply it as one matrix."""
        graph = self.graph
        scope = (*step.separator, step.variable)
        shared = [
            table for table in step.tables if len(table.variables) > 1 and not any(map(is_coded, table.variables))
        ]
        parts = [
            self._evidence(step.variable),
            *(self._by_row(t, scope) for t in step.tables if t not in shared),
            *inputs,
        ]
        own = tuple(variable for variable in scope if any(variable in part.variables for part in parts))
        logs = self._added([self._over(part, own) for part in parts])
        peak = graph("ReduceMax", logs, [-2])
        chances = graph("Exp", graph("Sub", logs, peak))
        peak = self._over(Logs(graph("Squeeze", peak, [-2]), own[:-1]), step.separator)
        if not shared:
            return Logs(graph("Add", graph("Log", graph("ReduceSum", chances, [-2], keepdims=0)), peak), step.separator)
        matrix = reduce(add, shared).over(scope)
        highest = matrix.max(-1, keepdims=True)
        sums = self._product(np.maximum(np.exp(matrix - highest), TINY), Logs(chances, own), scope)
        return Logs(self._added([graph("Log", sums), peak, graph.constant(highest)]), step.separator)

    def _product(self, matrix: np.ndarray, chances: Logs, scope: tuple[int, ...]) -> str:
        """Σₓ matrix[c, h, ..., s, x] · chances[c, h, ..., x, n], where s is the last variable of the separator."""
        graph = self.graph
        if scope[-2] not in chances.variables:
            return graph("MatMul", matrix, self._over(chances, (*scope[:-2], scope[-1])))
        return graph("Squeeze", graph("MatMul", matrix[..., None, :], self._over(chances, scope)), [-2])
