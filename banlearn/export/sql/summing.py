"""The steps that sum out gaps and subtypes, from the leaves to the roots as `model/inference.py` does.

Scores stand in long tables, with a line for each row, class c, subtype h and level x. Each line also carries the
levels of the attributes above it, so that every join is with a small table of constants.
"""

from itertools import product

import numpy as np

from banlearn.export.sql.levels import level_names
from banlearn.export.sql.syntax import Syntax, double, indented, select
from banlearn.model.model import Model
from banlearn.model.network import log

UNION = "\nUNION ALL\n"


class Summing:
    """Its last step, ban_summed, has what each class adds to the scorecard in the rows where there is anything to."""

    def __init__(self, model: Model, syntax: Syntax) -> None:
        self.model = model
        self.syntax = syntax
        self.forest = model.forest_network.forest
        self.subtypes = model.forest_subtypes
        self.levels = [level_names(attribute, syntax) for attribute in model.schema.attributes]
        self.classes = [str(c) for c in range(len(model.classes))]
        self.states = [str(h) for h in range(model.structure.n_subtypes)]
        # In a plain BAN, a gap with nothing under it sums to 1.
        self.summed = [i for i in self.forest.upward if self.subtypes is not None or self.forest.children[i]]

    def steps(self) -> list[str]:
        if not self.summed:
            return []
        steps = [self._open_rows(), *self._constants()]
        steps += [self.syntax.step(f"ban_gap_{i}", self._gap(i), once=True) for i in self.summed]
        return [*steps, self.syntax.step("ban_summed", self._total())]

    def _open_rows(self) -> str:
        """The rows that the scorecard alone can't answer."""
        names = self.model.schema.names
        columns = [f"{self.syntax.name(name)} AS a{i}" for i, name in enumerate(names)]
        source = "ban_levels"
        if self.subtypes is None or self.subtypes.only_for_gaps:
            source += "\nWHERE " + " OR ".join(f"{self.syntax.name(names[i])} IS NULL" for i in self.summed)
        return self.syntax.step("ban_open", select(["ban_row", *columns], source), once=True)

    def _constants(self) -> list[str]:
        steps = []
        for i, table in enumerate(self.model.forest_network.tables):
            parent = self.forest.parents[i]
            if parent is not None or i in self.summed:
                keys = {"c": self.classes, "p": ["''"] if parent is None else self.levels[parent], "x": self.levels[i]}
                steps.append(self._table(f"ban_table_{i}", keys, log(table)))
        if self.subtypes is not None:
            keys = {"c": self.classes, "h": self.states}
            steps.append(self._table("ban_subtypes", keys, self.subtypes.bias))
            for i, tilt in enumerate(self.subtypes.tilts):
                steps.append(self._table(f"ban_tilt_{i}", keys | {"x": self.levels[i]}, tilt))
        return steps

    def _table(self, name: str, keys: dict[str, list[str]], scores: np.ndarray) -> str:
        scores = np.broadcast_to(scores, [*map(len, keys.values())]).ravel()
        entries = [*map(self.syntax.score, scores)]
        entries[0] = double(entries[0])  # the others take its type
        lines = [f"({', '.join(key)}, {entry})" for key, entry in zip(product(*keys.values()), entries, strict=True)]
        return self.syntax.step(f"{name} ({', '.join(keys)}, v)", "VALUES " + ", ".join(lines), once=True)

    def _carried(self, i: int) -> str:
        return ", ".join(["ban_row", *(f"a{above}" for above in self.forest.ancestors(i))])

    def _gap(self, i: int) -> str:
        """In the rows where i is a gap: v = ln Σₓ P(x | p, c)·P(the values under i | x, c), for each possible p."""
        carried = self._carried(i)
        parent = self.forest.parents[i]
        below = (
            f"SELECT {carried}, c, h, x, SUM(v) AS v {_from(UNION.join(self._below(i)))} GROUP BY {carried}, c, h, x"
        )
        table = f"ban_table_{i} AS t ON t.c = q.c AND t.x = q.x"
        terms = f"SELECT {carried}, t.c, h, p, t.v + q.v AS v {_from(below)} JOIN {table}"
        if parent is not None:
            terms += f"\nWHERE a{parent} IS NULL OR a{parent} = p"
        return self._log_sum(terms, f"{carried}, c, h, p")

    def _below(self, i: int) -> list[str]:
        """The scores that depend on the level x which the gap i might have."""
        carried = self._carried(i)
        parts = []
        state, each_state = "0 AS h", ""
        if self.subtypes is not None:
            state, each_state = "h", " JOIN ban_subtypes AS s ON s.c = t.c"
            parts.append(f"SELECT {carried}, c, h, x, v FROM ban_open CROSS JOIN ban_tilt_{i} WHERE a{i} IS NULL")
        for child in self.forest.children[i]:
            source = f"ban_open JOIN ban_table_{child} AS t ON t.x = a{child}{each_state}"
            parts.append(f"SELECT {carried}, t.c, {state}, p AS x, t.v FROM {source} WHERE a{i} IS NULL")
            if child in self.summed:
                parts.append(f"SELECT {carried}, c, h, p AS x, v FROM ban_gap_{child} WHERE a{i} IS NULL")
        return parts

    def _total(self) -> str:
        parts = []
        for i in self.summed:
            parent = self.forest.parents[i]
            known_parent = "" if parent is None else f" WHERE a{parent} IS NOT NULL"
            parts.append(f"SELECT ban_row, c, h, v FROM ban_gap_{i}{known_parent}")
        if self.subtypes is not None:
            parts.append("SELECT ban_row, c, h, v FROM ban_open CROSS JOIN ban_subtypes")
            parts += [f"SELECT ban_row, c, h, v FROM ban_open JOIN ban_tilt_{i} ON x = a{i}" for i in self.summed]
        scores = f"SELECT ban_row, c, SUM(v) AS v {_from(UNION.join(parts))} GROUP BY ban_row, c, h"
        if self.subtypes is not None:
            scores = self._log_sum(scores, "ban_row, c")
        columns = [f"SUM(CASE WHEN c = {c} THEN v END) AS added_{c}" for c in self.classes]
        return f"SELECT ban_row, {', '.join(columns)} {_from(scores)} GROUP BY ban_row"

    def _log_sum(self, query: str, keys: str) -> str:
        """ln Σ exp(v) for each value of the keys."""
        with_peak = f"SELECT {keys}, v, MAX(v) OVER (PARTITION BY {keys}) AS peak {_from(query)}"
        return (
            f"SELECT {keys}, MAX(peak) + LN(SUM({self.syntax.exp('v - peak')})) AS v {_from(with_peak)} GROUP BY {keys}"
        )


def _from(query: str) -> str:
    return f"FROM (\n{indented(query)}\n) AS q"
