"""What the user says about arcs: those that are required, forbidden or allowed, and the tiers that order them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banlearn.errors import BanlearnError, listing
from banlearn.graph import Arc, Dag


@dataclass(frozen=True)
class Constraints:
    """No arc points from a tier to an earlier one, and an attribute that is in no tier is free.

    If `allowed` is None, any pair may be an arc. Otherwise only its (parent, child) pairs may.
    """

    required: tuple[Arc, ...] = ()
    forbidden: tuple[Arc, ...] = ()
    tiers: tuple[tuple[int, ...], ...] = ()
    allowed: tuple[Arc, ...] | None = None

    def check(self, names: Sequence[str], max_parents: int = 1) -> None:
        """Raise an error that names the arcs, unless some structure can meet the constraints."""
        times_listed = Counter(attribute for tier in self.tiers for attribute in set(tier))
        if repeated := [names[attribute] for attribute, times in times_listed.items() if times > 1]:
            raise BanlearnError(f"`tiers=` has {listing(repeated)} in more than one tier.")
        for child, parents in enumerate(Dag.of_arcs(self.required, names).parents):
            if len(parents) > max_parents:
                *others, last = (names[i] for i in parents)
                count = len(parents) if len(others) > 1 else "two"
                raise BanlearnError(
                    f"The required arcs give {names[child]!r} {count} parents, {listing(others)} and {last!r}, "
                    f"but it may have at most {max_parents} besides the class."
                )
        for arcs, conflict in self._conflicts():
            if arcs:
                parent, child = min(arcs)
                raise BanlearnError(f"The arc {names[parent]!r} -> {names[child]!r} is {conflict}.")

    def _conflicts(self) -> list[tuple[set[Arc], str]]:
        """The required arcs that each other constraint rules out, with the words to say so."""
        required = set(self.required)
        tier_of = {attribute: k for k, tier in enumerate(self.tiers) for attribute in tier}
        backward = {(i, j) for i, j in required if i in tier_of and j in tier_of and tier_of[i] > tier_of[j]}
        unlisted = set() if self.allowed is None else required - set(self.allowed)
        return [
            (required & set(self.forbidden), "both required and forbidden"),
            (backward, "required, but it points to an earlier tier"),
            (unlisted, "required, but it isn't in `allowed_arcs=`"),
        ]

    def among(self, attributes: list[int]) -> "Constraints":
        """For a table of just those attributes, in that order."""
        places = {attribute: k for k, attribute in enumerate(attributes)}

        def kept(arcs: tuple[Arc, ...]) -> tuple[Arc, ...]:
            return tuple((places[parent], places[child]) for parent, child in arcs if {parent, child} <= places.keys())

        tiers = tuple(tuple(places[i] for i in tier if i in places) for tier in self.tiers)
        allowed = None if self.allowed is None else kept(self.allowed)
        return Constraints(kept(self.required), kept(self.forbidden), tiers, allowed)

    def rule_out(self, gains: np.ndarray) -> None:
        """Set gains[i, j] to −inf wherever i → j may not be an arc."""
        if self.allowed is not None:
            allowed_gains = gains[_ends(self.allowed)]
            gains[:] = -np.inf
            gains[_ends(self.allowed)] = allowed_gains
        earlier = np.empty(0, int)
        for tier in self.tiers:
            members = np.array(tier, int)
            gains[np.ix_(members, earlier)] = -np.inf
            earlier = np.append(earlier, members)
        gains[_ends(self.forbidden)] = -np.inf
        np.fill_diagonal(gains, -np.inf)

    def payoffs(self, gains: np.ndarray) -> np.ndarray:
        """The matrix that the searches for one parent take."""
        payoffs = np.vstack([gains, np.zeros(len(gains))])
        self.rule_out(payoffs[:-1])
        for parent, child in self.required:
            payoffs[:, child] = -np.inf
            payoffs[parent, child] = 0  # every structure has this arc, so its gain decides nothing
        return payoffs


def _ends(arcs: tuple[Arc, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The arcs' parents and their children, as an index into a matrix."""
    parents, children = np.array(arcs, int).reshape(-1, 2).T
    return parents, children
