"""From counts to probability tables. Arrays are laid out as in `banlearn.scores`, with one batch axis."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from numbers import Real

import numpy as np

from banlearn.counting.families import batched
from banlearn.data.schema import Schema
from banlearn.errors import BanlearnError
from banlearn.inference.network import Network
from banlearn.learning.families import Families

STRENGTHS = 2.0 ** np.arange(12, -3, -1)  # A table's prior may weigh so many rows. The strongest comes first.
TIE = 1e-7  # In nats.
ROUNDING = 1e-9  # A sum of weights may fall this far short of the rows that it stands for.
LEAST_PSEUDO_COUNT = 1e-100  # It makes a table uniform where it has no rows.
DOUBT_ROWS = 2.0  # Every cell's class shares get so many more, as in Laplace's rule of succession for two classes.
FEWEST_WITH_NEIGHBOURS = 3  # Of two levels, each is the other's opposite.
NEIGHBOUR_ROWS = 20  # These are enough to say what the levels around an ordered level are like.

Tables = list[np.ndarray]
Shrink = Callable[[np.ndarray, np.ndarray | float, np.ndarray | float], np.ndarray]


class Smoothing(ABC):
    """A rule with its strengths chosen, which can then be applied to other counts of the same families."""

    @abstractmethod
    def prior(self, classes: np.ndarray) -> np.ndarray:
        """P(c)"""

    @abstractmethod
    def tables(self, families: Families) -> Tables:
        """P(x | c, p) for each attribute."""

    @abstractmethod
    def with_and_without_a_row(self, families: Families) -> tuple[Tables, Tables]:
        """The tables as a row finds them when it is left out: in the other classes, and in its own cell."""

    def network(self, families: Families) -> Network:
        return families.network(self.prior(families.classes), self.tables(families))


def check_smoothing(smoothing: str | float) -> None:
    if smoothing != "hierarchical" and not (isinstance(smoothing, Real) and 0 <= float(smoothing) < inf):
        raise BanlearnError(f'`smoothing=` must be "hierarchical" or a pseudo-count of 0 or more; got {smoothing!r}.')


def smoothing_for(families: Families, schema: Schema, smoothing: str | float = "hierarchical") -> Smoothing:
    if not isinstance(smoothing, str):
        return Additive(smoothing)
    peers = [
        peer_counts(n, attribute.n_ordered) for n, attribute in zip(families.naive, schema.attributes, strict=True)
    ]
    return Hierarchical(peers, batched(_best_strengths, families.joint, families.naive))


@dataclass(frozen=True)
class Additive(Smoothing):
    """Add a pseudo-count to each cell."""

    pseudo_count: float

    def prior(self, classes: np.ndarray) -> np.ndarray:
        smoothed = classes + self.pseudo_count
        return smoothed / smoothed.sum()

    def tables(self, families: Families) -> Tables:
        return batched(partial(self._table, shrunk), families.joint)

    def with_and_without_a_row(self, families: Families) -> tuple[Tables, Tables]:
        return self.tables(families), batched(partial(self._table, shrunk_without_a_row), families.joint)

    def _table(self, shrink: Shrink, n: np.ndarray) -> np.ndarray:
        r = n.shape[2]
        return shrink(n, 1 / r, r * max(self.pseudo_count, LEAST_PSEUDO_COUNT))


@dataclass(frozen=True)
class Hierarchical(Smoothing):
    """Shrink P(x | parents, c) toward P(x | c), and that toward P(x). Each attribute has a strength for either step."""

    peers: list[np.ndarray]
    strengths: list[np.ndarray]

    def prior(self, classes: np.ndarray) -> np.ndarray:
        return Additive(1 / len(classes)).prior(classes)

    def tables(self, families: Families) -> Tables:
        return batched(hierarchical, families.joint, families.naive, self.peers, self.strengths)

    def with_and_without_a_row(self, families: Families) -> tuple[Tables, Tables]:
        """These aren't tempered, which would carry the row's own class back into its cell."""
        arguments = families.joint, families.naive, self.strengths
        with_it = batched(partial(_untempered, shrunk), *arguments)
        return with_it, batched(partial(_untempered, shrunk_without_a_row), *arguments)


def shrunk(n: np.ndarray, prior: np.ndarray | float, strength: np.ndarray | float) -> np.ndarray:
    return (n + strength * prior) / (n.sum(2, keepdims=True) + strength)


def shrunk_without_a_row(n: np.ndarray, prior: np.ndarray | float, strength: np.ndarray | float) -> np.ndarray:
    """Each cell's probability, as estimated without one of the cell's own rows."""
    own = np.minimum(n, 1)
    return (n - own + strength * prior) / (n.sum(2, keepdims=True) - own + strength)


def context_rows(n: np.ndarray) -> np.ndarray:
    """The rows of each class and combination of the parents' levels, never quite 0."""
    return n.sum(2, keepdims=True) + 1 / len(n)


