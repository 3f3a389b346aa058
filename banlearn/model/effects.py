"""What each attribute, and each arc, adds to the classes' scores in a complete row.

    score[c] = base[c] + Σ main[i][c, xᵢ] + Σ interaction[i][c, its parent's level, xᵢ]

Every term has a mean of 0 over the rows. The sum is exact unless subtypes hold patterns. Then a main effect is the
mean change in the score, and how much that change varies from row to row is the attribute's part in the patterns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banlearn.model.log_tables import log_sum
from banlearn.model.model import Model
from banlearn.model.network import log
from banlearn.model.splitting import split_table
from banlearn.model.subtypes import Subtypes

DRAWN_ROWS = 2_000  # from the network, to average the subtypes' effects over
EMPTY_CELL_SHARE = 1e-9  # keeps a level without rows in the equations
ROUNDING = 1e-20  # a smaller square is floating-point noise


@dataclass(frozen=True)
class Effects:
    """cells[i][p, x] is the share of the rows in each cell of attribute i's table. Scores sum to 0 over the classes."""

    base: np.ndarray
    main: list[np.ndarray]
    interaction: dict[int, np.ndarray]  # by the arc's child
    in_patterns: dict[int, np.ndarray]  # spread[c, x]
    cells: list[np.ndarray]
    shares: list[np.ndarray]  # of the rows, by level

    @classmethod
    def of(cls, model: Model) -> "Effects":
        network = model.network
        cells = [joint.sum(0) + EMPTY_CELL_SHARE for joint in network.family_marginals()]
        shares = [each.sum(0) / each.sum() for each in cells]
        logs = [_centred(log(table)) for table in network.tables]
        main = [table[:, 0].copy() for table in logs]
        interaction = {}
        for parent, child in network.forest.arcs:  # from the roots down, so a parent has its own part already
            split = split_table(logs[child], cells[child])
            main[child] = split.own
            main[parent] = main[parent] + split.parent
            interaction[child] = split.interaction
        in_patterns = {}
        if model.subtypes is not None and not model.subtypes.only_for_gaps:
            codes = model.components.sample(DRAWN_ROWS, np.random.default_rng(0))
            for i, changes in enumerate(_pattern_changes(model.subtypes, codes, shares)):
                main[i] = main[i] + changes.mean(2)
                in_patterns[i] = changes.std(2)
        means = [effect @ share for effect, share in zip(main, shares, strict=True)]
        main = [effect - mean[:, None] for effect, mean in zip(main, means, strict=True)]
        return cls(_centred(network.log_prior) + sum(means), main, interaction, in_patterns, cells, shares)

    def importances(self, model: Model) -> np.ndarray:
        """Each attribute's root mean square effect, with half of each of its arcs' squares, as shares of the total."""
        squares = np.array([(effect**2 @ share).sum() for effect, share in zip(self.main, self.shares, strict=True)])
        for parent, child in model.network.forest.arcs:
            squares[[parent, child]] += (self.interaction[child] ** 2 * self.cells[child]).sum() / 2
        for i, spread in self.in_patterns.items():
            squares[i] += (spread**2 @ self.shares[i]).sum() / 2
        sizes = np.sqrt(np.where(squares > ROUNDING, squares, 0))
        return sizes / sizes.sum() if sizes.any() else np.ones(len(sizes)) / max(len(sizes), 1)


def _centred(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(0)


def _pattern_changes(subtypes: Subtypes, codes: list[np.ndarray], shares: list[np.ndarray]) -> Iterator[np.ndarray]:
    """For each attribute, changes[c, x, n]: what setting it to x adds to row n's score, against its mean level."""
    total = subtypes.bias[:, :, None] + sum(tilt[:, :, own] for tilt, own in zip(subtypes.tilts, codes, strict=True))
    for tilt, own, share in zip(subtypes.tilts, codes, shares, strict=True):
        others = total - tilt[:, :, own]
        chances = np.exp(others - log_sum(others, 1))
        scores = _centred(log(np.exp(tilt).swapaxes(1, 2) @ chances))
        yield scores - (share @ scores)[:, None]
