"""What a network makes of rows that it wasn't fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banlearn.counting.families import batched
from banlearn.data.rows import Rows
from banlearn.inference.engine import collect
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import log, log_sum
from banlearn.learning.families import Families
from banlearn.learning.smoothing import Smoothing, context_rows
from banlearn.model.calibration import Calibration, divisor_of
from banlearn.scores.information import information

WORST_LOSS = 30.0  # In nats. A row that unsmoothed tables rule out would otherwise outweigh all the others.


@dataclass(frozen=True)
class HeldOut:
    """log_likelihoods[c, n] is ln P(row n | class c), and n_findings[n] is the row's effective number of findings."""

    log_prior: np.ndarray
    log_likelihoods: np.ndarray
    n_findings: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_new_rows(cls, families: Families, smoothing: Smoothing, rows: Rows) -> "HeldOut":
        """For rows that the families don't count."""
        return cls._of(families, smoothing, smoothing.tables(families), rows)

    @classmethod
    def of_counted_rows(cls, families: Families, smoothing: Smoothing, rows: Rows) -> "HeldOut":
        """For rows that the families do count. Each is left out of its own class's entries in turn."""
        tables, left_out = smoothing.with_and_without_a_row(families)
        held_out = cls._of(families, smoothing, tables, rows)
        changes = batched(_log_ratios, left_out, tables)
        own_change = np.zeros(len(rows))
        for i, change in enumerate(changes):
            own_change += _entries(families.by_parent(i, change), rows, families.dag.family(i))
        held_out.log_likelihoods[rows.labels, np.arange(len(rows))] += own_change
        return held_out

    @classmethod
    def _of(cls, families: Families, smoothing: Smoothing, tables: list[np.ndarray], rows: Rows) -> "HeldOut":
        prior = smoothing.prior(families.classes)
        network = families.network(np.ones(len(prior)), tables)
        known = Evidence(rows.codes, len(rows))
        n_findings = Calibration(1.0, finding_weights(families, tables)).divisors(known)
        log_prior = np.tile(log(prior)[:, None], len(rows))
        return cls(log_prior, collect(network, known)[:, 0], n_findings, rows.labels, rows.row_weights)

    @classmethod
    def concatenate(cls, parts: "Sequence[HeldOut]") -> "HeldOut":
        return cls(*(np.hstack(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def guessing_loss(self) -> float:
        """The rows' total log loss under the prior alone."""
        return float(-self.log_prior[self.labels, np.arange(len(self.labels))] @ self.weights)

    def loss(self, overlap: float) -> float:
        """The rows' total log loss, with their evidence discounted by that overlap."""
        scores = self.log_prior + self.log_likelihoods / divisor_of(overlap, self.n_findings)
        losses = log_sum(scores, 0)[0] - scores[self.labels, np.arange(len(self.labels))]
        return float(np.minimum(losses, WORST_LOSS) @ self.weights)


def finding_weights(families: Families, tables: list[np.ndarray]) -> np.ndarray:
    """I(attribute; class | its parents) in each table, which is 0 for an attribute that adds nothing to them."""

    def weight(n: np.ndarray, table: np.ndarray) -> np.ndarray:
        fitted = context_rows(n) * table
        return (information(fitted) - information(fitted.sum(0, keepdims=True))) / fitted.sum((0, 1, 2))

    return np.maximum(batched(weight, families.joint, tables), 0)


def _log_ratios(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return log(top) - log(bottom)


def _entries(table: np.ndarray, rows: Rows, family: tuple[int, ...]) -> np.ndarray:
    """Each row's entry in table[c, each member's level], or 0 if it has a gap in the family."""
    padded = np.zeros(np.add(table.shape, 1))
    padded[tuple(map(slice, table.shape))] = table
    return padded[rows.labels, *(rows.codes[member] for member in family)]
