"""What each attribute, and each set of linked attributes, adds to the classes' scores in a complete row.

    score[c] = base[c] + Σ main[i][c, xᵢ] + Σ interactions[scope][c, the levels of its attributes]

Every term has a mean of 0 over the rows. The sum is exact unless subtypes hold patterns. Then a main effect is the
mean change in the score, and how much that change varies from row to row is the attribute's part in the patterns.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from banlearn.inference.case import sample
from banlearn.inference.engine import family_marginals
from banlearn.inference.factors import CLASS, COMPONENT_AXES, SUBTYPE, Factor, log, log_sum
from banlearn.inference.network import Network
from banlearn.model.interactions import EMPTY_CELL_SHARE, Scope, shares_of, split
from banlearn.model.model import Model

DRAWN_ROWS = 2_000  # So many rows from the network are enough to take a mean over.
# By the real rows alone, two near copies get large and opposite effects, which only their few differing rows ask for.
# So this share of the rows is taken to have the same levels, but combined at random.
INDEPENDENT_SHARE = 0.1
ROUNDING = 1e-18  # A smaller square is floating-point noise.


@dataclass(frozen=True)
class Effects:
    """Scores sum to 0 over the classes. A scope lists its attributes from the roots down."""

    base: np.ndarray
    main: list[np.ndarray]
    interactions: dict[Scope, np.ndarray]
    in_patterns: dict[int, np.ndarray]  # The standard deviation [c, x] of the change that the subtypes make.
    cells: dict[Scope, np.ndarray]  # The share of the rows at each entry of an interaction.
    shares: list[np.ndarray]  # The share of the rows at each level.

    @classmethod
    def of(cls, model: Model) -> "Effects":
        network = model.network
        divisor = model.calibration.divisor()
        places = {i: k for k, i in enumerate(network.dag.order)}
        parts: dict[Scope, Any] = defaultdict(float)
        cells = {}
        for table, family_cells in zip(network.tables, cell_shares(network), strict=True):
            for own_order, part in split(Factor(table.variables, _centred(table.logs) / divisor), family_cells).items():
                scope = tuple(sorted(own_order, key=places.__getitem__))
                parts[scope] = parts[scope] + part.over(scope)[:, 0]
                cells[scope] = shares_of(scope, table.variables, family_cells + EMPTY_CELL_SHARE)
        base = _centred(network.prior.logs[:, 0]) + parts.pop((), 0)
        main = [parts.pop((i,)) for i in range(len(network.tables))]
        shares = [cells[(i,)] for i in range(len(main))]
        in_patterns = {}
        for i, changes in _pattern_changes(network.for_complete_rows, shares):
            main[i] = main[i] + changes.mean(2)
            in_patterns[i] = changes.std(2)
        downward = sorted(parts, key=lambda scope: [places[i] for i in reversed(scope)])
        return cls(base, main, {scope: parts[scope] for scope in downward}, in_patterns, cells, shares)

    def importances(self) -> np.ndarray:
        """Each attribute's root mean square effect, with its share of its interactions', as shares of the total."""
        squares = np.array([(effect**2 @ share).sum() for effect, share in zip(self.main, self.shares, strict=True)])
        for scope, interaction in self.interactions.items():
            squares[list(scope)] += (interaction**2 * self.cells[scope]).sum() / len(scope)
        for i, deviation in self.in_patterns.items():
            squares[i] += (deviation**2 @ self.shares[i]).sum() / 2
        sizes = np.sqrt(np.where(squares > ROUNDING, squares, 0))
        return sizes / sizes.sum() if sizes.any() else np.ones(len(sizes)) / max(len(sizes), 1)


@lru_cache(maxsize=1)  # Each block of a long file asks again.
def cell_shares(network: Network) -> list[np.ndarray]:
    """For each attribute, the share of the rows at each entry of its table, by the BAN without its subtypes."""
    plain = network.without_tilts
    by_rows = (np.tensordot(np.exp(plain.log_prior), each, (COMPONENT_AXES,) * 2) for each in family_marginals(plain))
    return [(1 - INDEPENDENT_SHARE) * cells + INDEPENDENT_SHARE * _if_independent(cells) for cells in by_rows]


def _if_independent(cells: np.ndarray) -> np.ndarray:
    axes = tuple(range(cells.ndim))
    return reduce(np.multiply.outer, [shares_of((axis,), axes, cells) for axis in axes])


def _centred(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(CLASS)


def _pattern_changes(network: Network, shares: list[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each tilted attribute, with changes[c, x, n]: what setting it to x adds to row n's score, against its mean."""
    if not network.tilts:
        return
    _, codes = sample(network, DRAWN_ROWS, np.random.default_rng(0))
    total = sum(tilt.entries(codes) for tilt in network.tilts)
    for tilt in network.tilts:
        for i in tilt.variables:
            others = total - tilt.entries(codes)
            chances = np.exp(others - log_sum(others, SUBTYPE))
            scores = _centred(log(np.exp(tilt.logs).swapaxes(1, 2) @ chances))
            yield i, scores - (shares[i] @ scores)[:, None]
