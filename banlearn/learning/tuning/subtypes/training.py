"""Train the subtypes' tilts by minibatch gradient descent. The network's tables stay as they are.

The objective is the cross-entropy between target probabilities and the network's answers. It has a term for whole
rows, and a term for rows with random cells hidden. A third, generative term is the negative log-likelihood of the
findings that those rows keep, which teaches the network what a gap is likely to hold.
"""

from dataclasses import dataclass, replace
from functools import reduce
from math import prod

import numpy as np
from scipy.special import softmax

from banlearn.data.codes import GAP
from banlearn.data.rows import Rows
from banlearn.inference.engine import Messages
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import CLASS, SUBTYPE
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import LEAST_LOG
from banlearn.learning.tuning.scorecard import class_scores
from banlearn.learning.tuning.subtypes.tilts import TiltBasis, product

WHOLE_BATCH = 512
HIDDEN_BATCHES = (16, 96)  # Summing gaps out is slow, so these minibatches are as large as the next limit allows.
HIDDEN_NUMBERS = 2**20  # This bounds rows × levels × classes × subtypes.


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train, and the weights of the objective's terms, where the whole rows' is 1.

    Each whole row ignores the share `dropout` of the subtypes, so that none is left unused.
    """

    n_steps: int
    rate: float = 0.02
    dropout: float = 0.05
    hidden_weight: float = 0
    generative_weight: float = 0


@dataclass(frozen=True)
class Examples:
    """Rows, and the probabilities targets[c, n] that a network should give them.

    A hidden cell is summed out, but for every other row, in which attribute i's takes the code blanks[i, 0].
    """

    rows: Rows
    targets: np.ndarray
    blanks: np.ndarray | int = GAP

    def take(self, positions: np.ndarray) -> "Examples":
        return replace(self, rows=self.rows.take(positions), targets=self.targets[:, positions])

    def hidden_codes(
        self, positions: np.ndarray, kept_shares: np.ndarray | float, rng: np.random.Generator
    ) -> np.ndarray:
        """codes[i, n] for those rows, each of which keeps about that share of its cells."""
        codes = np.array(self.rows.take(positions).codes)
        hidden = np.where(np.arange(len(positions)) % 2, self.blanks, GAP)
        return np.where(rng.random(codes.shape) < kept_shares, codes, hidden)

    def draw(self, shape: int | tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """The positions of random rows, each as likely as its weight."""
        return rng.choice(len(self.rows), shape, p=self.rows.row_weights / self.rows.row_weights.sum())


def train(
    network: Network,
    basis: TiltBasis,
    schedule: Schedule,
    rng: np.random.Generator,
    whole: Examples | None = None,
    to_hide: Examples | None = None,
) -> Network:
    """The rate is steady for half of the steps, and then falls to 0."""
    kinds = ((WholeRows, whole), (HiddenCells, to_hide))
    terms = [kind(network, basis, examples, schedule, rng) for kind, examples in kinds if examples is not None]
    stacked = basis.stacked(network.tilts)
    transposed = basis.matrix.T.tocsr()
    adam = Adam()
    for step in range(schedule.n_steps):
        annealing = min(1, 2 * (1 - step / schedule.n_steps))
        gradient = reduce(np.add, (term.gradient(stacked, step) for term in terms))
        if stacked.shape[1] == 1:  # The classes share their tilts.
            gradient = gradient.sum(1, keepdims=True)
        stacked -= product(basis.matrix, annealing * schedule.rate * adam.direction(product(transposed, gradient)))
    return replace(network, tilts=basis.tilts(stacked.astype(float)))


class WholeRows:
    """The objective's term for rows as they are, whose scores are sums of entries."""

    def __init__(
        self, network: Network, basis: TiltBasis, examples: Examples, schedule: Schedule, rng: np.random.Generator
    ) -> None:
        self.basis, self.targets, self.dropout, self.rng = basis, examples.targets, schedule.dropout, rng
        self.minibatches = examples.draw((schedule.n_steps, WHOLE_BATCH), rng)
        self.lines = basis.lines(examples.rows)
        self.plain_scores = class_scores(network.without_tilts, examples.rows).astype(np.float32)

    def gradient(self, stacked: np.ndarray, step: int) -> np.ndarray:
        batch = self.minibatches[step]
        one_hot = self.basis.one_hot(self.lines[batch])
        joint = np.ascontiguousarray(product(one_hot, stacked).transpose(1, 2, 0))
        joint += self.plain_scores[:, None, batch]
        joint += np.float32(LEAST_LOG) * (self.rng.random(joint.shape[SUBTYPE:], np.float32) < self.dropout)
        return product(one_hot.T, slopes(joint, self.targets[:, batch]).transpose(2, 0, 1))


class HiddenCells:
    """The objective's two terms for rows with cells hidden, which exact inference sums out."""

    def __init__(
        self, network: Network, basis: TiltBasis, examples: Examples, schedule: Schedule, rng: np.random.Generator
    ) -> None:
        self.basis, self.examples, self.schedule, self.rng = basis, examples, schedule, rng
        size = np.clip(HIDDEN_NUMBERS // (basis.n_lines * prod(network.components)), *HIDDEN_BATCHES)
        self.minibatches = examples.draw((schedule.n_steps, size), rng)
        prior, *tables = (replace(each, logs=each.logs.astype(np.float32)) for each in (network.prior, *network.tables))
        self.plain = Network(network.dag, prior, tables)

    def gradient(self, stacked: np.ndarray, step: int) -> np.ndarray:
        batch = self.minibatches[step]
        kept_shares = self.rng.random(len(batch))
        kept_shares[::3] = 1 / len(self.plain.tables)  # People often ask about a single finding.
        codes = self.examples.hidden_codes(batch, kept_shares, self.rng)
        codes[:, 0] = GAP  # A row without findings gives the normaliser, which ln P(findings) needs.
        network = self.plain.with_tilts(self.basis.tilts(stacked))
        messages = Messages(network, Evidence(list(codes), len(batch)).as_likelihoods(network.n_levels))
        posterior = messages.posterior
        generative = -posterior / len(batch)
        generative[..., 0] += posterior[..., 0]
        conditional = slopes(messages.joint, self.examples.targets[:, batch])
        weights = self.schedule.hidden_weight * conditional + self.schedule.generative_weight * generative
        *by_level, bias = messages.expected_counts(weights, range(len(self.plain.factors), len(network.factors)))
        for_gap = np.zeros_like(bias)
        return np.dstack([*(part for counts in by_level for part in (for_gap, counts)), bias]).transpose(2, 0, 1)


def slopes(joint: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The mean cross-entropy's derivative by joint[c, h, n], which is (P(c | row) − target) · P(h | c, row) / rows."""
    peak = joint.max(SUBTYPE, keepdims=True)
    terms = np.exp(np.maximum(joint - peak, LEAST_LOG))
    totals = terms.sum(SUBTYPE, keepdims=True)
    residuals = softmax(np.log(totals) + peak, axis=CLASS) - targets[:, None].astype(joint.dtype)
    return terms * (residuals / totals / joint.shape[-1])


class Adam:
    """Kingma and Ba's optimiser (2015), with their constants."""

    def __init__(self) -> None:
        self.mean = self.square = np.zeros((), np.float32)
        self.n_steps = 0

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        self.n_steps += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.999 * self.square + 0.001 * gradient**2
        unbiasing = (1 - 0.999**self.n_steps) ** 0.5 / (1 - 0.9**self.n_steps)
        return unbiasing * self.mean / (np.sqrt(self.square) + 1e-8)
