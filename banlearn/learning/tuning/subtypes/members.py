"""The kinds of model that a teacher blends. Each is fitted to the rows outside a fold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from banlearn.data.rows import Rows
from banlearn.data.target import BINARY
from banlearn.inference.factors import log
from banlearn.learning.tuning.bases import Shape
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import exact_scores, uninformed
from banlearn.learning.tuning.subtypes.examples import Examples
from banlearn.learning.tuning.subtypes.synthetic import Ranks
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Schedule, train

# Booster k stops early on fold k. Their trees differ, so that their errors do.
BOOSTERS = (
    {"max_leaf_nodes": 63, "max_depth": 6, "max_features": 0.4, "l2_regularization": 3},
    {"max_leaf_nodes": 63, "max_features": 0.25, "l2_regularization": 15},
    {"max_leaf_nodes": 15, "max_features": 0.7, "l2_regularization": 3},
)
MOST_TREES = 450
BOOSTING_RATE = 0.09  # With more classes there are fewer rounds, and the rate rises to make up for that.
LEAF_OBSERVATIONS = 10
EXTRA_TREES = {"n_estimators": 56, "min_samples_split": 4, "max_features": 0.3}
MOST_FOREST_ROWS, MOST_VOTES = 30_000, 2**18  # The first bounds its time, and the second rows × classes, for memory.
DOUBT = 0.02  # This much of the class prior is added to the trees' votes, so that they rule no class out.

N_SUBTYPES = 32
SMOOTH_TILTS = Shape(straight=3, smooth=0.3, rough=0.03, components=4)
ON_LABELS = Schedule(n_steps=250, sizes=(256, 0, 0), dropout=0.25, rate=0.012)
STEPS_PER_PERCENT = 80  # The subtypes train on labels for so many more steps for each percent that the trees save.
MOST_WORK = 2**27  # This bounds their steps × levels × classes × subtypes.
MOST_STEPS = 2_500

Scorer = Callable[[Rows], np.ndarray]  # It gives scores[c, n], whose softmax is the probabilities.


def booster(sample: Sample, fold: int, ranks: Ranks, rng: np.random.Generator) -> Scorer:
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


def extra_trees(sample: Sample, fold: int, ranks: Ranks, rng: np.random.Generator) -> Scorer:
    """Deep random trees, which see the small neighbourhoods that boosting smooths over."""
    from sklearn.ensemble import ExtraTreesClassifier

    training, _ = sample.at_most(min(MOST_FOREST_ROWS, MOST_VOTES // sample.rows.n_classes), rng).split(fold)
    model = ExtraTreesClassifier(**EXTRA_TREES, random_state=rng.integers(2**31))
    model.fit(ranks(training), training.labels, training.weights)
    return partial(_log_votes, model, ranks, DOUBT * np.exp(sample.log_prior))


def _log_votes(model: Any, ranks: Ranks, floor: np.ndarray, rows: Rows) -> np.ndarray:
    votes = np.repeat(floor[:, None], len(rows), axis=1)
    with threadpool_limits(1, "openmp"):
        votes[model.classes_] += model.predict_proba(ranks(rows)).T
    return np.log(votes)


def smooth_subtypes(sample: Sample, fold: int, limit: int, gain: float, rng: np.random.Generator) -> Scorer:
    """A network with subtypes that learn from the labels. They find the smooth patterns, which trees fit badly."""
    training, _ = sample.split(fold)
    n_subtypes = min(N_SUBTYPES, limit)
    affordable = MOST_WORK / (sum(training.n_levels) * training.n_classes * n_subtypes)
    n_steps = ceil(min(ON_LABELS.n_steps + 100 * max(gain, 0) * STEPS_PER_PERCENT, affordable, MOST_STEPS))
    examples = Examples(sample.schema, training, log(np.eye(training.n_classes))[:, training.labels])
    basis, schedule = TiltBasis(sample, shape=SMOOTH_TILTS), replace(ON_LABELS, n_steps=n_steps)
    network = train(uninformed(sample), basis, (training.n_classes, n_subtypes), schedule, rng, examples)
    return partial(exact_scores, network)
