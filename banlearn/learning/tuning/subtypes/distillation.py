"""Train subtypes to give a teacher's probabilities (Hinton and others, 2015), for the patterns that arcs can't hold."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from banlearn.data.rows import Rows
from banlearn.errors import BanlearnError
from banlearn.inference.network import Network
from banlearn.learning.tuning.merging import averaged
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
N_RAMPS = 16  # A tilt is linear over each of so many stretches of an ordered attribute.

# Patterns get about so many subtypes, over all classes, for each percent of the loss that the teacher saves.
COMPONENTS_PER_PERCENT = 12
PATTERN_SUBTYPES = (8, 32)
MOST_TILTS = 2**17  # A table of many levels gets fewer subtypes, so that levels × classes × subtypes stay near this.
STEPS = (500, 2_000)  # Between these, there is a step for every few examples.
EXAMPLES_PER_STEP = 25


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
        most = min(max(PATTERN_SUBTYPES), self.limit)
        teacher = find_teacher(self.sample, plain, self.untilted, most, rng) if most > 1 else None
        if teacher is None:
            return self
        rows = self.with_synthetic_rows(rng)
        report("Asking the teacher", 0.5)
        examples = Examples(rows, teacher.probabilities(rows))
        basis = self.basis()
        n_components = min(100 * teacher.gain * COMPONENTS_PER_PERCENT, MOST_TILTS / basis.n_lines)
        n_subtypes = self.size(np.clip(2 ** round(np.log2(n_components / rows.n_classes)), *PATTERN_SUBTYPES))
        start = basis.softened(self.card).with_tilts(basis.random_tilts(rows.n_classes, n_subtypes, rng))
        report("Training the subtypes", 0.65)
        schedule = Schedule(int(np.clip(len(rows) / EXAMPLES_PER_STEP, *STEPS)))
        return replace(self, card=train(start, basis, schedule, rng, examples), examples=examples, teacher=teacher)

    def merged(self, level_maps: list[np.ndarray], sizes: Sizes) -> "Student":
        examples = self.examples and replace(self.examples, rows=self.examples.rows.recoded(level_maps))
        card = averaged(self.card, level_maps, sizes)
        return replace(self, card=card, sample=self.sample.merged(level_maps), examples=examples)

    def basis(self) -> TiltBasis:
        return TiltBasis(self.sample, N_RAMPS, self.untilted)

    def size(self, wanted: int) -> int:
        return self.given or min(int(wanted), self.limit)

    def with_synthetic_rows(self, rng: np.random.Generator) -> Rows:
        rows = self.sample.rows
        return Rows.concatenate([rows, synthetic_rows(self.sample, MOST_TARGETS // rows.n_classes, rng)])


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
