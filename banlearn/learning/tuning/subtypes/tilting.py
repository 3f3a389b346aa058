"""A subtype's tilts as a linear function of a few features of each attribute."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from banlearn.data.rows import Rows
from banlearn.learning.tuning.bases import FEWEST_ORDERED_LEVELS, axes_of
from banlearn.learning.tuning.sample import LEAST_LOG, Sample
from banlearn.learning.tuning.scorecard import Scorecard
from banlearn.model.subtypes import Subtypes

RAMPS = 5  # the scorecard has the detail; with more, subtypes overfit before they find the patterns
MOST_INDICATORS = 32  # for an attribute's commonest levels


@dataclass(frozen=True)
class Tilting:
    """bases[i][x, f] is a feature of attribute i's level, with a last row of zeros for a gap.

    Coefficients are laid out as [c, h, f], over every attribute's features and last a constant.
    """

    bases: list[np.ndarray]

    @classmethod
    def of(cls, sample: Sample, untilted: Collection[int]) -> "Tilting":
        pairs = zip(axes_of(sample), sample.schema.attributes, strict=True)
        bases = [_basis(axis.shares, attribute.n_ordered) for axis, attribute in pairs]
        return cls([basis[:, :0] if i in untilted else basis for i, basis in enumerate(bases)])

    @property
    def n_features(self) -> int:
        return sum(basis.shape[1] for basis in self.bases) + 1

    def features(self, rows: Rows) -> np.ndarray:
        """features[n, f]"""
        columns = [basis[codes] for basis, codes in zip(self.bases, rows.codes, strict=True)]
        return np.hstack([*columns, np.ones((len(rows), 1), np.float32)])

    def subtypes(self, coefficients: np.ndarray) -> Subtypes:
        ends = np.cumsum([basis.shape[1] for basis in self.bases])
        *parts, constant = np.split(coefficients, ends, axis=2)
        return Subtypes(constant[:, :, 0], [part @ basis[:-1].T for part, basis in zip(parts, self.bases, strict=True)])

    def gradient(self, slopes: Subtypes) -> np.ndarray:
        """With respect to the coefficients, from that with respect to the bias and the tilts."""
        parts = [slope @ basis[:-1] for slope, basis in zip(slopes.tilts, self.bases, strict=True)]
        return np.concatenate([*parts, slopes.bias[:, :, None]], axis=2)


def _basis(shares: np.ndarray, n_ordered: int) -> np.ndarray:
    """Ramps over the ordered levels, and an indicator for each other level. All have a mean of 0 over the rows."""
    if n_ordered < FEWEST_ORDERED_LEVELS:
        n_ordered = 0
    commonest = n_ordered + np.argsort(-shares[n_ordered:], kind="stable")[:MOST_INDICATORS]
    basis = (np.arange(len(shares))[:, None] == commonest).astype(float)
    if n_ordered:
        ramps = _ramps(shares[:n_ordered])
        basis = np.hstack([np.pad(ramps, ((0, len(shares) - n_ordered), (0, 0))), basis])
    return np.pad(basis - shares @ basis, ((0, 1), (0, 0))).astype(np.float32)


def _ramps(shares: np.ndarray) -> np.ndarray:
    """Each rises by 1 over its stretch of the levels. The stretches are halfway to holding equal shares of the rows."""
    size = len(shares)
    places = np.linspace(0, 1, size)
    if size - 1 > RAMPS:
        ranks = np.cumsum(shares) - shares / 2
        places = (places + (ranks - ranks[0]) / (ranks[-1] - ranks[0])) / 2
    n_ramps = min(RAMPS, size - 1)
    ramps = np.clip(places[:, None] * n_ramps - np.arange(n_ramps), 0, 1)
    return ramps - np.average(ramps, axis=0, weights=shares)


def component_card(card: Scorecard, subtypes: Subtypes) -> Scorecard:
    return Scorecard(card.forest, *subtypes.added_to(card.bias, card.tables))


def mixed(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From scores[c, h, n], the classes' scores[c, n] and P(h | c, row)."""
    peak = scores.max(1, keepdims=True)
    chances = np.exp(np.maximum(scores - peak, LEAST_LOG))
    totals = chances.sum(1, keepdims=True)
    return (np.log(totals) + peak)[:, 0], chances / totals
