"""From a row's codes to ln P(class, row), by the tables and sums of a `Tabulation`.

All tables stand end to end in one array, `numbers`, so the query's expressions don't grow with the levels, classes or
subtypes, and no step needs a join. A row has a *place* in each table: where the entries for its codes begin, with each
gap taken as the first level. An attribute's *width* in a row is its number of levels if it is a gap, and otherwise 1.
A sum's message is an array in a column, whose shape is the components by the widths of its separator.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from math import ceil, prod

import numpy as np

from banlearn.export.sql.dialects import Dialect
from banlearn.export.sql.syntax import Layer, case, either, joined
from banlearn.export.tabulation import Route, Sum, Tabulation, attribute_of, is_coded
from banlearn.inference.factors import FIRST_LEVEL_AXIS, Factor

Offsets = Mapping[int, str]  # By attribute, a number below its width: the level to try for a gap, and otherwise 0.


class Summing:
    """Reads code_0, code_1 and so on, and gives joint_0, joint_1 and so on."""

    def __init__(self, tabulation: Tabulation, dialect: Dialect) -> None:
        self.tabulation = tabulation
        self.dialect = dialect
        tables = dict.fromkeys(tabulation.short.all_tables + tabulation.long.all_tables)
        self.places = {table: f"place_{k}" for k, table in enumerate(tables)}
        self.inner: dict[Sum, Sum] = {}  # A sum's expression may hold that of one of its inputs.
        self.sums_by_layer = self._sums_by_layer()

    def layers(self) -> list[Layer]:
        short, long = self.tabulation.short, self.tabulation.long
        layers = [Layer("ban_places", self._row_columns(), "The model's tables, and the row's place in each.")]
        if self.tabulation.watched:
            lookups = {"looked_up": either("NOT has_gap", self._scores(short))}
            layers.append(Layer("ban_lookups", lookups, "A complete row needs only a lookup in each table."))
        for k, sums in enumerate(self.sums_by_layer):
            messages = {_message_name(step): either("has_gap", self._with_inner(step)) for step in sums}
            layers.append(Layer(f"ban_sums_{k}", messages, "Sum out the gaps of the other rows." * (k == 0)))
        scores = either("has_gap", self._scores(long), "looked_up") if self.tabulation.watched else self._scores(long)
        joints = {f"joint_{c}": self._joint(c) for c in range(long.components[0])}
        return [
            *layers,
            Layer("ban_components", {"components": scores}, "The score of each class, with each of its subtypes."),
            Layer("ban_joints", joints, "ln P(class, row), up to a constant."),
        ]

    def _sums_by_layer(self) -> list[list[Sum]]:
        """A sum comes in the layer after its inputs. To make fewer layers, it may hold its last input instead."""
        sums = self.tabulation.long.sums
        most_nested = ceil(max((step.depth for step in sums), default=0) / self.dialect.most_layers_of_sums)
        layer: dict[Sum, int] = {}
        nested = dict.fromkeys(sums, 1)
        for step in sums:
            layer[step] = 1 + max(map(layer.__getitem__, step.inputs), default=-1)
            latest = [each for each in step.inputs if layer[each] == layer[step] - 1]
            if len(latest) == 1 and nested[latest[0]] < most_nested:
                self.inner[step] = latest[0]
                layer[step] -= 1
                nested[step] += nested[latest[0]]
        by_layer = defaultdict(list)
        for step in sums:
            if step not in self.inner.values():
                by_layer[layer[step]].append(step)
        return [by_layer[k] for k in sorted(by_layer)]

    def _row_columns(self) -> dict[str, str]:
        tabulation = self.tabulation
        is_gap = {i: f"code_{i} = {tabulation.gap_codes[i]}" for i in tabulation.watched}
        columns = {"has_gap": joined([*is_gap.values()], "OR")} if is_gap else {}
        for i in (step.variable for step in tabulation.long.sums):
            columns[f"width_{i}"] = either(is_gap[i], tabulation.n_levels[i], 1)
        starts = accumulate((table.logs.size for table in self.places), initial=0)
        for (table, name), start in zip(self.places.items(), starts, strict=False):
            terms = [f"{self._code(variable)} * {stride}" for variable, stride in _strides(table).items()]
            columns[name] = " + ".join([str(start), *terms])
        numbers = np.concatenate([np.moveaxis(table.logs, (0, 1), (-2, -1)).ravel() for table in self.places])
        return {**columns, "numbers": self.dialect.constants(numbers)}

    def _code(self, variable: int) -> str:
        i = attribute_of(variable)
        return f"code_{i}" if is_coded(variable) else f"code_{i} % {self.tabulation.gap_codes[i]}"

    def _scores(self, route: Route) -> str:
        """An array of each component's score."""

        def score(component: str) -> str:
            ends = [self._input(step, component, {}) for step in route.sums if not step.separator]
            return joined([*(self._entry(table, route, component, {}) for table in route.tables), *ends])

        return self.dialect.array(prod(route.components), "k", score)

    def _joint(self, c: int) -> str:
        def over_subtypes(route: Route) -> str:
            n_subtypes = route.components[1]
            if n_subtypes == 1:
                return self.dialect.entry("components", str(c))
            first = c * n_subtypes
            return self.dialect.log_sum(n_subtypes, "h", lambda h: self.dialect.entry("components", f"{first} + {h}"))

        short, long = over_subtypes(self.tabulation.short), over_subtypes(self.tabulation.long)
        return short if short == long else either("has_gap", long, short)

    def _with_inner(self, step: Sum) -> str:
        if (inner := self.inner.get(step)) is None:
            return self._message(step)
        return self.dialect.let(self._with_inner(inner), _message_name(inner), lambda _: self._message(step))

    def _message(self, step: Sum) -> str:
        route, variable = self.tabulation.long, step.variable
        length = " * ".join([str(prod(route.components)), *(f"width_{i}" for i in step.separator)])

        def term(position: str, level: str | None = None) -> str:
            component, offsets = self._taken_apart(position, step.separator)
            offsets |= {} if level is None else {variable: level}
            entries = [self._entry(table, route, component, offsets) for table in step.tables]
            return joined([*entries, *(self._input(each, component, offsets) for each in step.inputs)])

        def over_levels(position: str) -> str:
            return self.dialect.log_sum(self.tabulation.n_levels[variable], "x", lambda level: term(position, level))

        picked, summed = (self.dialect.array(length, "k", each) for each in (term, over_levels))
        return case(f"width_{variable}", [(1, picked)], summed)

    def _taken_apart(self, position: str, separator: tuple[int, ...]) -> tuple[str, dict[int, str]]:
        """The component and the offsets that a position in a message stands for."""
        offsets = {}
        for i in reversed(separator):
            offsets[i] = f"({position} % width_{i})"
            position = f"({position} {self.dialect.whole_division} width_{i})"
        return position, offsets

    def _input(self, step: Sum, component: str, offsets: Offsets) -> str:
        position = component
        for i in step.separator:
            if i in offsets:
                position = f"({position} * width_{i} + {offsets[i]})"
        return self.dialect.entry(_message_name(step), position)

    def _entry(self, table: Factor, route: Route, component: str, offsets: Offsets) -> str:
        terms = [self.places[table]]
        terms += [
            f"{offsets[variable]} * {stride}" for variable, stride in _strides(table).items() if variable in offsets
        ]
        return self.dialect.entry("numbers", " + ".join(terms + self._within_cell(table, route, component)))

    def _within_cell(self, table: Factor, route: Route, component: str) -> list[str]:
        """A table may be the same for all classes, or for all subtypes."""
        n_classes, n_subtypes = route.components
        shape = table.logs.shape[:FIRST_LEVEL_AXIS]
        if shape == route.components:
            return [component]
        if shape == (n_classes, 1):
            return [f"{component} {self.dialect.whole_division} {n_subtypes}"]
        return [f"{component} % {n_subtypes}"] if shape == (1, n_subtypes) else []


def _message_name(step: Sum) -> str:
    return f"message_{step.variable}"


def _strides(table: Factor) -> dict[int, int]:
    """How far apart each variable's levels are in `numbers`, where the components of a cell stand side by side."""
    n_components = prod(table.logs.shape[:FIRST_LEVEL_AXIS])
    return {variable: n_components * prod(table.n_levels[k + 1 :]) for k, variable in enumerate(table.variables)}
