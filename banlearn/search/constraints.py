"""Arcs that the user requires or forbids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banlearn.errors import BanlearnError
from banlearn.forest import Arc, Forest


@dataclass(frozen=True)
class Constraints:
    required: tuple[Arc, ...] = ()
    forbidden: tuple[Arc, ...] = ()

    def check(self, names: Sequence[str]) -> None:
        Forest.of_arcs(self.required, names)
        if both := set(self.required) & set(self.forbidden):
            parent, child = min(both)
            raise BanlearnError(f"The arc {names[parent]!r} -> {names[child]!r} is both required and forbidden.")

    def among(self, attributes: list[int]) -> "Constraints":
        """For a table of just those attributes, in that order."""
        places = {attribute: k for k, attribute in enumerate(attributes)}

        def kept(arcs: tuple[Arc, ...]) -> tuple[Arc, ...]:
            return tuple((places[parent], places[child]) for parent, child in arcs if {parent, child} <= places.keys())

        return Constraints(kept(self.required), kept(self.forbidden))

    def payoffs(self, gains: np.ndarray) -> np.ndarray:
        """The matrix that the searches take."""
        payoffs = np.vstack([gains, np.zeros(len(gains))])
        np.fill_diagonal(payoffs, -np.inf)
        for parent, child in self.forbidden:
            payoffs[parent, child] = -np.inf
        for parent, child in self.required:
            payoffs[:, child] = -np.inf
            payoffs[parent, child] = 0  # every structure has this arc, so its gain decides nothing
        return payoffs
