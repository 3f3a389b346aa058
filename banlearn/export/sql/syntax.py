"""Pieces of SQL that every engine writes alike, and the chain of layers that makes a query."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from textwrap import fill

LINE = 110  # The characters in a line of listed columns.

_QUOTED = r""""[^"]*"|'[^']*'|--[^\n]*"""  # Names, texts and comments.


@dataclass(frozen=True)
class Layer:
    """A named SELECT from the layer before it, which adds `columns` or replaces those of the same name."""

    name: str
    columns: Mapping[str, str]
    comment: str = ""
    clause: str = ""  # It follows the layer's FROM.
    joined: frozenset[str] = frozenset()  # The columns that the clause brings.

    @property
    def is_row_by_row(self) -> bool:
        return not self.clause and not any("OVER" in _words_in([each]) for each in self.columns.values())


def chained(source: str, layers: Sequence[Layer], results: Sequence[str], ending: str, fence: str) -> str:
    """One query, in which each layer passes on only the columns that a later one reads.

    The `fence` keeps an engine from pasting a layer's expressions into each place that reads them.
    """
    known = {name for layer in layers for name in (*layer.columns, *layer.joined)}
    wanted = _words_in([*results, ending]) & known
    parts = []
    sources = [source, *(layer.name for layer in layers)]
    for layer, previous in reversed(list(zip(layers, sources, strict=False))):
        added = {name: expression for name, expression in layer.columns.items() if name in wanted}
        passed = sorted(wanted.difference(added), key=lambda name: (len(name), name))
        columns = [fill(", ".join(passed), LINE)] * bool(passed) + _named(added)
        query = select(columns or ["1 AS unused"], "\n".join(filter(None, [previous, layer.clause, fence])))
        parts.append(_commented(layer, f"{layer.name} AS (\n{indented(query)}\n)"))
        wanted = {*passed, *(_words_in([*added.values(), layer.clause]) & known)} - layer.joined
    return "WITH\n" + ",\n".join(reversed(parts)) + "\n" + select(results, f"{sources[-1]} {ending}".strip())


def as_lateral_joins(layers: Sequence[Layer], fence: str) -> list[Layer]:
    """Fewer layers that give the same columns: one that only adds to each row becomes a join in a later one's FROM."""
    first, *middle, last = layers
    result = [first]
    waiting: list[Layer] = []
    names = set(first.columns)
    for layer in [*middle, last]:
        if layer is not last and layer.columns and layer.is_row_by_row and names.isdisjoint(layer.columns):
            waiting.append(layer)
        else:
            joins = [_lateral_join(each, fence) for each in waiting]
            joined = frozenset(name for each in waiting for name in each.columns)
            result.append(replace(layer, clause="\n".join([*joins, layer.clause]).strip(), joined=joined))
            waiting = []
        names.update(layer.columns)
    return result


def _lateral_join(layer: Layer, fence: str) -> str:
    columns = indented(",\n".join(_named(layer.columns)))
    return _commented(layer, f"CROSS JOIN LATERAL (SELECT\n{columns}\n{fence}) AS {layer.name}")


def _named(columns: Mapping[str, str]) -> list[str]:
    return [f"{expression} AS {name}" for name, expression in columns.items()]


def _commented(layer: Layer, text: str) -> str:
    return f"-- {layer.comment}\n{text}" if layer.comment else text


def _words_in(expressions: Iterable[str]) -> set[str]:
    return {name for expression in expressions for name in re.findall(rf"{_QUOTED}|(\w+)", expression)}


def select(columns: Iterable[str], source: str) -> str:
    listed = ",\n".join(columns)
    return f"SELECT\n{indented(listed)}\nFROM {source}"


def case(subject: str, branches: Iterable[tuple[object, object]], otherwise: object = None) -> str:
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    if not lines:
        return "NULL" if otherwise is None else str(otherwise)
    lines += [] if otherwise is None else [f"ELSE {otherwise}"]
    return "\n".join([f"CASE {subject}".strip(), *map(indented, lines), "END"])


def either(condition: str, then: object, otherwise: object = "NULL") -> str:
    return f"CASE WHEN {condition} THEN {then} ELSE {otherwise} END"


def joined(terms: Sequence[str], operator: str = "+", most: int = 16) -> str:
    """A long run is grouped in parentheses, since engines parse it to a tree as deep as it is long."""
    if len(terms) > most:
        groups = [f"({joined(terms[k : k + most], operator)})" for k in range(0, len(terms), most)]
        return joined(groups, operator)
    on_one_line = f" {operator} ".join(terms)
    return on_one_line if len(on_one_line) <= LINE else f"\n{operator} ".join(terms)


def double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def as_text(expression: str) -> str:
    return f"CAST({expression} AS TEXT)"


def indented(text: str) -> str:
    """A line break inside a quoted name or text is part of it, so only our own are indented."""
    return "  " + re.sub(rf"({_QUOTED})|\n", lambda match: match[1] or "\n  ", text)
