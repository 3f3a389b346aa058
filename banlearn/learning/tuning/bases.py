"""For each attribute, a few functions of its levels, scaled so that one ridge on their coefficients suits them all.

An ordered attribute's are the leading components of a Gaussian process over its levels, so neighbouring bins share
strength. A basis has a row per level and a last row of zeros, for a gap.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import sparse

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import LARGEST
from banlearn.learning.tuning.sample import Sample, level_shares

MOST_DENSE_LEVELS = 12  # A column of categories with more gets a sparse feature per level.
MOST_ORDERED_LEVELS = 512  # Finding the components takes cubic time.
FEWEST_ORDERED_LEVELS = 3  # Two levels have no shape.
LEVEL_VARIANCE = 2.0  # This is the prior variance of a category's entry.
OUTLIER_DEVIATIONS = 4  # A line goes no further than this from the mean.
NEGLIGIBLE_SHARE = 1e-4  # A component with this share of the first one's variance is dropped.


@dataclass(frozen=True)
class Shape:
    """The prior variance of a straight line, of a smooth curve and of a rough one, and how many components to keep.

    Up to so many ramps are added to those, for sharp steps.
    """

    straight: float
    smooth: float
    rough: float
    components: int
    ramps: int = 0


LINE = Shape(straight=1, smooth=0, rough=0, components=2)
CURVE = Shape(straight=0.5, smooth=1, rough=0.3, components=12)
SURFACE = Shape(straight=0.3, smooth=1, rough=0, components=4)  # A pair's features are products of these.


@dataclass(frozen=True)
class Axis:
    """An attribute's share of the rows at each level and, if its levels have an order, where they lie."""

    shares: np.ndarray
    places: np.ndarray | None

    @classmethod
    def of(cls, attribute: Attribute, shares: np.ndarray) -> "Axis":
        return cls(shares, _places(attribute))

    def main_basis(self, shape: Shape) -> np.ndarray | sparse.csr_array:
        """For the attribute's own effect, in which each of many categories has a feature."""
        size = len(self.shares)
        if self.places is None and size > MOST_DENSE_LEVELS:
            return sqrt(LEVEL_VARIANCE) * sparse.eye_array(size + 1, size, dtype=np.float32, format="csr")
        return self.basis(shape)

    def basis(self, shape: Shape) -> np.ndarray:
        if self.places is not None:
            basis = self._curves(self.places, shape)
            if shape.ramps:
                basis = np.hstack([basis, self._ramps(len(self.places), shape.ramps)])
        else:  # The commonest levels stand alone, and any others together.
            ranks = np.argsort(np.argsort(-self.shares, kind="stable"))
            groups = np.minimum(ranks, MOST_DENSE_LEVELS - 1)
            shares = np.bincount(groups, self.shares)
            basis = _components(LEVEL_VARIANCE * np.eye(len(shares)), shares)[groups]
        return np.vstack([basis, np.zeros(basis.shape[1])]).astype(np.float32)

    def _ramps(self, size: int, most: int) -> np.ndarray:
        """Each rises from 0 to 1 over its own stretch of the first `size` levels."""
        count = min(most, size - 1)
        ramps = np.clip(np.linspace(0, count, size)[:, None] - np.arange(count), 0, 1)
        # A level for gaps, or for pooled values, is an average one with a feature of its own.
        others = np.tile(np.average(ramps, axis=0, weights=self.shares[:size]), (len(self.shares) - size, 1))
        return np.hstack([np.vstack([ramps, others]), np.eye(len(self.shares))[:, size:]])

    def _curves(self, places: np.ndarray, shape: Shape) -> np.ndarray:
        size = len(places)
        shares = self.shares[:size] / self.shares[:size].sum()

        def standardised(values: np.ndarray) -> np.ndarray:
            centred = values - shares @ values
            return centred / np.sqrt(shares @ centred**2)

        value = standardised(np.clip(standardised(places), -OUTLIER_DEVIATIONS, OUTLIER_DEVIATIONS))
        rank = standardised(np.cumsum(shares) - shares / 2)
        position = standardised(value + rank)
        distance = abs(position[:, None] - position)
        covariance = np.eye(len(self.shares))  # A level for gaps, or for pooled values, stands apart.
        covariance[:size, :size] = (
            shape.straight * np.outer(value, value)
            + shape.smooth * np.exp(-(distance**2) / 2)
            + shape.rough * np.exp(-distance)
        )
        return _components(covariance, self.shares)[:, : shape.components]


def axes_of(sample: Sample) -> list[Axis]:
    return [Axis.of(attribute, level_shares(sample.rows, i)) for i, attribute in enumerate(sample.schema.attributes)]


def _places(attribute: Attribute) -> np.ndarray | None:
    """A number of about unit size for each ordered level: its value, its bin's middle, or its rank."""
    if not FEWEST_ORDERED_LEVELS <= attribute.n_ordered <= MOST_ORDERED_LEVELS:
        return None
    if isinstance(attribute, Bins):
        cuts = _unit_sized(np.array(attribute.cuts))
        return np.r_[2 * cuts[0] - cuts[1], (cuts[:-1] + cuts[1:]) / 2, 2 * cuts[-1] - cuts[-2]]
    if attribute.is_quantity:
        return _unit_sized(np.array(attribute.values[: attribute.n_ordered], float))
    return np.arange(attribute.n_ordered) / (attribute.n_ordered - 1)


def _unit_sized(numbers: np.ndarray) -> np.ndarray:
    """Scaled so that their squares can't overflow, with infinity just outside the finite ones."""
    finite = abs(numbers) < LARGEST
    scale = abs(numbers[finite]).max(initial=0) or 1
    places = 2 * np.sign(numbers)
    places[finite] = numbers[finite] / scale
    return places


def _components(covariance: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Functions of the level with mean zero and no correlation over the rows, the largest variance first."""
    centring = np.eye(len(shares)) - shares
    root = np.sqrt(shares)
    variances, vectors = np.linalg.eigh(centring @ covariance @ centring.T * root * root[:, None])
    kept = np.flatnonzero(variances > max(NEGLIGIBLE_SHARE * variances[-1], 1e-9))[::-1]
    return vectors[:, kept] * np.sqrt(variances[kept]) / root[:, None]
