"""The subtypes' tilts, as a linear function of the coefficients that training moves."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from banlearn.data.rows import Rows
from banlearn.inference.factors import Factor, log_sum
from banlearn.inference.network import Network
from banlearn.learning.tuning.bases import FEWEST_ORDERED_LEVELS
from banlearn.learning.tuning.sample import Sample, level_shares
from banlearn.learning.tuning.scorecard import class_scores, scaled

START_DEVIATION = 0.3  # Random coefficients of this size tell the subtypes apart.
SCORECARD_SCALE = 0.5  # A scorecard scaled by this leaves the subtypes room to make up the rest in their own way.
BLOCK_NUMBERS = 2**20  # Rows are scored in blocks whose scores stay in the cache.


class TiltBasis:
    """Ramps over an attribute's ordered levels, so that neighbours move together, and a feature for each other level.

    Training holds all tilts in one array, stacked[line, c, h]. Each attribute has a line for a gap, which takes its
    mean tilt, and then a line per level. The last line is the subtype's bias. Coefficients are [feature, c, h].
    """

    def __init__(self, sample: Sample, n_ramps: int, untilted: Collection[int]) -> None:
        self.untilted = untilted
        self.shares = [level_shares(sample.rows, i) for i in range(len(sample.rows.codes))]
        self.gap_lines = np.cumsum([0, *(len(shares) + 1 for shares in self.shares)])
        blocks = []
        for i, (shares, attribute) in enumerate(zip(self.shares, sample.schema.attributes, strict=True)):
            features = np.empty((len(shares), 0)) if i in untilted else _features(shares, attribute.n_ordered, n_ramps)
            blocks.append(np.vstack([shares @ features, features]))
        # The bias takes off each feature's mean, so that no coefficient moves all of a subtype's scores at once.
        bias = np.concatenate([*(-block[0] for block in blocks), [1]])
        levels = sparse.block_diag([*map(sparse.csr_array, blocks), sparse.csr_array((0, 1))])
        self.matrix = sparse.vstack([levels, sparse.csr_array(bias[None])], format="csr", dtype=np.float32)
        self.n_lines, self.n_features = self.matrix.shape

    def random_tilts(self, n_classes: int, n_subtypes: int, rng: np.random.Generator) -> list[Factor]:
        """With 1 for `n_classes`, all classes share them."""
        return self.tilts(
            product(self.matrix, rng.normal(0, START_DEVIATION, (self.n_features, n_classes, n_subtypes)))
        )

    def softened(self, card: Network) -> Network:
        """The scorecard scaled down. Nothing could make up for the untilted attributes, so they keep their entries."""
        return scaled(card, SCORECARD_SCALE, but=self.untilted)

    def stacked(self, tilts: Sequence[Factor]) -> np.ndarray:
        """One array for the tilts of each attribute and, last, the bias."""
        *by_level, bias = (tilt.logs for tilt in tilts)
        with_means = [
            np.dstack([logs @ shares[:, None], logs]) for logs, shares in zip(by_level, self.shares, strict=True)
        ]
        return np.ascontiguousarray(np.dstack([*with_means, bias]).transpose(2, 0, 1), np.float32)

    def tilts(self, stacked: np.ndarray) -> list[Factor]:
        """The reverse of `stacked`."""
        *by_level, bias = np.split(np.ascontiguousarray(stacked.transpose(1, 2, 0)), self.gap_lines[1:], axis=2)
        return [*(Factor((i,), logs[..., 1:]) for i, logs in enumerate(by_level)), Factor((), bias[..., 0])]

    def lines(self, rows: Rows) -> np.ndarray:
        """lines[n, k]: the lines that row n adds up, which are one for each attribute and the bias."""
        return np.column_stack([*rows.codes, np.full(len(rows), -1)]).astype(np.int32) + np.int32(1 + self.gap_lines)

    def one_hot(self, lines: np.ndarray) -> sparse.csr_array:
        """The matrix that adds up those lines."""
        starts = np.arange(0, lines.size + 1, lines.shape[1], dtype=np.int32)
        return sparse.csr_array((np.ones(lines.size, np.float32), lines.ravel(), starts), (len(lines), self.n_lines))

    def class_scores(self, card: Network, rows: Rows) -> np.ndarray:
        """The same as `scorecard.class_scores`, and much quicker where there are many subtypes."""
        stacked, lines = self.stacked(card.tilts), self.lines(rows)
        blocks = np.array_split(lines, 1 + len(lines) * stacked[0].size // BLOCK_NUMBERS)
        added = [log_sum(product(self.one_hot(block), stacked), -1)[..., 0] for block in blocks]
        return class_scores(card.without_tilts, rows) + np.concatenate(added).T


def product(matrix: sparse.sparray, array: np.ndarray) -> np.ndarray:
    """matrix @ array[:, c, h]"""
    return (matrix @ array.reshape(len(array), -1)).reshape(-1, *array.shape[1:])


def _features(shares: np.ndarray, n_ordered: int, n_ramps: int) -> np.ndarray:
    """features[level, f]"""
    if n_ordered < FEWEST_ORDERED_LEVELS:
        return np.eye(len(shares))
    ordered = shares[:n_ordered]
    places = np.linspace(0, 1, n_ordered)
    if n_ordered - 1 > n_ramps:  # The ramps' ends lie halfway between equal steps and equal shares of the rows.
        ranks = np.cumsum(ordered) - ordered / 2
        places = (places + (ranks - ranks[0]) / (ranks[-1] - ranks[0])) / 2
    n_ramps = min(n_ramps, n_ordered - 1)
    ramps = np.clip(places[:, None] * n_ramps - np.arange(n_ramps), 0, 1)
    others = np.tile(np.average(ramps, axis=0, weights=ordered), (len(shares) - n_ordered, 1))
    return np.hstack([np.vstack([ramps, others]), np.eye(len(shares))[:, n_ordered:]])
