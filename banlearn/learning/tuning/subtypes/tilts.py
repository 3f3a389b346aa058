"""The subtypes' tilts, as a linear function of the coefficients that training moves."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from banlearn.inference.factors import Factor
from banlearn.learning.tuning.bases import Shape, axes_of
from banlearn.learning.tuning.sample import Sample

SCALE = 3.5  # Features are scaled by this / √attributes, so that a step moves the scores of any table about as far.
WITH_STEPS = Shape(straight=3, smooth=0.3, rough=0, components=1, ramps=40)


class TiltBasis:
    """Training holds all tilts in one array, stacked[line, c, h] = matrix @ coefficients[feature, c, h].

    Each attribute has a line for a gap, and then a line per level. The last line and the last feature are a bias.
    """

    def __init__(self, sample: Sample, untilted: Collection[int] = (), shape: Shape = WITH_STEPS) -> None:
        axes = axes_of(sample)
        blocks = []
        for i, axis in enumerate(axes):
            gap_first = sparse.csr_array(axis.main_basis(shape))[np.arange(-1, len(axis.shares))]
            blocks.append(gap_first[:, :0] if i in untilted else gap_first)
        self.gap_lines = np.cumsum([0, *(block.shape[0] for block in blocks)], dtype=np.int32)
        self.owners = np.repeat(np.arange(len(blocks) + 1), [*np.diff(self.gap_lines), 1])  # Each line's attribute.

        levels = sparse.block_diag(blocks, format="csr")
        means = np.concatenate([[0, *axis.shares] for axis in axes]) @ levels
        # The bias takes off each feature's mean, so that no coefficient moves all of a subtype's scores at once.
        matrix = sparse.block_array([[levels, None], [-means[None], np.ones((1, 1))]], format="csr")
        self.matrix = (matrix * (SCALE / len(axes) ** 0.5)).astype(np.float32)

    def stacked(self, logs: Sequence[np.ndarray], gap: float) -> np.ndarray:
        """One array for each attribute's logs[c, h, level] and, last, a bias[c, h]. The gaps' lines hold `gap`."""
        *by_level, bias = logs
        for_gap = np.full_like(bias, gap)
        return np.dstack([*(part for each in by_level for part in (for_gap, each)), bias]).transpose(2, 0, 1)

    def tilts(self, stacked: np.ndarray) -> list[Factor]:
        *by_level, bias = np.split(np.ascontiguousarray(stacked.transpose(1, 2, 0)), self.gap_lines[1:], axis=2)
        return [*(Factor((i,), logs[..., 1:]) for i, logs in enumerate(by_level)), Factor((), bias[..., 0])]

    def one_hot(self, codes: np.ndarray) -> sparse.csr_array:
        """The matrix that adds up each row's lines, which are one for each of its codes[n, i] and the bias."""
        lines = np.tile(self.gap_lines, (len(codes), 1))
        lines[:, :-1] += 1 + codes
        starts = np.arange(0, lines.size + 1, lines.shape[1], dtype=np.int32)
        shape = len(lines), len(self.owners)
        return sparse.csr_array((np.ones(lines.size, np.float32), lines.ravel(), starts), shape)


def product(matrix: sparse.sparray, array: np.ndarray) -> np.ndarray:
    """matrix @ array[:, c, h]"""
    return (matrix @ array.reshape(len(array), -1)).reshape(-1, *array.shape[1:])
