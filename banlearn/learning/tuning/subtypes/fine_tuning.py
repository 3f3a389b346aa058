"""Make a network's answers with cells hidden agree with its targets for the whole rows.

Tuning shrinks the entries of redundant attributes, which is right when all are given and too timid when one is.
Subtypes mend that, since they let one finding say what the others would have been.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from scipy.special import entr, log_softmax

from banlearn.data.codes import GAP
from banlearn.data.rows import Rows
from banlearn.inference.engine import collect
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import CLASS, SUBTYPE, log_sum
from banlearn.inference.network import Network
from banlearn.learning.tuning.normalising import as_network, counted_network, matched
from banlearn.learning.tuning.subtypes.distillation import Student
from banlearn.learning.tuning.subtypes.training import Examples, Schedule, train

SHARED_SUBTYPES, RULE_SUBTYPES = 8, 16
FOR_PATTERNS = Schedule(100, rate=0.01, dropout=0, hidden_weight=0.03, generative_weight=0.005)
FOR_STEEP_PATTERNS = Schedule(160, rate=0.015, dropout=0, hidden_weight=0.15, generative_weight=0.05)
FOR_GAPS = Schedule(200, rate=0.06, hidden_weight=1, generative_weight=0.2)
FOR_RULES = (
    Schedule(400, rate=0.06, hidden_weight=0.2, generative_weight=0.1),
    Schedule(400, rate=0.06, hidden_weight=0.7, generative_weight=0.7),
)

# The answers are judged on so many rows, drawn from fold 0, which keep this share of their cells.
JUDGED_ROWS, JUDGED_CELLS = 1_000, 1 / 3
LEAST_GAIN = 0.005  # Shared subtypes have to save this share of that loss.
OVERCONFIDENT = 0.05  # That loss may pass the counted tables' by this share of the loss of guessing.
STEEP = 0.2  # Scores are steep if the targets' entropy is under this share of the prior's.
QUERY_COST = 0.035  # Training on empty cells may cost the summed-out answers this share of the loss of guessing.


def fine_tuned(student: Student, counted: Network, rng: np.random.Generator) -> Network:
    """The finished network. Without a teacher, the targets are the scorecard's own answers."""
    plain = as_network(student.card, counted)
    if student.limit == 1:
        return plain
    tuning = _FineTuning(student, plain, counted, rng)
    if student.teacher:
        network = tuning.for_patterns()
    else:
        network = tuning.for_rules(tuning.for_gaps()) if tuning.is_steep else tuning.for_gaps()
    return matched(network, network, counted) if network.tilts else network


class _FineTuning:
    """Only the rows outside fold 0 are trained with cells hidden, so that fold 0 can judge the answers."""

    def __init__(self, student: Student, plain: Network, counted: Network, rng: np.random.Generator) -> None:
        self.student, self.plain, self.counted, self.rng = student, plain, counted, rng
        self.basis = student.basis()
        examples = student.examples or _own_answers(plain, student.sample.rows)
        self.to_hide = examples.take(np.flatnonzero(student.sample.folds != 0))
        self.held_out = examples.take(np.flatnonzero(student.sample.folds == 0))
        self.is_steep = entr(self.held_out.targets).sum(CLASS).mean() < STEEP * student.sample.prior_loss
        self.loss = _hidden_loss(self.held_out, rng)

    @cached_property
    def bound(self) -> float:
        """A network whose loss passes this is overconfident."""
        sample = self.student.sample
        yardstick = self.loss(counted_network(sample.schema, self.to_hide.rows, self.plain.dag))
        return yardstick + OVERCONFIDENT * sample.prior_loss

    def for_patterns(self) -> Network:
        """Patterns were fitted with care, so they move little, unless that leaves them overconfident."""
        network = train(self.plain, self.basis, FOR_PATTERNS, self.rng, self.student.examples, self.to_hide)
        if self.loss(network) > self.bound:
            return train(network, self.basis, FOR_STEEP_PATTERNS, self.rng, self.student.examples, self.to_hide)
        return network

    def for_gaps(self) -> Network:
        """Subtypes that all classes share cancel in a complete row, so the model keeps its scorecard."""
        tilts = self.basis.random_tilts(1, self.student.size(SHARED_SUBTYPES), self.rng)
        network = train(self.plain.with_tilts(tilts), self.basis, FOR_GAPS, self.rng, to_hide=self.to_hide)
        is_earned = self.student.given or self.loss(network) < (1 - LEAST_GAIN) * self.loss(self.plain)
        return network if is_earned else self.plain

    def for_rules(self, network: Network) -> Network:
        """Steep scores make a network sure of itself on any findings. It is softened for as long as it is."""
        sample = self.student.sample
        for schedule in FOR_RULES:
            if self.loss(network) > self.bound:
                network = self._softened(network, schedule, self.to_hide)

        # Where gaps have levels, it is as sure of itself on a row of empty cells. Queries must not pay for the cure.
        blanks = np.array([[attribute.gap_code] for attribute in sample.schema.attributes])
        blanked_loss = _hidden_loss(replace(self.held_out, blanks=blanks), self.rng)
        if (blanks != GAP).any() and blanked_loss(network) > self.bound:
            trial = self._softened(network, FOR_RULES[0], replace(self.to_hide, blanks=blanks))
            if self.loss(trial) < self.loss(network) + QUERY_COST * sample.prior_loss:
                return trial
        return network

    def _softened(self, network: Network, schedule: Schedule, to_hide: Examples) -> Network:
        """Scale the tables down, and train each class's own subtypes to make up the rest."""
        examples = _own_answers(self.plain, self.student.with_synthetic_rows(self.rng))
        if not network.for_complete_rows.tilts:
            shape = len(examples.targets), self.student.size(RULE_SUBTYPES)
            network = self.plain.with_tilts(self.basis.random_tilts(*shape, self.rng))
        start = as_network(self.basis.softened(network), self.counted)
        return train(start, self.basis, schedule, self.rng, examples, to_hide)


def _hidden_loss(examples: Examples, rng: np.random.Generator) -> Callable[[Network], float]:
    """The cross-entropy of a network's answers, on one draw of those examples with cells hidden."""
    drawn = examples.draw(JUDGED_ROWS, rng)
    codes = list(examples.hidden_codes(drawn, JUDGED_CELLS, rng))
    return cache(lambda network: -np.vdot(examples.targets[:, drawn], _log_answers(network, codes)) / JUDGED_ROWS)


def _own_answers(network: Network, rows: Rows) -> Examples:
    return Examples(rows, np.exp(_log_answers(network, rows.codes)))


def _log_answers(network: Network, codes: list[np.ndarray]) -> np.ndarray:
    """ln P(c | row n), with the gaps summed out."""
    joint = collect(network, Evidence(codes, len(codes[0])))
    return log_softmax(log_sum(joint, SUBTYPE)[:, 0], axis=CLASS)
