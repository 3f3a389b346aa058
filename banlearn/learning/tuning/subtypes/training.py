"""Train the subtypes' tilts by minibatch gradient descent. The network's tables stay as they are.

The objective is the cross-entropy between a row's target probabilities and the network's answer, on whole rows and on
rows with random cells hidden. The latter add a little of their findings' negative log-likelihood, which teaches the
network what a gap is likely to hold.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from banlearn.data.codes import GAP
from banlearn.data.rows import Rows
from banlearn.inference.factors import CLASS, SUBTYPE
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import LEAST_LOG
from banlearn.learning.tuning.scorecard import exact_scores
from banlearn.learning.tuning.subtypes.passes import exp, passes_through
from banlearn.learning.tuning.subtypes.tilts import TiltBasis, product

START_DEVIATION = 0.1  # Random coefficients of this size tell the subtypes apart.
WEIGHT_DECAY = 0.03  # Without it, the coefficients that no row settles would drift.
JUDGED_ROWS = 1_000
MOST_BENDING = 0.05  # Training on empty cells may move the answers to an attribute's values this far, in the mean.
SINGLE_FINDINGS = 5  # People often ask about one finding, so one in so many rows with cells hidden keeps about one.


@dataclass(frozen=True)
class Schedule:
    """A minibatch has so many whole rows, which weigh 1 together, and so many with cells hidden.

    A whole row's scores and targets are divided by the temperature, and its loss is multiplied by that, so that
    near-certain targets still teach. Each row ignores the share `dropout` of the subtypes.
    """

    n_steps: int
    n_whole: int = 0
    n_hidden: int = 0
    hidden_weight: float = 1
    generative_share: float = 0.03
    temperature: float = 1
    dropout: float = 0
    rate: float = 0.03


@dataclass(frozen=True)
class Examples:
    """Rows, and the scores[c, n] whose softmax a network should give them. An empty cell has the code empty[i]."""

    rows: Rows
    scores: np.ndarray
    empty: list[int] | int = GAP
    n_real: int | None = None  # Cells are hidden only in so many first rows, since synthetic ones have other shares.

    def minibatches(self, schedule: Schedule, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """codes[n, i] and scores[c, n] of rows drawn by their weights. The whole rows come first.

        Of the others, an even row's hidden cells are summed out, as in a query. An odd row's are left empty, as in a
        table, and so take the level for gaps where there is one. The very last has no findings.
        """
        all_codes = np.column_stack(self.rows.codes).astype(np.int32)
        hidden_codes = np.full((schedule.n_hidden, all_codes.shape[1]), GAP)
        hidden_codes[1:-1:2] = self.empty
        parts = (self.rows.row_weights, schedule.n_whole), (self.rows.row_weights[: self.n_real], schedule.n_hidden)
        drawn = [rng.choice(len(weights), (schedule.n_steps, n), p=weights / weights.sum()) for weights, n in parts]
        for batch in np.hstack(drawn):
            codes = all_codes[batch]
            kept_shares = rng.random((schedule.n_hidden, 1))
            kept_shares[::SINGLE_FINDINGS] = 1 / codes.shape[1]
            kept_shares[-1:] = 0
            np.copyto(codes[schedule.n_whole :], hidden_codes, where=rng.random(hidden_codes.shape) >= kept_shares)
            yield codes, self.scores[:, batch].astype(np.float32)

    def hidden_loss(self, network: Network) -> float:
        """The cross-entropy of the network's answers with cells hidden, always on the same draw."""
        [(codes, scores)] = self.minibatches(Schedule(n_steps=1, n_hidden=JUDGED_ROWS), np.random.default_rng(0))
        rows = Rows(list(codes.T), self.rows.n_levels, scores.argmax(CLASS), self.rows.n_classes)
        return -np.vdot(_softmax(scores), np.log(_softmax(exact_scores(network, rows)))) / JUDGED_ROWS


def sparing_queries(fit: Callable[[Examples], Network], examples: Examples) -> Network:
    """Train on empty cells too, unless that bends the answers to single findings, as a few very telling gaps can."""
    network = fit(replace(examples, empty=GAP))
    if np.max(examples.empty) == GAP:
        return network
    doubting = fit(examples)
    rows = examples.rows.take(np.arange(JUDGED_ROWS) % len(examples.rows))
    is_asked = np.arange(len(rows)) % len(rows.codes) == np.arange(len(rows.codes))[:, None]  # [i, n], one i per row
    is_kept = is_asked & (np.transpose(rows.codes) != examples.empty).T  # A gap is meant to move, so it isn't judged.
    findings = replace(rows, codes=list(np.where(is_kept, rows.codes, GAP)))
    moves = abs(_softmax(exact_scores(doubting, findings)) - _softmax(exact_scores(network, findings))).max(CLASS)
    return doubting if (is_asked @ moves / is_asked.sum(1)).max() < MOST_BENDING else network


def train(
    plain: Network,
    basis: TiltBasis,
    components: tuple[int, int],
    schedule: Schedule,
    rng: np.random.Generator,
    examples: Examples,
) -> Network:
    """The network with tilts for so many classes and subtypes. With one class there, all classes share them."""
    forward = passes_through(plain, basis)
    objective = Objective(schedule)
    transposed = basis.matrix.T.tocsr()
    coefficients = rng.normal(0, START_DEVIATION, (transposed.shape[0], *components)).astype(np.float32)
    adam = Adam()
    for step, (codes, targets) in enumerate(examples.minibatches(schedule, rng)):
        joint, backward = forward(product(basis.matrix, coefficients), codes)
        if schedule.dropout:
            joint += np.float32(LEAST_LOG) * (rng.random(joint.shape[SUBTYPE:], np.float32) < schedule.dropout)
        gradient = backward(objective.slopes(joint, targets))
        if components[CLASS] == 1:
            gradient = gradient.sum(1, keepdims=True)
        change = adam.direction(product(transposed, gradient), step)
        change[:-1] += WEIGHT_DECAY * coefficients[:-1]
        annealing = min(1, 2 * (1 - step / schedule.n_steps))  # The rate is steady for half of the steps.
        coefficients -= annealing * schedule.rate * change
    return plain.with_tilts(basis.tilts(product(basis.matrix, coefficients).astype(float)))


class Objective:
    """The weight of each of a minibatch's rows in −Σ target · ln P(c | findings), and in −ln P(findings)."""

    def __init__(self, schedule: Schedule) -> None:
        sizes = schedule.n_whole, schedule.n_hidden
        self.temperatures = np.repeat([schedule.temperature, 1], sizes).astype(np.float32)
        self.conditional = np.repeat([1, schedule.hidden_weight] / np.maximum(sizes, 1), sizes).astype(np.float32)
        self.generative = np.zeros_like(self.conditional)
        queries = self.generative[schedule.n_whole :: 2]
        queries += schedule.hidden_weight * schedule.generative_share / max(len(queries), 1)
        self.generative[-1] -= queries.sum()  # The row without findings gives the normaliser.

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


class Adam:
    """Kingma and Ba's optimiser (2015)."""

    def __init__(self) -> None:
        self.mean = self.square = np.zeros((), np.float32)

    def direction(self, gradient: np.ndarray, step: int) -> np.ndarray:
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.99 * self.square + 0.01 * gradient**2
        unbiasing = (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        return unbiasing * self.mean / (np.sqrt(self.square) + 1e-8)
