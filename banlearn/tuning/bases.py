"""For each attribute, a few functions of its levels, scaled so that one ridge on their coefficients suits them all.

An ordered attribute's are the leading components of a Gaussian process over its levels, so neighbouring bins share
strength. A basis has a row per level and a last row of zeros, for a gap.
"""

from dataclasses import dataclass

import numpy as np

from banlearn.data.variables import Bins, Variable

MOST_DENSE_LEVELS = 12
LEVEL_VARIANCE = 2.0


@dataclass(frozen=True)
class Shape:
    """The prior variance of a straight line, of a smooth curve and of a rough one, and how many components to keep."""

    straight: float
    smooth: float
    rough: float
    components: int


LINE, CURVE, SURFACE = Shape(1, 0, 0, 2), Shape(0.5, 1, 0.3, 12), Shape(0.3, 1, 0, 4)


@dataclass(frozen=True)
class Axis:
    """An attribute's share of the rows at each level and, if its levels have an order, where they lie."""

    shares: np.ndarray
    places: np.ndarray | None

    @classmethod
    def of(cls, attribute: Variable, counts: np.ndarray) -> "Axis":
        shares = (counts + 1e-3) / (counts + 1e-3).sum()
        return cls(shares, _places(attribute))

    @property
    def many_levels(self) -> bool:
        return self.places is None and len(self.shares) > MOST_DENSE_LEVELS

    def basis(self, shape: Shape) -> np.ndarray:
        if self.places is not None:
            basis = _components(self._covariance(self.places, shape), self.shares)[:, : shape.components]
        else:  # the commonest levels stand alone, and any others together
            rank = np.minimum(np.argsort(np.argsort(-self.shares, kind="stable")), MOST_DENSE_LEVELS - 1)
            shares = np.bincount(rank, self.shares)
            basis = _components(LEVEL_VARIANCE * np.eye(len(shares)), shares)[rank]
        return np.vstack([basis, np.zeros(basis.shape[1])]).astype(np.float32)

    def _covariance(self, places: np.ndarray, shape: Shape) -> np.ndarray:
        size = len(places)
        shares = self.shares[:size] / self.shares[:size].sum()

        def standard(values: np.ndarray) -> np.ndarray:
            centred = values - shares @ values
            return centred / np.sqrt(shares @ centred**2)

        value = standard(np.clip(standard(places / abs(places).max()), -4, 4))
        position = standard(value + standard(np.cumsum(shares) - shares / 2))  # half by value, half by rank
        distance = abs(position[:, None] - position)
        covariance = np.eye(len(self.shares))  # a level for gaps, or for pooled values, stands apart
        covariance[:size, :size] = (
            shape.straight * np.outer(value, value)
            + shape.smooth * np.exp(-(distance**2) / 2)
            + shape.rough * np.exp(-distance)
        )
        return covariance


def _places(attribute: Variable) -> np.ndarray | None:
    if isinstance(attribute, Bins):
        cuts = np.array(attribute.cuts)
        if len(cuts) < 2:
            return None
        cuts /= abs(cuts).max()
        return np.r_[2 * cuts[0] - cuts[1], (cuts[:-1] + cuts[1:]) / 2, 2 * cuts[-1] - cuts[-2]]
    if len(attribute.levels) < 3 or attribute.size > 512:
        return None
    if attribute.ordered:
        return np.arange(len(attribute.levels), dtype=float)
    numbers = attribute.kind == "number" and not any(isinstance(level, str) for level in attribute.levels)
    return np.array(attribute.levels, float) if numbers and len(attribute.levels) <= 10 else None


def _components(covariance: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Functions of the level with mean zero and no correlation over the rows, the largest variance first."""
    centring, root = np.eye(len(shares)) - shares, np.sqrt(shares)
    variances, vectors = np.linalg.eigh(centring @ covariance @ centring.T * root * root[:, None])
    kept = np.flatnonzero(variances > max(1e-4 * variances[-1], 1e-9))[::-1]
    return vectors[:, kept] * np.sqrt(variances[kept]) / root[:, None]