def hierarchical(
    n: np.ndarray, naive: np.ndarray, peers: np.ndarray, strengths: np.ndarray | None = None
) -> np.ndarray:
    """`peers` is what `peer_counts` gives. By default, the strengths are the best for these counts."""
    first, second = _best_strengths(n, naive) if strengths is None else strengths
    table = _tempered(shrunk(naive, _overall(shrunk, naive), first), naive, peers)
    if n.shape[1] == 1:
        return table
    return _tempered(shrunk(n, table, second), n, context_rows(n) * table)


def _untempered(shrink: Shrink, n: np.ndarray, naive: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    first, second = strengths
    table = shrink(naive, _overall(shrunk, naive), first)
    return table if n.shape[1] == 1 else shrink(n, table, second)


def _overall(shrink: Shrink, naive: np.ndarray) -> np.ndarray:
    """P(x)"""
    return shrink(naive.sum(0, keepdims=True), 1 / naive.shape[2], 1.0)


def _best_strengths(n: np.ndarray, naive: np.ndarray) -> np.ndarray:
    overall = _overall(shrunk_without_a_row, naive)
    first = _best_strength(naive, overall)
    second = first if n.shape[1] == 1 else _best_strength(n, shrunk_without_a_row(naive, overall, first))
    return np.array([first, second])


def _best_strength(n: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each family's strength with the highest leave-one-out likelihood; the strongest, where they tie."""
    own = np.minimum(n, 1)
    others = n - own
    total = n.sum(2, keepdims=True) - own
    fits = np.array([(n * np.log((others + s * prior) / (total + s))).sum((0, 1, 2)) for s in STRENGTHS])
    return STRENGTHS[(fits >= fits.max(0) - TIE).argmax(0)]


def _tempered(table: np.ndarray, n: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Move each cell's class shares toward those of the `expected` counts, the more so the fewer its rows."""
    fitted = context_rows(n) * table
    rows = n.sum(0, keepdims=True)
    trust = rows / (rows + DOUBT_ROWS)
    mixed = trust * fitted + (1 - trust) * fitted.sum(0) * expected / expected.sum(0)
    return mixed / mixed.sum(2, keepdims=True)


def peer_counts(naive: np.ndarray, n_ordered: int) -> np.ndarray:
    """For each level, the class counts of the rows that it should be like: its neighbours' if ordered, or else all."""
    everyone = context_rows(naive)
    peers = np.repeat(everyone, naive.shape[2], axis=2)
    if n_ordered < FEWEST_WITH_NEIGHBOURS:
        return peers
    ordered = naive[:, :, :n_ordered]
    running = np.cumsum(np.insert(ordered, 0, 0, axis=2), axis=2)
    places = np.arange(n_ordered)
    doubt = DOUBT_ROWS * everyone / everyone.sum(0)
    for reach in 2 ** np.arange(n_ordered.bit_length())[::-1]:  # A nearer reach overwrites a farther one.
        starts = np.maximum(places - reach, 0)
        ends = np.minimum(places + reach + 1, n_ordered)
        neighbours = np.maximum(running[:, :, ends] - running[:, :, starts] - ordered, 0)
        np.copyto(peers[:, :, :n_ordered], neighbours + doubt, where=neighbours.sum(0) >= NEIGHBOUR_ROWS - ROUNDING)
    return peers
