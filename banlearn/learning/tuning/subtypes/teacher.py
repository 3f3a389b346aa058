"""The teacher: an ensemble that predicts better than the scorecard does, and is thrown away once it has taught."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from banlearn.data.rows import Rows
from banlearn.data.target import BINARY
from banlearn.inference.factors import log
from banlearn.learning.tuning.bases import Shape
from banlearn.learning.tuning.blending import blend_shares, blended_scores
from banlearn.learning.tuning.sample import Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit, class_scores, exact_scores, uninformed
from banlearn.learning.tuning.subtypes.examples import Examples
from banlearn.learning.tuning.subtypes.synthetic import Ranks
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Schedule, train
from banlearn.progress import report

FEWEST_OBSERVATIONS = 1_000  # With fewer, a gain on one fold is mostly luck.
NEARLY_PERFECT = 0.02  # A scorecard that leaves this share of the prior's loss needs no teacher.
USUAL_SHARES = {"scorecard": 0.1, "boosting": 0.45, "trees": 0.25, "subtypes": 0.2}
MINOR_SHARE = 0.18  # A member with less isn't worth fitting again to all the rows.
LEAST_GAIN = 0.003  # This bar is low, since the teacher on trial has fewer members and rows than the final one.

# Booster k stops early on fold k. Their trees differ, so that their errors do.
BOOSTERS = (
    {"max_leaf_nodes": 63, "max_depth": 6, "max_features": 0.4, "l2_regularization": 3},
    {"max_leaf_nodes": 63, "max_features": 0.25, "l2_regularization": 15},
    {"max_leaf_nodes": 15, "max_features": 0.7, "l2_regularization": 3},
)
MOST_BOOSTED_CLASSES = 10  # Boosting grows a tree for each class in every round.
MOST_BOOSTED_ROWS = 100_000  # A long table gets fewer boosters, since one is then steady enough.
MOST_TREES = 450
BOOSTING_RATE = 0.09  # With more classes there are fewer rounds, and the rate rises to make up for that.
LEAF_OBSERVATIONS = 10
EXTRA_TREES = {"n_estimators": 56, "min_samples_split": 4, "max_features": 0.3}
MOST_FOREST_ROWS = 30_000
MOST_VOTES = 2**18  # This bounds the forest's rows × classes, and so its memory.
DOUBT = 0.02  # This much of the class prior is added to the trees' votes, so that they rule no class out.

N_SUBTYPES = 32
SMOOTH_TILTS = Shape(straight=3, smooth=0.3, rough=0.03, components=4)
ON_LABELS = Schedule(n_steps=250, sizes=(256, 0, 0), dropout=0.25, rate=0.012)
STEPS_PER_PERCENT = 80  # The subtypes train on labels for so many more steps for each percent that the trees save.
MOST_WORK = 2**27  # This bounds their steps × levels × classes × subtypes.
MOST_STEPS = 2_500

Scorer = Callable[[Rows], np.ndarray]  # It gives scores[c, n], whose softmax is the probabilities.
Members = dict[str, list[Scorer]]  # by kind


@dataclass(frozen=True)
class Teacher:
    """`shares` weighs the kinds of its members. `gain` is the share of the loss that a student stands to save."""

    scores: Scorer
    shares: dict[str, float]
    gain: float


def find_teacher(sample: Sample, plain: Fit, most_subtypes: int, rng: np.random.Generator) -> Teacher | None:
    """Judge a teacher that has not seen fold 0. Only if it beats the scorecard there, fit one to all the rows."""
    loss = sample.validation_loss(plain.held_out_scores)
    if most_subtypes == 1 or sample.weights.sum() < FEWEST_OBSERVATIONS or loss < NEARLY_PERFECT * sample.prior_loss:
        return None
    report("Trying a teacher", 0.25)
    training, held_out = sample.split(0)
    ranks = Ranks.of(training, sample)
    short = sample.at_most(min(MOST_FOREST_ROWS, MOST_VOTES // sample.rows.n_classes), rng)
    fit_trees = partial(_extra_trees, short, ranks, rng)
    members: Members = {"trees": [fit_trees(short.split(0)[0])]}
    if sample.rows.n_classes <= MOST_BOOSTED_CLASSES:
        members["boosting"] = [_booster(sample, 0, ranks, rng)]
    scores = {kind: member(held_out) for kind, [member] in members.items()}
    scores["scorecard"] = plain.held_out_scores[:, sample.folds[sample.validation] == 0]
    _, gain = _judged(scores, held_out, sample.log_prior)
    fit_subtypes = partial(_subtypes, sample, min(most_subtypes, N_SUBTYPES), gain, rng)
    members["subtypes"] = [fit_subtypes(training)]
    scores["subtypes"] = members["subtypes"][0](held_out)
    shares, gain = _judged(scores, held_out, sample.log_prior)
    if gain < LEAST_GAIN:
        return None

    report("Fitting the teacher", 0.35)
    members["scorecard"] = [partial(class_scores, plain.card)]
    for kind, fit, rows in ("trees", fit_trees, short.rows), ("subtypes", fit_subtypes, sample.rows):
        if shares[kind] > MINOR_SHARE:
            members[kind] = [fit(rows)]
    for fold in range(1, min(len(BOOSTERS), MOST_BOOSTED_ROWS // len(sample.rows))):
        if "boosting" in members and sample.can_hold_out(fold):
            members["boosting"].append(_booster(sample, fold, ranks, rng))
    return Teacher(partial(_ensemble, members, shares, sample.log_prior), shares, gain)


def _ensemble(members: Members, shares: dict[str, float], log_prior: np.ndarray, rows: Rows) -> np.ndarray:
    means = {kind: np.mean([member(rows) for member in members[kind]], axis=0) for kind in members}
    return blended_scores(means, shares, log_prior)


def _judged(scores: dict[str, np.ndarray], held_out: Rows, log_prior: np.ndarray) -> tuple[dict[str, float], float]:
    """The members' shares, and the share of the scorecard's loss that their blend saves.

    The shares were fitted to the same rows. So, as in AIC, a blend that saves under a nat for each counts as luck.
    """
    shares = blend_shares(scores, USUAL_SHARES, held_out, log_prior)
    before, _ = cross_entropy(scores["scorecard"], held_out.labels, held_out.row_weights)
    after, _ = cross_entropy(blended_scores(scores, shares, log_prior), held_out.labels, held_out.row_weights)
    return shares, 1 - after / before if before - after > len(shares) else 0


def _booster(sample: Sample, fold: int, ranks: Ranks, rng: np.random.Generator) -> Scorer:
    """Gradient boosting, which stops early on that fold."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # It is slow to import, and small tables don't need it.

    training, held_out = sample.split(fold)
    held_out = held_out.take(np.flatnonzero(np.isin(held_out.labels, training.labels)))
    trees_per_round = 1 if training.n_classes == BINARY else training.n_classes
    model = HistGradientBoostingClassifier(
        learning_rate=BOOSTING_RATE * trees_per_round**0.5,
        max_iter=MOST_TREES // trees_per_round,
        min_samples_leaf=ceil(LEAF_OBSERVATIONS / max(sample.weights.mean(), 1)),
        early_stopping=True,
        random_state=rng.integers(2**31),
        **BOOSTERS[fold],
    )
    validation = {"X_val": ranks(held_out), "y_val": held_out.labels, "sample_weight_val": held_out.weights}
    with threadpool_limits(1, "openmp"):  # With one thread, the sums don't depend on the number of cores.
        model.fit(ranks(training), training.labels, training.weights, **validation)
    return partial(_log_votes, model, ranks, 1e-4 * np.exp(sample.log_prior))


