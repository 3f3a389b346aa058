"""The teacher: an ensemble that predicts better than the scorecard does, and is thrown away once it has taught."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from banlearn.data.rows import Rows
from banlearn.learning.tuning.blending import blend_shares, blended_scores
from banlearn.learning.tuning.sample import Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit, class_scores
from banlearn.learning.tuning.subtypes.members import BOOSTERS, Scorer, booster, extra_trees, smooth_subtypes
from banlearn.learning.tuning.subtypes.synthetic import Ranks
from banlearn.progress import report

FEWEST_OBSERVATIONS = 1_000  # With fewer, a gain on held-out rows is mostly luck.
NEARLY_PERFECT = 0.02  # A scorecard that leaves this share of the prior's loss needs no teacher.
USUAL_SHARES = {"scorecard": 0.1, "boosting": 0.45, "trees": 0.25, "subtypes": 0.2}
MINOR_SHARE = 0.18  # A member with less isn't worth fitting again to all the rows.
MOST_BOOSTED_CLASSES = 10  # Boosting grows a tree for each class in every round.
MOST_BOOSTED_ROWS = 100_000  # A long table gets fewer boosters, since one is then steady enough.
LEAST_GAIN = 0.003  # This bar is low, since the teacher on trial has fewer members and rows than the final one.
NO_FOLD = -1  # No row is in this fold, so a member that holds it out is fitted to them all.
LUCKY_NATS = 4  # Luck moves a fold's loss about so much. Within twice that of the bar, a second fold is judged too.


@dataclass(frozen=True)
class Teacher:
    """`shares` weighs the kinds of its members. `gain` is the share of the loss that a student stands to save."""

    scores: Scorer
    shares: dict[str, float]
    gain: float


class _Trial:
    """A member of each kind that has not seen the fold, and their scores[c, n] there."""

    def __init__(self, sample: Sample, plain: Fit, fold: int, limit: int, rng: np.random.Generator) -> None:
        training, self.held_out = sample.split(fold)
        self.ranks = Ranks.of(training, sample)
        self.members = {"trees": extra_trees(sample, fold, self.ranks, rng)}
        if training.n_classes <= MOST_BOOSTED_CLASSES:
            self.members["boosting"] = booster(sample, fold, self.ranks, rng)
        self.scores = {kind: member(self.held_out) for kind, member in self.members.items()}
        self.scores["scorecard"] = plain.held_out_scores[:, sample.folds[sample.validation] == fold]
        _, self.trees_gain, _ = _judged([self], sample.log_prior)
        self.members["subtypes"] = smooth_subtypes(sample, fold, limit, self.trees_gain, rng)
        self.scores["subtypes"] = self.members["subtypes"](self.held_out)


def find_teacher(sample: Sample, plain: Fit, limit: int, rng: np.random.Generator) -> Teacher | None:
    """A teacher, if one beats the scorecard on held-out rows. `limit` is the most subtypes that there is room for."""
    loss = sample.validation_loss(plain.held_out_scores)
    if limit == 1 or sample.weights.sum() < FEWEST_OBSERVATIONS or loss < NEARLY_PERFECT * sample.prior_loss:
        return None
    report("Trying a teacher", 0.25)
    trial = _Trial(sample, plain, 0, limit, rng)
    shares, gain, nats = _judged([trial], sample.log_prior)
    if abs(nats - LUCKY_NATS) < 2 * LUCKY_NATS and sample.can_hold_out(1):
        shares, gain, nats = _judged([trial, _Trial(sample, plain, 1, limit, rng)], sample.log_prior)
    if gain < LEAST_GAIN or nats < LUCKY_NATS:
        return None

    report("Fitting the teacher", 0.35)
    members = {kind: [member] for kind, member in trial.members.items()}
    members["scorecard"] = [partial(class_scores, plain.card)]
    if shares["trees"] > MINOR_SHARE:
        members["trees"] = [extra_trees(sample, NO_FOLD, trial.ranks, rng)]
    if shares["subtypes"] > MINOR_SHARE:
        members["subtypes"] = [smooth_subtypes(sample, NO_FOLD, limit, trial.trees_gain, rng)]
    for fold in range(1, min(len(BOOSTERS), MOST_BOOSTED_ROWS // len(sample.rows))):
        if "boosting" in members and sample.can_hold_out(fold):
            members["boosting"].append(booster(sample, fold, trial.ranks, rng))
    return Teacher(partial(_ensemble, members, shares, sample.log_prior), shares, gain)


def _ensemble(
    members: dict[str, list[Scorer]], shares: dict[str, float], log_prior: np.ndarray, rows: Rows
) -> np.ndarray:
    means = {kind: np.mean([member(rows) for member in members[kind]], axis=0) for kind in members}
    return blended_scores(means, shares, log_prior)


def _judged(trials: list[_Trial], log_prior: np.ndarray) -> tuple[dict[str, float], float, float]:
    """The members' shares, and what their blend saves of the scorecard's loss, as a share of it and in nats."""
    held_out = Rows.concatenate([trial.held_out for trial in trials])
    scores = {kind: np.hstack([trial.scores[kind] for trial in trials]) for kind in trials[0].scores}
    shares = blend_shares(scores, USUAL_SHARES, held_out, log_prior)
    before, _ = cross_entropy(scores["scorecard"], held_out.labels, held_out.row_weights)
    after, _ = cross_entropy(blended_scores(scores, shares, log_prior), held_out.labels, held_out.row_weights)
    return shares, 1 - after / before, before - after
