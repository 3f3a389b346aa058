"""Choose the subtypes, and train them to give a teacher's probabilities (Hinton and others, 2015)."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import entr, log_softmax

from banlearn.data.codes import GAP
from banlearn.data.rows import Rows
from banlearn.errors import BanlearnError
from banlearn.inference.engine import collect
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import CLASS, SUBTYPE, log_sum
from banlearn.inference.network import Network
from banlearn.learning.tuning.merging import averaged
from banlearn.learning.tuning.normalising import as_network, counted_network, matched
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Fit, Sizes
from banlearn.learning.tuning.subtypes.synthetic import synthetic_rows
from banlearn.learning.tuning.subtypes.teacher import Teacher, find_teacher
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Examples, Schedule, train
from banlearn.limits import MAX_SUBTYPE_ATTRIBUTES, MAX_SUBTYPE_CELLS
from banlearn.progress import report

FEWEST_OBSERVATIONS = 50  # With fewer, a fold can't judge subtypes.
MOST_COMPONENTS = 512  # The time of training, and of every prediction, grows with classes × subtypes.
MOST_TARGETS = 2**20  # This bounds rows × classes, and so the memory of the teacher's trees.
N_RAMPS = 16

# Patterns get about so many subtypes, over all classes, for each percent of the loss that the teacher saves.
COMPONENTS_PER_PERCENT = 12
FEWEST_SUBTYPES, MOST_SUBTYPES = 8, 32
SHARED_SUBTYPES = 8
RULE_SUBTYPES = 16

DISTILLATION = Schedule(2_000)
FINE_TUNING = Schedule(120, rate=0.01, hidden_weight=0.1, generative_weight=0.02)
FOR_GAPS = Schedule(200, rate=0.06, hidden_weight=1, generative_weight=0.2)
FOR_RULES = (
    Schedule(400, rate=0.06, hidden_weight=0.2, generative_weight=0.1),
    Schedule(400, rate=0.06, hidden_weight=0.7, generative_weight=0.7),
)

# Answers on few findings are judged on so many rows, drawn from fold 0, which keep this share of their cells.
JUDGED_ROWS, JUDGED_CELLS = 1_000, 1 / 3
LEAST_GAIN = 0.005  # Shared subtypes have to save this share of that loss.
OVERCONFIDENT = 0.05  # That loss may pass the counted tables' by this share of the prior's loss.
NEARLY_CERTAIN = 0.15  # Targets whose entropy is this share of the prior's are those of a table of rules.


@dataclass(frozen=True)
class Student:
    """A scorecard, and its subtypes once a teacher has taught it.

    The teacher's `examples` are the sample's rows, followed by synthetic ones. `given` is the user's number of
    subtypes, and `limit` is the most that there may be.
    """

    card: Network
    sample: Sample
    untilted: Collection[int]
    given: int | None
    limit: int
    teacher: Teacher | None = None
    examples: Examples | None = None

    @classmethod
    def of(
        cls, card: Network, sample: Sample, untilted: Collection[int], given: int | None, rng: np.random.Generator
    ) -> "Student":
        sample = sample.at_most(MOST_TARGETS // sample.rows.n_classes, rng)
        return cls(card, sample, untilted, given, _limit(card, sample, given))

    def taught(self, plain: Fit, rng: np.random.Generator) -> "Student":
        """With subtypes that hold a teacher's patterns, if a teacher beats the plain fit."""
        teacher = find_teacher(self.sample, plain, self.untilted, self.limit, rng) if self.limit > 1 else None
        if teacher is None:
            return self
        rows = self._with_synthetic_rows(rng)
        report("Asking the teacher", 0.5)
        examples = Examples(rows, teacher.probabilities(rows))
        deserved = 2 ** round(np.log2(100 * teacher.gain * COMPONENTS_PER_PERCENT / rows.n_classes))
        basis = self._basis()
        n_subtypes = self._size(np.clip(deserved, FEWEST_SUBTYPES, MOST_SUBTYPES))
        start = basis.softened(self.card).with_tilts(basis.random_tilts(rows.n_classes, n_subtypes, rng))
        report("Training the subtypes", 0.65)
        return replace(self, card=train(start, basis, DISTILLATION, rng, examples), examples=examples, teacher=teacher)

    def merged(self, level_maps: list[np.ndarray], sizes: Sizes) -> "Student":
        examples = self.examples and replace(self.examples, rows=self.examples.rows.recoded(level_maps))
        card = averaged(self.card, level_maps, sizes)
        return replace(self, card=card, sample=self.sample.merged(level_maps), examples=examples)

    def fine_tuned(self, counted: Network, rng: np.random.Generator) -> Network:
        """The finished network, whose answers with cells hidden agree with the targets for the whole rows.

        Without a teacher, the targets are its own answers. Only the rows outside fold 0 are trained with cells hidden.
        """
        plain = as_network(self.card, counted)
        if self.limit == 1:
            return plain
        basis = self._basis()
        examples = self.examples or _own_answers(plain, self.sample.rows)
        to_hide, held_out = (examples.take(np.flatnonzero((self.sample.folds == 0) == each)) for each in (False, True))
        judge = _hidden_loss(held_out, rng)
        if self.teacher is not None:
            network = train(plain, basis, FINE_TUNING, rng, examples, to_hide)
        else:
            start = plain.with_tilts(basis.random_tilts(1, self._size(SHARED_SUBTYPES), rng))
            network = train(start, basis, FOR_GAPS, rng, to_hide=to_hide)
            if self.given is None and judge(network) > (1 - LEAST_GAIN) * judge(plain):
                network = plain

        prior_loss = self.sample.prior_loss
        bound = judge(counted_network(self.sample.schema, to_hide.rows, plain.dag)) + OVERCONFIDENT * prior_loss
        blanks = np.array([[attribute.gap_code] for attribute in self.sample.schema.attributes])
        if (blanks != GAP).any() and entr(held_out.targets).sum(CLASS).mean() < NEARLY_CERTAIN * prior_loss:
            # Such a network is as sure of itself on a row of empty cells, where those have a level.
            to_hide, judge = replace(to_hide, blanks=blanks), _hidden_loss(replace(held_out, blanks=blanks), rng)
        for schedule in FOR_RULES:
            if judge(network) < bound:
                break
            if not network.for_complete_rows.tilts:
                examples = _own_answers(plain, self._with_synthetic_rows(rng))
                network = plain.with_tilts(basis.random_tilts(len(examples.targets), self._size(RULE_SUBTYPES), rng))
            network = train(as_network(basis.softened(network), counted), basis, schedule, rng, examples, to_hide)
        return matched(network, network, counted) if network.tilts else network

    def _basis(self) -> TiltBasis:
        return TiltBasis(self.sample, N_RAMPS, self.untilted)

    def _size(self, wanted: int) -> int:
        return self.given or min(int(wanted), self.limit)

    def _with_synthetic_rows(self, rng: np.random.Generator) -> Rows:
        rows = self.sample.rows
        return Rows.concatenate([rows, synthetic_rows(self.sample, MOST_TARGETS // rows.n_classes, rng)])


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


def _limit(card: Network, sample: Sample, given: int | None) -> int:
    n_cells = sum(table.logs.size for table in card.tables)
    room = max(MAX_SUBTYPE_CELLS // max(n_cells, 1), 1) if len(card.tables) <= MAX_SUBTYPE_ATTRIBUTES else 1
    if given is not None and given > room:
        raise BanlearnError(
            f"`subtypes=` is {given:,}, but {len(card.tables):,} attributes with {n_cells:,} table entries leave "
            f"room for {room:,}. Lower it, or fit on fewer columns."
        )
    can_help = len(card.tables) > 1 and sample.rows.n_classes > 1
    if not can_help or sample.weights.sum() < FEWEST_OBSERVATIONS or not sample.can_hold_out(0):
        return 1
    return given or int(np.clip(MOST_COMPONENTS // sample.rows.n_classes, 1, room))
