"""Train the subtypes' tilts by minibatch gradient descent. The network's tables stay as they are.

The objective is the cross-entropy between a row's target probabilities and the network's answer. Rows with cells hidden
add a little of their findings' negative log-likelihood, which teaches the network what a gap is likely to hold.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banlearn.inference.factors import CLASS, SUBTYPE
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import LEAST_LOG
from banlearn.learning.tuning.subtypes.descent import Coefficients
from banlearn.learning.tuning.subtypes.examples import Batch, Examples
from banlearn.learning.tuning.subtypes.passes import exp, passes_through
from banlearn.learning.tuning.subtypes.tilts import TiltBasis, product

# Of the rows with cells hidden, one in (attributes + 1) has a single finding. People check those answers against their
# table, so they weigh this many times as much. That also keeps the training on empty cells from bending them.
SINGLE_EMPHASIS = 120


@dataclass(frozen=True)
class Schedule:
    """A minibatch has so many rows of each kind: complete, with cells hidden, and single. The complete ones weigh 1.

    A complete row's scores and targets are divided by the temperature, and its loss is multiplied by that, so that
    near-certain targets still teach. Each row ignores the share `dropout` of the subtypes.
    """

    n_steps: int
    sizes: tuple[int, int, int]
    hidden_weight: float = 0
    generative_weight: float = 0
    temperature: float = 1
    dropout: float = 0
    rate: float = 0.015

    def minibatches(self, real: Examples, taught: Examples, rng: np.random.Generator) -> Iterator[Batch]:
        """`taught` gives the complete rows. It may have synthetic ones, among which the classes have other shares."""
        kinds = zip((taught.complete, real.hidden, real.single), self.sizes, strict=True)
        for parts in zip(*(kind(size, self.n_steps, rng) for kind, size in kinds if size), strict=True):
            codes, targets = zip(*parts, strict=True)
            yield np.vstack(codes), np.hstack(targets)


def train(
    plain: Network,
    basis: TiltBasis,
    components: tuple[int, int],
    schedule: Schedule,
    rng: np.random.Generator,
    real: Examples,
    taught: Examples | None = None,
) -> Network:
    """The network with tilts for so many classes and subtypes. Tilts for one class are shared by all."""
    forward = passes_through(plain, basis)
    objective = Objective(schedule, len(plain.tables))
    transposed = basis.matrix.T.tocsr()
    coefficients = Coefficients((transposed.shape[0], *components), rng)
    for step, (codes, targets) in enumerate(schedule.minibatches(real, taught or real, rng)):
        joint, backward = forward(product(basis.matrix, coefficients.values), codes)
        if schedule.dropout:
            joint += np.float32(LEAST_LOG) * (rng.random(joint.shape[SUBTYPE:], np.float32) < schedule.dropout)
        gradient = backward(objective.slopes(joint, targets))
        if components[CLASS] == 1:
            gradient = gradient.sum(1, keepdims=True)
        annealing = min(1, 2 * (1 - step / schedule.n_steps))  # The rate is steady for half of the steps.
        coefficients.descend(product(transposed, gradient), annealing * schedule.rate)
    return plain.with_tilts(basis.tilts(product(basis.matrix, coefficients.values).astype(float)))


class Objective:
    """The weight of each of a minibatch's rows in −Σ target · ln P(c | findings), and in −ln P(findings)."""

    def __init__(self, schedule: Schedule, n_attributes: int) -> None:
        n_complete, n_hidden, _ = sizes = schedule.sizes
        self.temperatures = np.repeat([schedule.temperature, 1, 1], sizes).astype(np.float32)
        weights = 1, schedule.hidden_weight, schedule.hidden_weight * SINGLE_EMPHASIS / (n_attributes + 1)
        self.conditional = np.repeat(weights / np.maximum(sizes, 1), sizes).astype(np.float32)
        self.generative = np.zeros_like(self.conditional)
        queries = self.generative[n_complete : n_complete + n_hidden : 2]
        queries += schedule.generative_weight / max(len(queries), 1)
        self.generative[-1] -= queries.sum()  # The last single row has no findings, and gives the normaliser.

    def slopes(self, joint: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The derivative by joint[c, h, n]. It is the derivative by the class's score, times P(h | c, row)."""
        peaks = joint.max(SUBTYPE)
        terms = exp(joint - peaks[:, None])
        totals = terms.sum(SUBTYPE)
        scores = np.log(totals) + peaks
        residuals = _softmax(scores / self.temperatures) - _softmax(targets / self.temperatures)
        by_class = self.conditional * residuals - self.generative * _softmax(scores)
        return terms * (by_class / totals)[:, None]


def _softmax(scores: np.ndarray) -> np.ndarray:
    terms = exp(scores - scores.max(CLASS))
    return terms / terms.sum(CLASS)
