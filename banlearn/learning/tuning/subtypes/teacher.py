"""The teacher: an ensemble that predicts better than the scorecard does, and is thrown away once it has taught."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax
from threadpoolctl import threadpool_limits

from banlearn.data.rows import Rows
from banlearn.data.target import BINARY
from banlearn.inference.network import Network
from banlearn.learning.tuning.blending import blend_shares
from banlearn.learning.tuning.sample import Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit, class_scores
from banlearn.learning.tuning.subtypes.synthetic import Ranks
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Examples, Schedule, train
from banlearn.progress import report

FEWEST_OBSERVATIONS = 1_000  # With fewer, a gain on one fold is mostly luck.
NEARLY_PERFECT = 0.02  # A scorecard that leaves this share of the prior's loss needs no teacher.
USUAL_SHARES = {"scorecard": 0.05, "boosting": 0.6, "trees": 0.2, "subtypes": 0.2}
# The teacher has to save this share of the scorecard's held-out loss, and this many standard errors. The bar is low
# because the teacher on trial has fewer members, and has seen fewer rows, than the one that will teach.
LEAST_GAIN, LEAST_ERRORS = 0.003, 0.5

LEAVES = (31, 12, 63)  # Booster k has trees of so many leaves, and stops early on fold k.
MOST_BOOSTED_CLASSES = 10  # Boosting grows a tree for each class in every round.
MOST_BOOSTED_ROWS = 100_000  # A long table gets fewer boosters, since one is then steady enough.
MOST_TREES = 450
BOOSTING_RATE = 0.09  # With more classes there are fewer rounds, and the rate rises to make up for that.
BOOSTING = {"max_features": 0.4, "l2_regularization": 3, "early_stopping": True, "n_iter_no_change": 12}
LEAF_OBSERVATIONS = 10
EXTRA_TREES = {"n_estimators": 40, "min_samples_leaf": 2, "max_features": 0.4}
DOUBT = 0.02  # This much of the class prior is added to the trees' votes, so that they rule no class out.

# Subtypes that learn from labels soon overfit, so they get few ramps, and only as many steps as help on fold 0.
N_RAMPS = 5
DROPOUT = 0.3
STEPS = (50, 150, 450, 1_350, 4_000)
MOST_WORK = 2**22  # This bounds steps × attributes × classes × subtypes.

Scorer = Callable[[Rows], np.ndarray]  # It gives scores[c, n], whose softmax is the probabilities.


@dataclass(frozen=True)
class Teacher:
    """Members of several kinds. Each kind's mean score is weighed by its share. `gain` is the share of loss saved."""

    members: dict[str, list[Scorer]]
    shares: dict[str, float]
    log_prior: np.ndarray
    gain: float

    def probabilities(self, rows: Rows) -> np.ndarray:
        scores = self.log_prior[:, None]
        for kind, members in self.members.items():
            mean = sum(member(rows) for member in members) / len(members)
            scores = scores + self.shares[kind] * (mean - self.log_prior[:, None])
        return softmax(scores, axis=0)


