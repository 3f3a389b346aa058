"""Cross-validate a learner beside simpler models."""

import warnings
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from banlearn import progress
from banlearn.data.cells import plain
from banlearn.data.chunk import Chunk
from banlearn.data.schema import UnseenValues
from banlearn.data.sources import Chunks
from banlearn.errors import BanlearnError, DataWarning, listing, warn
from banlearn.learning.knowledge import prior_of
from banlearn.learning.learner import Learner
from banlearn.learning.textbook import TextbookLearner

# The parameters that say how columns are read, which the simpler models share.
_READING = ("missing", "bins", "special", "categorical", "numeric", "max_levels", "smoothing", "n_jobs")


def cross_validate(learner: Learner, chunk: Chunk, n_folds: int) -> dict[str, np.ndarray]:
    """By model, the learner's first, each row's probabilities from a fit that never saw it."""
    classes = chunk.target.classes
    prior = prior_of(learner.class_prior, chunk.target)
    learners = _with_rivals(replace(learner, costs=None))
    probabilities = {name: np.zeros((len(chunk.labels), len(classes))) for name in [*learners, "majority class"]}
    for k, (train, test) in enumerate(_folds(chunk, n_folds, learner.seed())):
        progress.report("Cross-validating", k / n_folds)
        class_counts = np.bincount(chunk.labels[train], minlength=len(classes))
        probabilities["majority class"][test] = class_counts / len(train)
        present = np.flatnonzero(class_counts)
        own_prior = None if prior is None else prior[present] / prior[present].sum()
        for name, each in learners.items():
            with warnings.catch_warnings(), progress.muted():
                if k:
                    warnings.simplefilter("ignore", DataWarning)  # the first fold has said how columns are read
                model = replace(each, class_prior=own_prior).learn(Chunks.of(chunk.take(train)))
            # Rare values are bound to be unseen in some fold, so they get no warning.
            logs = model.log_probabilities(chunk.table.take(test), learner.n_jobs, UnseenValues())
            probabilities[name][np.ix_(test, present)] = np.exp(logs)
    return probabilities


def _folds(chunk: Chunk, n_folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    is_rare = np.bincount(chunk.labels) < n_folds
    if is_rare.all():
        raise BanlearnError(f"No class has {n_folds} rows, one for each fold. Lower `folds=`.")
    if is_rare.any():
        warn(f"With fewer rows than folds, {listing(map(plain, chunk.target.classes[is_rare]))} can hardly be judged.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(chunk.labels, chunk.labels))


def _with_rivals(learner: Learner) -> dict[str, Learner]:
    given: dict[str, Any] = {name: getattr(learner, name, "auto") for name in _READING}
    plain_ban = TextbookLearner(**{name: value for name, value in given.items() if value != "auto"})
    ours: dict[str, Learner] = {"BAN": learner}
    if not isinstance(learner, TextbookLearner):
        ours = {"tuned BAN": learner, "BAN": plain_ban}
    return ours | {"naive Bayes": replace(plain_ban, penalty=inf), "TAN": replace(plain_ban, criterion="loglik")}
