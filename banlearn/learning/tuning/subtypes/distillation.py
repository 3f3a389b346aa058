"""Train each class's own subtypes to give a teacher's probabilities (Hinton and others, 2015).

They hold the interactions, so the student has no arcs: the subtype is each attribute's one parent besides the class.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax

from banlearn.data.rows import Rows
from banlearn.errors import BanlearnError
from banlearn.inference.factors import CLASS, log
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import uninformed
from banlearn.learning.tuning.subtypes.synthetic import synthetic_rows
from banlearn.learning.tuning.subtypes.teacher import Teacher
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Examples, Schedule, sparing_queries, train
from banlearn.limits import MAX_SUBTYPE_ATTRIBUTES, MAX_SUBTYPE_CELLS
from banlearn.progress import report

FEWEST_OBSERVATIONS = 50  # With fewer, a fold can't judge subtypes.
MOST_COMPONENTS = 384  # The time of training, and of every prediction, grows with classes × subtypes.
MOST_TILTS = 2**17  # A table of many levels gets fewer subtypes, so that levels × classes × subtypes stay near this.
FEW, MANY = 8, 32
SUBTYPES_PER_PERCENT = 10  # Between those, a class gets about so many for each percent of loss that the teacher saves.
LABEL_SHARE = 0.15  # A real row's own label is this share of its target.

FOR_PATTERNS = Schedule(n_steps=500, n_whole=512, n_hidden=96, hidden_weight=0.06, temperature=1.5, dropout=0.04)
# A scorecard teaches alone only where its network is overconfident, so the rows with cells hidden matter more.
FOR_RULES = Schedule(n_steps=100, n_whole=256, n_hidden=256, hidden_weight=0.3, generative_share=0.1)
STEPS_PER_SUBTYPE = 40  # These are added to a schedule's own.


@dataclass(frozen=True)
class Subtypes:
    """What a model's subtypes may be. `given` is the user's number of them, and `limit` is the most."""

    untilted: Collection[int]
    given: int | None
    limit: int

    @classmethod
    def of(cls, card: Network, sample: Sample, untilted: Collection[int], given: int | None) -> "Subtypes":
        n_cells = sum(table.logs.size for table in card.tables)
        room = max(MAX_SUBTYPE_CELLS // max(n_cells, 1), 1) if len(card.tables) <= MAX_SUBTYPE_ATTRIBUTES else 1
        if given is not None and given > room:
            raise BanlearnError(
                f"`subtypes=` is {given:,}, but {len(card.tables):,} attributes with {n_cells:,} table entries leave "
                f"room for {room:,}. Lower it, or fit on fewer columns."
            )
        n_classes = sample.rows.n_classes
        can_help = len(card.tables) > 1 and n_classes > 1
        if not can_help or sample.weights.sum() < FEWEST_OBSERVATIONS or not sample.can_hold_out(0):
            return cls(untilted, given, 1)
        affordable = min(MOST_COMPONENTS // n_classes, max(MOST_TILTS // (n_classes * sum(card.n_levels)), FEW))
        return cls(untilted, given, given or int(np.clip(affordable, 1, room)))

    def size(self, wanted: float) -> int:
        return self.given or min(int(wanted), self.limit)


def distilled(teacher: Teacher, card: Network, sample: Sample, subtypes: Subtypes, rng: np.random.Generator) -> Network:
    """A scorecard with subtypes. Only the untilted attributes keep their entries from `card`."""
    report("Asking the teacher", 0.5)
    examples = _examples(teacher, sample, rng)
    report("Training the subtypes", 0.65)
    n_subtypes = subtypes.size(np.clip(2 ** round(np.log2(100 * teacher.gain * SUBTYPES_PER_PERCENT)), FEW, MANY))
    schedule = FOR_PATTERNS if len(teacher.shares) > 1 else FOR_RULES
    schedule = replace(schedule, n_steps=schedule.n_steps + STEPS_PER_SUBTYPE * n_subtypes)
    start = uninformed(sample)
    tables = [table + card.tables[i] if i in subtypes.untilted else table for i, table in enumerate(start.tables)]
    basis = TiltBasis(sample, untilted=subtypes.untilted)
    fit = partial(train, replace(start, tables=tables), basis, (sample.rows.n_classes, n_subtypes), schedule, rng)
    return sparing_queries(fit, examples)


def _examples(teacher: Teacher, sample: Sample, rng: np.random.Generator) -> Examples:
    rows = Rows.concatenate([sample.rows, synthetic_rows(sample, rng)])
    targets = softmax(teacher.scores(rows), CLASS)
    targets[sample.rows.labels, np.arange(len(sample.rows))] += LABEL_SHARE / (1 - LABEL_SHARE)
    return Examples(rows, log(targets), [each.gap_code for each in sample.schema.attributes], len(sample.rows))
