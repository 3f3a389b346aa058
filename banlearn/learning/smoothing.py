"""From counts to probability tables. Arrays are laid out as in `banlearn.scores`, with one batch axis."""

from functools import partial
from math import inf
from numbers import Real

import numpy as np

from banlearn.counting.counts import Counts
from banlearn.counting.families import batched, families, naive_families
from banlearn.data.schema import Schema
from banlearn.errors import BanlearnError
from banlearn.forest import Forest
from banlearn.model.network import Network

STRENGTHS = 2.0 ** np.arange(12, -3, -1)  # the weights, in rows, that a table's prior may have; strongest first
TIE = 1e-7  # nats
DOUBT_ROWS = 2.0  # added to every cell's class shares, as Laplace's rule of succession does for two classes
FEWEST_WITH_NEIGHBOURS = 3  # one of two levels is the other's opposite
NEIGHBOUR_ROWS = 20  # enough to say what the levels around an ordered level are like


def check_smoothing(smoothing: str | float) -> None:
    if smoothing != "hierarchical" and not (isinstance(smoothing, Real) and 0 <= float(smoothing) < inf):
        raise BanlearnError(f'`smoothing=` must be "hierarchical" or a pseudo-count of 0 or more; got {smoothing!r}.')


def estimate_network(
    schema: Schema, counts: Counts, forest: Forest, smoothing: str | float = "hierarchical"
) -> Network:
    chosen = families(counts, forest)
    if isinstance(smoothing, str):
        naive = naive_families(counts)
        peers = [peer_counts(n, attribute.n_ordered) for n, attribute in zip(naive, schema.attributes, strict=True)]
        tables = batched(hierarchical, chosen, naive, peers)
        classes = counts.classes + 1 / len(counts.classes)
    else:
        tables = batched(partial(additive, pseudo_count=smoothing), chosen)
        classes = counts.classes + smoothing
    return Network(forest, classes / classes.sum(), [np.ascontiguousarray(table) for table in tables])


def additive(n: np.ndarray, pseudo_count: float) -> np.ndarray:
    r = n.shape[2]
    return shrunk(n, 1 / r, r * max(pseudo_count, 1e-100))


def hierarchical(n: np.ndarray, naive: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """Shrink P(x | parent, c) toward P(x | c), and that toward P(x). `peers` is what `peer_counts` gives."""
    overall = naive.sum(0, keepdims=True)
    table = shrunk(overall, 1 / n.shape[2], 1.0)
    left_out = shrunk_without_a_row(overall, 1 / n.shape[2], 1.0)

    strength = _best_strength(naive, left_out)
    table = _tempered(shrunk(naive, table, strength), naive, peers)
    if n.shape[1] == 1:
        return table

    strength = _best_strength(n, shrunk_without_a_row(naive, left_out, strength))
    return _tempered(shrunk(n, table, strength), n, _context_rows(n) * table)


def shrunk(n: np.ndarray, prior: np.ndarray | float, strength: np.ndarray | float) -> np.ndarray:
    return (n + strength * prior) / (n.sum(2, keepdims=True) + strength)


def shrunk_without_a_row(n: np.ndarray, prior: np.ndarray | float, strength: np.ndarray | float) -> np.ndarray:
    """Each cell's probability, as estimated without one of the cell's own rows."""
    own = np.minimum(n, 1)
    return (n - own + strength * prior) / (n.sum(2, keepdims=True) - own + strength)


def _best_strength(n: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each family's strength with the highest leave-one-out likelihood; the strongest, where they tie."""
    own = np.minimum(n, 1)
    others = n - own
    total = n.sum(2, keepdims=True) - own
    fits = np.array([(n * np.log((others + s * prior) / (total + s))).sum((0, 1, 2)) for s in STRENGTHS])
    return STRENGTHS[(fits >= fits.max(0) - TIE).argmax(0)]


def _context_rows(n: np.ndarray) -> np.ndarray:
    """The rows of each class and level of the parent, never quite 0."""
    return n.sum(2, keepdims=True) + 1 / len(n)


def _tempered(table: np.ndarray, n: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Move each cell's class shares toward those of the `expected` counts, the more so the fewer its rows."""
    fitted = _context_rows(n) * table
    rows = n.sum(0, keepdims=True)
    trust = rows / (rows + DOUBT_ROWS)
    mixed = trust * fitted + (1 - trust) * fitted.sum(0) * expected / expected.sum(0)
    return mixed / mixed.sum(2, keepdims=True)


def peer_counts(naive: np.ndarray, n_ordered: int) -> np.ndarray:
    """For each level, the class counts of the rows that it should be like: its neighbours' if ordered, or else all."""
    everyone = _context_rows(naive)
    peers = np.repeat(everyone, naive.shape[2], axis=2)
    if n_ordered < FEWEST_WITH_NEIGHBOURS:
        return peers
    ordered = naive[:, :, :n_ordered]
    running = np.cumsum(np.insert(ordered, 0, 0, axis=2), axis=2)
    places = np.arange(n_ordered)
    doubt = DOUBT_ROWS * everyone / everyone.sum(0)
    for reach in 2 ** np.arange(n_ordered.bit_length())[::-1]:  # the nearest that has rows enough is the last to stay
        starts = np.maximum(places - reach, 0)
        ends = np.minimum(places + reach + 1, n_ordered)
        neighbours = np.maximum(running[:, :, ends] - running[:, :, starts] - ordered, 0)
        np.copyto(peers[:, :, :n_ordered], neighbours + doubt, where=neighbours.sum(0) >= NEIGHBOUR_ROWS)
    return peers