def find_teacher(
    sample: Sample, plain: Fit, untilted: Collection[int], n_subtypes: int, rng: np.random.Generator
) -> Teacher | None:
    """Judge a teacher that has not seen fold 0. Only if it beats the scorecard there, add members that have."""
    loss = sample.validation_loss(plain.held_out_scores)
    if sample.weights.sum() < FEWEST_OBSERVATIONS or loss < NEARLY_PERFECT * sample.prior_loss:
        return None
    report("Trying a teacher", 0.25)
    training, held_out = sample.split(0)
    ranks = Ranks.of(training, sample)
    short = sample.at_most(MOST_BOOSTED_ROWS // len(LEAVES), rng)  # Deep trees take long to grow on many rows.
    basis = TiltBasis(sample, N_RAMPS, untilted)
    fit_subtypes = partial(_subtypes, basis, n_subtypes, rng)
    most_steps = min(
        training.row_weights.sum() / 2, MOST_WORK / (len(training.codes) * training.n_classes * n_subtypes)
    )
    affordable = [n for n in STEPS if n <= most_steps] or STEPS[:1]
    subtypes, n_steps = _best_of(partial(fit_subtypes, plain.held_out_card, training), affordable, held_out)
    members: dict[str, list[Scorer]] = {
        "scorecard": [partial(class_scores, plain.held_out_card)],
        "trees": [_extra_trees(short, short.split(0)[0], ranks, rng)],
        "subtypes": [subtypes],
    }
    if sample.rows.n_classes <= MOST_BOOSTED_CLASSES:
        members["boosting"] = [_booster(sample, 0, ranks, rng)]

    scores = {kind: log_softmax(member(held_out), axis=0) for kind, [member] in members.items()}
    shares = blend_shares(scores, USUAL_SHARES, held_out, sample.log_prior)
    blend = Teacher(members, shares, sample.log_prior, 0).probabilities(held_out)
    gain = _clear_gain(scores["scorecard"], np.log(blend), held_out)
    if gain < LEAST_GAIN:
        return None

    report("Fitting the teacher", 0.35)
    members["scorecard"] = [partial(class_scores, plain.card)]
    members["trees"] = [_extra_trees(short, short.rows, ranks, rng)]
    members["subtypes"].append(fit_subtypes(plain.card, sample.rows, n_steps))
    for fold in range(1, min(len(LEAVES), MOST_BOOSTED_ROWS // len(sample.rows))):
        if "boosting" in members and sample.can_hold_out(fold):
            members["boosting"].append(_booster(sample, fold, ranks, rng))
    return Teacher(members, shares, sample.log_prior, gain)


def _clear_gain(before: np.ndarray, after: np.ndarray, rows: Rows) -> float:
    """The share of the loss that the second log-probabilities save, or 0 if that could well be luck."""
    own = rows.labels, np.arange(len(rows))
    savings = after[own] - before[own]
    mean = np.average(savings, weights=rows.weights)
    error = np.sqrt(np.average((savings - mean) ** 2, weights=rows.weights) / rows.row_weights.sum())
    return float(mean / -np.average(before[own], weights=rows.weights)) if mean > LEAST_ERRORS * error else 0.0


def _booster(sample: Sample, fold: int, ranks: Ranks, rng: np.random.Generator) -> Scorer:
    """Gradient boosting, which stops early on that fold."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # It is slow to import, and small tables don't need it.

    training, held_out = sample.split(fold)
    held_out = held_out.take(np.flatnonzero(np.isin(held_out.labels, training.labels)))
    trees_per_round = 1 if training.n_classes == BINARY else training.n_classes
    model = HistGradientBoostingClassifier(
        learning_rate=BOOSTING_RATE * trees_per_round**0.5,
        max_leaf_nodes=LEAVES[fold],
        max_iter=MOST_TREES // trees_per_round,
        min_samples_leaf=ceil(LEAF_OBSERVATIONS / max(sample.weights.mean(), 1)),
        random_state=rng.integers(2**31),
        **BOOSTING,
    )
    validation = {"X_val": ranks(held_out), "y_val": held_out.labels, "sample_weight_val": held_out.weights}
    with threadpool_limits(1, "openmp"):  # With one thread, the sums don't depend on the number of cores.
        model.fit(ranks(training), training.labels, training.weights, **validation)
    return partial(_log_votes, model, ranks, 1e-4 * np.exp(sample.log_prior))


def _extra_trees(sample: Sample, training: Rows, ranks: Ranks, rng: np.random.Generator) -> Scorer:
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


def _best_of(fit: Callable[[int], Scorer], steps: Sequence[int], held_out: Rows) -> tuple[Scorer, int]:
    """Train for more and more steps, until the held-out loss stops falling."""
    least_loss = np.inf
    for n_steps in steps:
        scorer = fit(n_steps)
        loss, _ = cross_entropy(scorer(held_out), held_out.labels, held_out.row_weights)
        if loss < least_loss:
            best = scorer, n_steps
        if loss > (1 - LEAST_GAIN) * least_loss:
            break
        least_loss = loss
    return best


def _subtypes(
    basis: TiltBasis, n_subtypes: int, rng: np.random.Generator, card: Network, training: Rows, n_steps: int
) -> Scorer:
    """A network with subtypes that learn from the labels. They find the smooth patterns, which trees fit badly."""
    start = basis.softened(card).with_tilts(basis.random_tilts(training.n_classes, n_subtypes, rng))
    labelled = Examples(training, training.labels == np.arange(training.n_classes)[:, None])
    return partial(basis.class_scores, train(start, basis, Schedule(n_steps, dropout=DROPOUT), rng, labelled))
