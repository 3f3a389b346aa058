"""What the searches over orders choose from. Given an order, each attribute takes its best set of earlier ones."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banlearn.graph import Dag
from banlearn.search.best import GRID

Parents = tuple[int, ...]  # They are in increasing order.


@dataclass(frozen=True)
class Offers:
    """The sets of parents that an attribute may take, best first, with their gains."""

    sets: list[Parents]
    gains: np.ndarray

    @classmethod
    def of(cls, gains: Mapping[Parents, float]) -> "Offers":
        """Of sets with equal gains, the smaller comes first."""
        sets = sorted(gains, key=lambda parents: (len(parents), parents))
        rounded = np.rint(np.array([gains[parents] for parents in sets]) * GRID) / GRID
        best_first = np.argsort(-rounded, kind="stable")
        return cls([sets[k] for k in best_first], rounded[best_first])

    @property
    def required(self) -> Parents:
        """The last set, which all the others contain and beat."""
        return self.sets[-1]

    @cached_property
    def _gain_of(self) -> dict[Parents, float]:
        return dict(zip(self.sets, self.gains.tolist(), strict=True))

    def gain(self, parents: Parents) -> float:
        """The gain of the best set among those parents."""
        return self._gain_of[parents if parents in self._gain_of else next(self.within(parents))]

    def within(self, attributes: Container[int]) -> Iterator[Parents]:
        """The sets that have no other parents than those, best first."""
        return (parents for parents in self.sets if all(parent in attributes for parent in parents))

    def among(self, places: Mapping[int, int]) -> "Offers":
        """For ordering just those attributes, under their new numbers, when all other parents come before them."""

        def renumbered(parents: Parents) -> Parents:
            return tuple(places[parent] for parent in parents if parent in places)

        required = renumbered(self.required)
        gains: dict[Parents, float] = {}
        for parents, gain in self._gain_of.items():
            gains.setdefault(renumbered(parents), gain)
            if required in gains:
                break  # Every order permits this set, so no later one is ever taken.
        return Offers(list(gains), np.array(list(gains.values())))


def best_network_in(offers: Sequence[Offers], order: Sequence[int]) -> Dag:
    chosen: dict[int, Parents] = {}
    for node in order:
        chosen[node] = next(offers[node].within(chosen))
    return Dag(tuple(chosen[node] for node in range(len(offers))))


def total_gain(offers: Sequence[Offers], dag: Dag) -> float:
    return sum(each.gain(parents) for each, parents in zip(offers, dag.parents, strict=True))
