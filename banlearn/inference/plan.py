"""The order in which attributes are summed out, as data: variable elimination (Zhang and Poole, 1994).

A step adds up the logs of its factors and of its inputs' messages, and sums its variable out. What is left is its own
message, a table over its separator. Where the variable's value is known, the step picks that level and doesn't sum.
A message over an empty separator is a number for each component, and those numbers add up to the answer.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import inf, prod

from banlearn import limits
from banlearn.graph import Dag

MOST_NEIGHBOURS = 32  # No step can hold more, so the links that a hub would need aren't worth counting.


@dataclass(frozen=True)
class Step:
    """`factors` are positions in the network's list, and `inputs` are positions of earlier steps in the plan.

    Every factor and input has the variable. A separator lists its attributes from the last to be summed out to the
    first, so an input's separator comes in the same order within the `scope` of the step that takes it.
    """

    variable: int
    factors: tuple[int, ...]
    inputs: tuple[int, ...]
    separator: tuple[int, ...]

    @property
    def scope(self) -> tuple[int, ...]:
        return (*self.separator, self.variable)

    @property
    def is_wide(self) -> bool:
        """Whether it holds more than a pair of attributes, which happens only with several parents."""
        return len(self.separator) > 1


Plan = tuple[Step, ...]
Scopes = tuple[tuple[int, ...], ...]


@lru_cache(maxsize=8)  # Training asks for the same plan with each minibatch.
def plan_for(scopes: Scopes, n_levels: tuple[int, ...]) -> Plan:
    """A step for each attribute, given each factor's variables. A factor without variables is in no step."""
    separators = dict(_elimination_order(scopes, n_levels))
    turn = {variable: k for k, variable in enumerate(separators)}
    factors = defaultdict(list)
    for position, scope in enumerate(scopes):
        if scope:
            factors[min(scope, key=turn.__getitem__)].append(position)
    inputs: dict[int, list[int]] = defaultdict(list)
    steps = []
    for variable, neighbours in separators.items():
        separator = tuple(sorted(neighbours, key=turn.__getitem__, reverse=True))
        steps.append(Step(variable, tuple(factors[variable]), tuple(inputs[variable]), separator))
        if separator:
            inputs[separator[-1]].append(turn[variable])
    return tuple(steps)


def oversized_step(dag: Dag, n_levels: Sequence[int]) -> tuple[int, ...] | None:
    """The attributes of the first wide step past the limit, or None. Stopping there keeps a dense graph quick."""
    steps = _elimination_order(tuple(map(dag.family, range(len(dag)))), tuple(n_levels))
    wide = ((node, *neighbours) for node, neighbours in steps if len(neighbours) > 1)
    return next((scope for scope in wide if prod(n_levels[i] for i in scope) > limits.MAX_STEP_CELLS), None)


def is_tractable(dag: Dag, n_levels: Sequence[int]) -> bool:
    return oversized_step(dag, n_levels) is None


def _elimination_order(scopes: Scopes, n_levels: tuple[int, ...]) -> Iterator[tuple[int, set[int]]]:
    """Each attribute in its turn, with the attributes that then share a factor or a message with it.

    Summing an attribute out links its neighbours, so the next is the one that adds the least (weighted min-fill).
    Ties go to the shortest chain of inputs, which keeps queries short and SQL shallow.
    """
    neighbours: list[set[int]] = [set() for _ in n_levels]
    for scope in scopes:
        _link(neighbours, set(scope))
    heights = [0] * len(n_levels)

    def priority(node: int) -> tuple[float, int, int]:
        if len(neighbours[node]) > MOST_NEIGHBOURS:
            return inf, len(neighbours[node]), node
        fill = sum(n_levels[a] * n_levels[b] for a, b in combinations(neighbours[node], 2) if b not in neighbours[a])
        return fill, heights[node], node

    current = {node: priority(node) for node in range(len(n_levels))}
    queue = sorted(current.values())
    while current:
        entry = heapq.heappop(queue)
        node = entry[-1]
        if current.get(node) != entry:  # A later entry has replaced this one.
            continue
        del current[node]
        yield node, neighbours[node]
        _link(neighbours, neighbours[node])
        for other in neighbours[node]:
            neighbours[other].remove(node)
            heights[other] = max(heights[other], heights[node] + 1)
            current[other] = priority(other)
            heapq.heappush(queue, current[other])


def _link(neighbours: list[set[int]], nodes: set[int]) -> None:
    for node in nodes:
        neighbours[node] |= nodes - {node}
