"""Discount the evidence that findings share, which a network of few arcs counts several times.

    ln P(c | findings) = ln P(c) + ln P(findings | c) / (1 + overlap · (k − 1)) + a constant

k = (Σw)² / Σw² is the effective number of findings, whose attributes have the weights w. It is 1 for a single finding,
which so keeps the network's own answer, and a finding of weight 0 doesn't change it.
"""

from dataclasses import dataclass, field

import numpy as np

from banlearn.inference.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Calibration:
    """An overlap of 0 leaves the network's posterior as it is, and needs no weights."""

    overlap: float = 0.0
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def divisor(self, known: np.ndarray | float = 1.0) -> float:
        """For one case, in which known[i], from 0 to 1, is how far attribute i is known. By default they all are."""
        if not self.overlap:
            return 1.0
        weights = self.weights * known
        return float(divisor_of(self.overlap, effective_findings(weights.sum(), weights @ weights)))

    def divisors(self, evidence: Evidence) -> np.ndarray:
        """For each row."""
        if not self.overlap:
            return np.ones(evidence.n_rows)
        powers = np.array([self.weights, self.weights**2])
        sums = np.zeros((len(powers), evidence.n_rows)) + np.delete(powers, list(evidence.gaps), 1).sum(1)[:, None]
        for i, is_gap in evidence.gaps.items():
            sums += powers[:, i, None] * ~is_gap
        return divisor_of(self.overlap, effective_findings(*sums))


def effective_findings(total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """k, from the sum of the findings' weights and the sum of their squares."""
    return np.maximum(total**2 / np.where(squares > 0, squares, 1), 1)


def divisor_of(overlap: float, n_findings: np.ndarray) -> np.ndarray:
    return 1 + overlap * (n_findings - 1)
