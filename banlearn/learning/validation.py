"""Cross-validate a learner beside simpler models."""

import warnings
from dataclasses import dataclass, fields, replace
from math import inf
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from banlearn import progress
from banlearn.data.cells import plain
from banlearn.data.chunk import Chunk
from banlearn.data.schema import InputNotices
from banlearn.data.sources import Chunks
from banlearn.data.target import Target
from banlearn.errors import BanlearnError, listing, warn
from banlearn.learning.folds import quietly
from banlearn.learning.knowledge import class_weights_of, prior_of
from banlearn.learning.learner import Learner
from banlearn.learning.repeats import is_frequency_table, warn_of_repeated_subjects
from banlearn.learning.textbook import TextbookLearner

MAX_EXPANDED_CELLS = 10**8  # of a table of frequencies, once it has a row for each subject

# The simpler models share these parameters, so that they differ from the learner in their structure alone.
SHARED = {"missing", "bins", "special", "categorical", "numeric", "max_levels", "max_attributes", "smoothing"}
SHARED |= {"calibrate", "class_prior", "class_weight", "n_jobs", "random_state"}

Split = tuple[np.ndarray, np.ndarray]  # the rows to train on, and the rows to test on


@dataclass(frozen=True)
class Validation:
    """The rows that were tested, each one's fold, and by model their probabilities from a fit that never saw them."""

    labels: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    folds: np.ndarray
    probabilities: dict[str, np.ndarray]


def cross_validate(learner: Learner, chunk: Chunk, n_folds: int, times: np.ndarray | None = None) -> Validation:
    """The folds follow each other in time, if there are `times`, and keep the chunk's groups whole."""
    if times is not None:
        splits = _by_time(times, chunk.groups, n_folds)
    elif chunk.groups is not None:
        splits = _by_group(chunk.groups, n_folds, learner.seed())
    else:
        warn_of_repeated_subjects(chunk)
        chunk = _one_row_per_subject(chunk)
        splits = _by_class(chunk, n_folds, learner.seed())
    learners = _with_rivals(learner)
    by_fold: dict[str, list[np.ndarray]] = {name: [] for name in learners}
    for k, split in enumerate(splits):
        progress.report("Cross-validating", k / len(splits))
        for name, each in learners.items():
            may_warn = each is learner and split is splits[-1]  # one fit is enough to say how columns are read
            with progress.muted() if may_warn else quietly():
                by_fold[name].append(_predicted(each, chunk, *split))
    tested = np.concatenate([test for _, test in splits])
    return Validation(
        labels=chunk.labels[tested],
        weights=None if chunk.weights is None else chunk.weights[tested],
        groups=None if chunk.groups is None else chunk.groups[tested],
        folds=np.repeat(range(len(splits)), [len(test) for _, test in splits]),
        probabilities={name: np.concatenate(parts) for name, parts in by_fold.items()},
    )


def _with_rivals(learner: Learner) -> dict[str, Learner]:
    """What the user left as it was stays at the simpler model's own default."""
    changed = [each.name for each in fields(learner) if getattr(learner, each.name) != each.default]
    plain_ban = TextbookLearner(**{name: getattr(learner, name) for name in SHARED.intersection(changed)})
    ours: dict[str, Learner] = {"BAN": learner}
    if not isinstance(learner, TextbookLearner):
        ours = {"tuned BAN": learner, "BAN": plain_ban}
    elif learner.max_parents != 1 or learner.structure is not None:
        ours["one-parent BAN"] = plain_ban
    return ours | {"naive Bayes": replace(plain_ban, penalty=inf), "TAN": replace(plain_ban, criterion="loglik")}


def _for_classes(learner: Learner, target: Target, present: np.ndarray) -> Learner:
    """The learner for rows that have only the classes at those positions. Costs don't change probabilities."""
    prior = prior_of(learner.class_prior, target)
    if prior is not None:
        prior = prior[present] / prior[present].sum()
    weights: Any = class_weights_of(learner.class_weight, target)
    if isinstance(weights, np.ndarray):
        weights = {target.classes[c]: weights[c] for c in present}
    return replace(learner, class_prior=prior, class_weight=weights, costs=None)


def _predicted(learner: Learner, chunk: Chunk, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The test rows' probabilities. The training rows may lack a class, which then gets 0."""
    present = np.unique(chunk.labels[train])
    model = _for_classes(learner, chunk.target, present).learn(Chunks.of(chunk.take(train)))
    # Rare values are bound to be unseen in some fold, so they get no warning.
    logs = model.log_probabilities(chunk.table.take(test), learner.n_jobs, InputNotices())
    probabilities = np.zeros((len(test), len(chunk.target.classes)))
    probabilities[:, present] = np.exp(logs)
    return probabilities


def _one_row_per_subject(chunk: Chunk) -> Chunk:
    """Spell out a table of frequencies. Holding out a whole count would hide every subject with those values."""
    if not is_frequency_table(chunk):
        return chunk
    counts = chunk.row_weights
    if counts.sum() * len(chunk.table.columns) > MAX_EXPANDED_CELLS:
        raise BanlearnError(
            f"The weights count {counts.sum():,.0f} rows, which are too many to cross-validate. Scale the counts down."
        )
    return replace(chunk.take(np.repeat(np.arange(len(counts)), counts.astype(np.intp))), weights=None)


def _by_class(chunk: Chunk, n_folds: int, seed: int) -> list[Split]:
    is_rare = np.bincount(chunk.labels) < n_folds
    if is_rare.all():
        raise BanlearnError(f"No class has {n_folds} rows, one for each fold. Lower `folds=`.")
    if is_rare.any():
        warn(f"With fewer rows than folds, {listing(map(plain, chunk.target.classes[is_rare]))} can hardly be judged.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(chunk.labels, chunk.labels))


def _by_group(groups: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    n_groups = len(np.unique(groups))
    if n_groups < n_folds:
        raise BanlearnError(f"`groups=` has {n_groups} value(s), and {n_folds} folds need one each. Lower `folds=`.")
    return list(GroupKFold(n_folds, shuffle=True, random_state=seed).split(groups, groups=groups))


def _by_time(times: np.ndarray, groups: np.ndarray | None, n_folds: int) -> list[Split]:
    """Cut the rows into periods of like size, and test each but the first on a fit to all before it.

    Rows of one time stay together, so there may be fewer folds. The fit leaves out the groups that are being tested.
    """
    _, moments, sizes = np.unique(times, return_inverse=True, return_counts=True)
    middles = (sizes.cumsum() - sizes / 2) / len(times)
    periods = (middles * (n_folds + 1)).astype(int)[moments]
    splits = []
    for period in np.unique(periods)[1:]:
        train, test = periods < period, periods == period
        if groups is not None:
            train &= ~np.isin(groups, groups[test])
        if train.any():
            splits.append((np.flatnonzero(train), np.flatnonzero(test)))
    if not splits:
        others = "" if groups is None else " of other groups"
        raise BanlearnError(f"By `time=`, there are no earlier rows{others} to train on.")
    return splits
