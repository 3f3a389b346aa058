"""Train each class's own subtypes to give a teacher's probabilities (Hinton and others, 2015).

They hold the interactions, so they are trained without arcs: the subtype is each attribute's one parent but the class.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from banlearn.data.rows import Rows
from banlearn.inference.factors import CLASS, Factor
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import Sample, level_shares
from banlearn.learning.tuning.scorecard import uninformed
from banlearn.learning.tuning.subtypes.examples import Examples
from banlearn.learning.tuning.subtypes.sizes import FEW, MANY, Subtypes
from banlearn.learning.tuning.subtypes.synthetic import synthetic_rows
from banlearn.learning.tuning.subtypes.teacher import Teacher
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Schedule, train

SUBTYPES_PER_PERCENT = 6  # A class gets about so many for each percent of loss that the teacher saves.
FEWEST_ROWS = 5  # A teacher learns a rarer category's labels by heart, so its tilts are replaced by the mean ones.

FOR_PATTERNS = Schedule(450, (512, 80, 64), hidden_weight=0.06, generative_weight=0.001, temperature=1.6, dropout=0.04)
# A scorecard teaches alone only where its network is overconfident, so the rows with cells hidden matter more.
FOR_RULES = Schedule(100, (256, 192, 64), hidden_weight=0.4, generative_weight=0.12, dropout=0.04)
STEPS_PER_SUBTYPE = 30  # These are added to a schedule's own.


def distilled(
    teacher: Teacher, schedule: Schedule, card: Network, sample: Sample, subtypes: Subtypes, rng: np.random.Generator
) -> Network:
    """A scorecard with subtypes. Only the untilted attributes keep their entries from `card`."""
    n_subtypes = subtypes.size(np.clip(100 * teacher.gain * SUBTYPES_PER_PERCENT, FEW, MANY))
    schedule = replace(schedule, n_steps=schedule.n_steps + STEPS_PER_SUBTYPE * n_subtypes)
    start = uninformed(sample)
    tables = [table + card.tables[i] if i in subtypes.untilted else table for i, table in enumerate(start.tables)]
    basis, components = TiltBasis(sample, subtypes.untilted), (sample.rows.n_classes, n_subtypes)
    real = Examples(sample.schema, sample.rows, teacher.scores(sample.rows))
    synthetic = synthetic_rows(sample, softmax(real.scores, CLASS), rng)
    scores = np.hstack([real.scores, teacher.scores(synthetic)])
    taught = Examples(sample.schema, Rows.concatenate([sample.rows, synthetic]), scores)
    student = train(replace(start, tables=tables), basis, components, schedule, rng, real, taught)
    *by_attribute, bias = student.tilts
    return replace(student, tilts=[*(_forgetting_rare_levels(tilt, sample) for tilt in by_attribute), bias])


def _forgetting_rare_levels(tilt: Factor, sample: Sample) -> Factor:
    [i] = tilt.variables
    is_rare = sample.rows.level_counts(i) < FEWEST_ROWS
    is_rare[: sample.schema.attributes[i].n_ordered] = False
    return replace(tilt, logs=np.where(is_rare, tilt.logs @ level_shares(sample.rows, i)[:, None], tilt.logs))
