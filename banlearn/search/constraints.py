"""Arcs that the user requires or forbids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banlearn.errors import BanlearnError
from banlearn.search.forests import Arc, parents_from


@dataclass(frozen=True)
class Constraints:
    required: tuple[Arc, ...] = ()
    forbidden: tuple[Arc, ...] = ()

    def check(self, names: Sequence[str]) -> None:
        parents_from(self.required, names)
        if both := set(self.required) & set(self.forbidden):
            parent, child = min(both)
            raise BanlearnError(f"The arc {names[parent]!r} -> {names[child]!r} is both required and forbidden.")

    def among(self, attributes: list[int]) -> "Constraints":
        """For a table of just those attributes, in that order."""
        places = {attribute: k for k, attribute in enumerate(attributes)}

        def kept(arcs: tuple[Arc, ...]) -> tuple[Arc, ...]:
            return tuple((places[parent], places[child]) for parent, child in arcs if {parent, child} <= places.keys())

        return Constraints(kept(self.required), kept(self.forbidden))

    def weights(self, gains: np.ndarray) -> np.ndarray:
        weights = np.vstack([gains, np.zeros(len(gains))])
        np.fill_diagonal(weights, -np.inf)
        for parent, child in self.forbidden:
            weights[parent, child] = -np.inf
        for parent, child in self.required:
            weights[:, child] = -np.inf
            weights[parent, child] = 0  # every structure has this arc, so its gain decides nothing
        return weights
