"""Deal a diagram's attributes into ranks: rows if the arcs run down the page, and columns if they run across it.

Left alone, Graphviz and Mermaid put every root in the first rank, so a network of many small parts becomes one long
line. Here the parts are packed to the shape of a page, tier by tier. The order within a rank is left to those tools.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import networkx as nx
import numpy as np

from banlearn.report.pictures.diagram import Arc, Diagram

LANDSCAPE = 1.4  # This is a page's width over its height.
CHARACTER_WIDTH, BOX_PADDING, BOX_HEIGHT = 5.2, 14.0, 20.0  # Rough sizes are enough to choose the page's shape.
BETWEEN_RANKS, WITHIN_RANK = 30.0, 9.0
DOWNWARD_BONUS = 1.15  # Readers expect arcs to run down, so they run across only if that is clearly more compact.

Rank = list[str]


@dataclass(frozen=True)
class Ranks:
    by_tier: dict[str, list[Rank]]
    downward: bool
    size: np.ndarray  # The width and the height are estimates.

    @classmethod
    def of(cls, diagram: Diagram, aspect: float = LANDSCAPE) -> "Ranks":
        """In the direction that comes out larger on a page of that width over height."""
        down, across = (cls._packed(diagram, aspect, downward) for downward in (True, False))
        page = np.array([aspect, 1])
        return down if max(down.size / page) <= DOWNWARD_BONUS * max(across.size / page) else across

    @classmethod
    def _packed(cls, diagram: Diagram, aspect: float, downward: bool) -> "Ranks":
        breadths, depths = {}, {}  # Each box takes this room along its rank, and across it.
        for name in diagram.graph:
            width = CHARACTER_WIDTH * len(name) + BOX_PADDING
            breadths[name] = (width if downward else BOX_HEIGHT) + WITHIN_RANK
            depths[name] = (BOX_HEIGHT if downward else width) + BETWEEN_RANKS
        area = sum(breadths[name] * depths[name] for name in diagram.graph)
        parts = {title: _parts(diagram.graph, names) for title, names in diagram.tiers.items()}
        broadest = max(
            (_breadth(rank, breadths) for tier in parts.values() for part in tier for rank in part), default=0
        )
        room = max(broadest, (area * aspect if downward else area / aspect) ** 0.5)
        by_tier = {title: _pack(tier, breadths, room) for title, tier in parts.items()}
        depth = sum(max(depths[name] for name in rank) for tier in by_tier.values() for rank in tier)
        return cls(by_tier, downward, np.array([room, depth] if downward else [depth, room]))

    @property
    def in_order(self) -> list[Rank]:
        return [rank for tier in self.by_tier.values() for rank in tier]

    @cached_property
    def _rank_of(self) -> dict[str, int]:
        return {name: k for k, rank in enumerate(self.in_order) for name in rank}

    def runs_forward(self, arc: Arc) -> bool:
        """Attributes without a tier come last, so their arcs may run back."""
        return self._rank_of[arc.parent] < self._rank_of[arc.child]


def _parts(graph: nx.DiGraph, names: list[str]) -> list[list[Rank]]:
    """The ranks of each connected part among those attributes, the largest part first."""
    position = {name: k for k, name in enumerate(names)}
    parts = sorted(
        nx.weakly_connected_components(graph.subgraph(names)), key=lambda part: min(position[name] for name in part)
    )
    parts.sort(key=len, reverse=True)
    return [[sorted(rank, key=position.__getitem__) for rank in _generations(graph.subgraph(part))] for part in parts]


def _generations(part: nx.DiGraph) -> list[Rank]:
    """Each attribute comes after its parents. One with more children than parents moves next to its first child."""
    generations = list(nx.topological_generations(part))
    rank_of = {name: k for k, generation in enumerate(generations) for name in generation}
    for name in reversed(rank_of):
        if part.out_degree(name) > part.in_degree(name):
            rank_of[name] = min(rank_of[child] for child in part[name]) - 1
    return [[name for name in rank_of if rank_of[name] == k] for k in range(len(generations))]


def _pack(parts: list[list[Rank]], breadths: dict[str, float], room: float) -> list[Rank]:
    """Start each part at the first rank from which all of it fits."""
    ranks: list[Rank] = []
    filled: list[float] = []
    for part in parts:
        needs = [_breadth(rank, breadths) for rank in part]
        start = next(k for k in count() if all(a + b <= room for a, b in zip(filled[k:], needs, strict=False)))
        for k, (rank, need) in enumerate(zip(part, needs, strict=True), start):
            if k == len(ranks):
                ranks.append([])
                filled.append(0.0)
            ranks[k] += rank
            filled[k] += need
    return ranks


def _breadth(rank: Rank, breadths: dict[str, float]) -> float:
    return sum(breadths[name] for name in rank)
