"""The rows that tuning works on, dealt into inner folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from banlearn.data.attributes import Attribute
from banlearn.data.merging import merged_schema
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema

N_FOLDS = 5
SHORT_ROWS = 2_500  # A sample this short validates on every fold. In a longer one, two folds hold rows enough.
FEW_SCORES = 2**18  # With more rows × classes than this, five fits would take too long.
LEAST_LOG = -30  # Smaller terms would be subnormal numbers in float32, which are slow.
EMPTY_LEVEL_ROWS = 1e-3  # This keeps a level without rows from dividing by zero.


@dataclass(frozen=True)
class Sample:
    """Rows, and the fold that holds out each. The weights sum to the number of observations that they are worth.

    `group_size` is the mean number of observations in the user's groups. Cuts that are chosen by the labels see every
    fold, so they have to pay for themselves as if each group were one observation.
    """

    schema: Schema
    rows: Rows
    folds: np.ndarray
    log_prior: np.ndarray
    group_size: float = 1

    @classmethod
    def of(cls, schema: Schema, rows: Rows, dealt: np.ndarray, group_size: float = 1) -> "Sample":
        """Each distinct row n is split among the folds in proportion to dealt[n, fold]."""
        positions, folds = np.nonzero(dealt)
        weights = rows.row_weights[positions] * dealt[positions, folds] / dealt.sum(1)[positions]
        classes = rows.class_counts()
        return cls(
            schema, replace(rows.take(positions), weights=weights), folds, np.log(classes / classes.sum()), group_size
        )

    def at_most(self, size: int, rng: np.random.Generator) -> "Sample":
        """A priority sample: heavy rows and rare classes are the likeliest to stay, and the weights stay unbiased."""
        if len(self.rows) <= size:
            return self
        importance = self.weights * np.exp(-self.log_prior / 2)[self.rows.labels]
        priority = importance / rng.random(len(importance))
        threshold = np.partition(priority, -size - 1)[-size - 1]
        kept = np.flatnonzero(priority > threshold)
        chances = np.minimum(importance[kept] / threshold, 1)
        weights = self.weights[kept] / chances
        # Each observation's weight grew by 1 / its chance, and the rows are worth that much less.
        weights /= np.average(1 / chances, weights=weights)
        return replace(self, rows=replace(self.rows.take(kept), weights=weights), folds=self.folds[kept])

    def merged(self, level_maps: list[np.ndarray]) -> "Sample":
        return replace(self, schema=merged_schema(self.schema, level_maps), rows=self.rows.recoded(level_maps))

    def with_attribute(self, i: int, attribute: Attribute, codes: np.ndarray) -> "Sample":
        attributes = (*self.schema.attributes[:i], attribute, *self.schema.attributes[i + 1 :])
        schema = replace(self.schema, attributes=attributes)
        return replace(self, schema=schema, rows=self.rows.with_column(i, codes, attribute.n_levels))

    def split(self, fold: int) -> tuple[Rows, Rows]:
        """The rows outside that fold, and those in it."""
        return self.rows.take(np.flatnonzero(self.folds != fold)), self.rows.take(np.flatnonzero(self.folds == fold))

    def can_hold_out(self, fold: int) -> bool:
        """A few large groups may leave a fold empty, or take a class with them."""
        training, held_out = self.rows.labels[self.folds != fold], self.rows.labels[self.folds == fold]
        return len(np.unique(training)) > 1 and bool(np.isin(held_out, training).any())

    @property
    def weights(self) -> np.ndarray:
        return self.rows.row_weights

    @property
    def prior_loss(self) -> float:
        """The log loss of guessing."""
        return float(-np.exp(self.log_prior) @ self.log_prior)

    @property
    def n_validated(self) -> int:
        """How many of the folds are held out in turn."""
        is_short = len(self.rows) < SHORT_ROWS and len(self.rows) * self.rows.n_classes < FEW_SCORES
        return N_FOLDS if is_short else 2

    @cached_property
    def validation(self) -> np.ndarray:
        """The rows of those folds."""
        return np.flatnonzero(self.folds < self.n_validated)

    def fit_weights(self) -> np.ndarray:
        """weights[k, n] for the fit that holds out fold k, and last for the fit to all rows."""
        held_out = self.folds == np.arange(self.n_validated)[:, None]
        return np.vstack([self.weights * ~held_out, self.weights])

    def validation_loss(self, scores: np.ndarray) -> float:
        """The mean log loss of scores[c, k] for the validation rows."""
        weights = self.weights[self.validation]
        loss, _ = cross_entropy(scores, self.rows.labels[self.validation], weights)
        return loss / float(weights.sum())


def level_shares(rows: Rows, i: int) -> np.ndarray:
    """The share of the rows at each of attribute i's levels, which is never quite 0."""
    counts = rows.level_counts(i) + EMPTY_LEVEL_ROWS
    return counts / counts.sum()


def as_evidence(weights: np.ndarray, observations: np.ndarray) -> np.ndarray:
    """Scale weights to sum to Kish's effective number of observations, (Σ w)² / Σ w²."""
    weights = weights / weights.max()
    scale = weights.sum() / (weights**2 / observations).sum()
    return (scale * weights).astype(np.float32).astype(float)  # Rounding leaves no trace of their old scale.


def cross_entropy(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The weighted log loss of scores[..., c, n], and its gradient."""
    rows = np.arange(len(labels))
    shifted = scores - scores.max(-2, keepdims=True)
    own = shifted[..., labels, rows]
    gradient = np.exp(np.maximum(shifted, LEAST_LOG, out=shifted), out=shifted)  # In place, since it may be large.
    totals = gradient.sum(-2)
    loss = ((np.log(totals) - own) * weights).sum(dtype=float)
    gradient *= (weights / totals)[..., None, :]
    gradient[..., labels, rows] -= weights
    return float(loss), gradient
