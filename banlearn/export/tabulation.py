"""The inference plan as the SQL and ONNX exports run it: small steps are worked out in advance, for every row.

A step's message depends only on the codes of the attributes that have been summed out on the way to it. Where those
have few combinations, the message is a table, and an engine only looks it up. The other steps are left to the engine.

An attribute's gap has the code after its last level here, so that it can be a position in a table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from operator import add

import numpy as np

from banlearn.inference.factors import FIRST_LEVEL_AXIS, Factor, log_sum
from banlearn.inference.network import Network

SMALL_TABLE = 2**12  # A table of up to this many numbers adds little to a query's length.
ALL_SMALL_TABLES = 2**18  # A wide model's attributes share this many.


def coded(attribute: int) -> int:
    """The variable for a row's code, which may be a gap's, where the attribute itself stands for a level."""
    return ~attribute


def is_coded(variable: int) -> bool:
    return variable < 0


def attribute_of(variable: int) -> int:
    return ~variable if is_coded(variable) else variable


@dataclass(frozen=True, eq=False)
class Sum:
    """A step that is left to the engine. It adds up its tables and its inputs' messages, and sums its variable out."""

    variable: int
    separator: tuple[int, ...]
    tables: list[Factor]
    inputs: list["Sum"]

    @cached_property
    def depth(self) -> int:
        """Sums of equal depth don't need each other."""
        return 1 + max((each.depth for each in self.inputs), default=0)


@dataclass(frozen=True)
class Route:
    """A component's score is the sum of a row's entries in the `tables`, and of the sums that have no separator."""

    components: tuple[int, int]
    tables: list[Factor]
    sums: list[Sum]

    @property
    def all_tables(self) -> list[Factor]:
        return [*self.tables, *(table for each in self.sums for table in each.tables)]

    def without_sums(self) -> "Route":
        """For rows in which no variable of a sum is a gap."""
        return Route(self.components, self.all_tables, [])


@dataclass(frozen=True)
class Tabulation:
    """A row takes the `long` route if one of the `watched` attributes is a gap, and otherwise the `short` one."""

    n_levels: tuple[int, ...]
    gap_codes: tuple[int, ...]
    watched: list[int]
    short: Route
    long: Route

    @classmethod
    def of(cls, network: Network, shares: Sequence[np.ndarray] | None = None) -> "Tabulation":
        """Given each attribute's `shares`, the code between its last level and its gap is a typical value's."""
        long = _route(network, shares)
        if network.for_complete_rows is network:
            watched, short = sorted(each.variable for each in long.sums), long
        else:
            watched, short = [*range(len(network.n_levels))], _route(network.for_complete_rows, shares)
        gap_codes = tuple(r + (shares is not None) for r in network.n_levels)
        return cls(network.n_levels, gap_codes, watched, short.without_sums(), long)

    def most_entries(self, variables: Sequence[int]) -> int:
        """In a table over the components and those attributes, in a row of nothing but gaps."""
        return prod(self.long.components) * prod(self.n_levels[i] for i in variables)


def _route(network: Network, shares: Sequence[np.ndarray] | None) -> Route:
    factors = network.factors if shares is None else [_with_typical(factor, shares) for factor in network.factors]
    small = min(SMALL_TABLE, ALL_SMALL_TABLES // max(len(network.plan), 1))
    messages: list[Factor | Sum] = []
    for step in network.plan:
        parts = [*(factors[f] for f in step.factors), *(messages[k] for k in step.inputs)]
        tables = _merged([part for part in parts if isinstance(part, Factor)], small)
        inputs = [part for part in parts if isinstance(part, Sum)]
        if not inputs and (len(tables) == 1 or _size_of_sum(tables) <= small):
            messages.append(_by_code(reduce(add, tables), step.variable, network.n_levels[step.variable]))
        else:
            messages.append(Sum(step.variable, step.separator, tables, inputs))
    ends = [message for message, step in zip(messages, network.plan, strict=True) if not step.separator]
    tables = _merged([network.constant, *(end for end in ends if isinstance(end, Factor))], small)
    return Route(network.components, tables, [message for message in messages if isinstance(message, Sum)])


def _by_code(factor: Factor, attribute: int, n_levels: int) -> Factor:
    """The factor with one more entry on that attribute's axis, for a gap: the sum over its levels."""
    axis = factor.axis(attribute)
    summed = log_sum(factor.logs.take(range(n_levels), axis), axis)
    variables = tuple(coded(variable) if variable == attribute else variable for variable in factor.variables)
    return Factor(variables, np.concatenate([factor.logs, summed], axis))


def _with_typical(factor: Factor, shares: Sequence[np.ndarray]) -> Factor:
    for variable in factor.variables:
        axis = factor.axis(variable)
        typical = np.expand_dims(factor.mean_over(variable, shares[variable]).logs, axis)
        factor = Factor(factor.variables, np.concatenate([factor.logs, typical], axis))
    return factor


def _merged(tables: Sequence[Factor], small: int) -> list[Factor]:
    """Add up the tables of which one has all the other's variables, if the sum stays small. It saves a lookup."""
    merged: list[Factor] = []
    for table in tables:
        for k, other in enumerate(merged):
            fewer, more = sorted([set(other.variables), set(table.variables)], key=len)
            if fewer <= more and _size_of_sum([other, table]) <= max(small, other.logs.size, table.logs.size):
                merged[k] += table
                break
        else:
            merged.append(table)
    return merged


def _size_of_sum(tables: Sequence[Factor]) -> int:
    lengths = {variable: r for table in tables for variable, r in zip(table.variables, table.n_levels, strict=True)}
    components = np.broadcast_shapes(*(table.logs.shape[:FIRST_LEVEL_AXIS] for table in tables))
    return prod(components) * prod(lengths.values())