def _extra_trees(sample: Sample, ranks: Ranks, rng: np.random.Generator, training: Rows) -> Scorer:
    """Deep random trees, which see the small neighbourhoods that boosting smooths over."""
    from sklearn.ensemble import ExtraTreesClassifier

    model = ExtraTreesClassifier(**EXTRA_TREES, random_state=rng.integers(2**31))
    model.fit(ranks(training), training.labels, training.weights)
    return partial(_log_votes, model, ranks, DOUBT * np.exp(sample.log_prior))


def _log_votes(model: Any, ranks: Ranks, floor: np.ndarray, rows: Rows) -> np.ndarray:
    votes = np.repeat(floor[:, None], len(rows), axis=1)
    with threadpool_limits(1, "openmp"):
        votes[model.classes_] += model.predict_proba(ranks(rows)).T
    return np.log(votes)


def _subtypes(sample: Sample, n_subtypes: int, gain: float, rng: np.random.Generator, training: Rows) -> Scorer:
    """A network with subtypes that learn from the labels. They find the smooth patterns, which trees fit badly."""
    affordable = MOST_WORK / (sum(training.n_levels) * training.n_classes * n_subtypes)
    n_steps = ceil(min(ON_LABELS.n_steps + 100 * gain * STEPS_PER_PERCENT, affordable, MOST_STEPS))
    examples = Examples(sample.schema, training, log(np.eye(training.n_classes))[:, training.labels])
    basis, schedule = TiltBasis(sample, shape=SMOOTH_TILTS), replace(ON_LABELS, n_steps=n_steps)
    network = train(uninformed(sample), basis, (training.n_classes, n_subtypes), schedule, rng, examples)
    return partial(exact_scores, network)
