"""Cross-validate an estimator beside simpler models."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from banlearn import progress
from banlearn.data.cells import plain
from banlearn.data.table import as_target
from banlearn.errors import BanlearnError, DataWarning, listing, warn
from banlearn.estimators.options import costs_of, prior_of, seed_of
from banlearn.estimators.textbook import BANClassifier
from banlearn.estimators.tuned import TunedBANClassifier
from banlearn.model.fitted import best_classes

FLOOR = 1e-15  # the probability granted to a class that the training folds never had


def cross_validate(
    clf: BANClassifier | TunedBANClassifier, X: pd.DataFrame, y: pd.Series, folds: int
) -> dict[str, Any]:
    """Each row is predicted once, by models that never saw it. Cut points and tuning are redone in each fold."""
    target, labels = as_target(y)
    if len(y) < folds:
        raise BanlearnError(f"The table has {len(y)} labelled row(s), too few for {folds} folds. Lower `folds=`.")
    prior, costs = prior_of(clf.class_prior, target), costs_of(clf.costs, target)
    n_classes, rows = len(target.classes), np.arange(len(y))
    if (rare := np.bincount(labels) < folds).any():
        warn(f"With fewer rows than folds, {listing(map(plain, target.classes[rare]))} can hardly be judged.")
    fold = np.empty(len(y), int)
    shuffled = np.random.default_rng(seed_of(clf.random_state)).permutation(len(y))
    fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = rows % folds  # deals each class round the folds

    models = _rivals(clone(clf).set_params(class_prior=None, costs=None))
    probabilities = {name: np.zeros((len(y), n_classes)) for name in [*models, "majority class"]}
    for k in range(folds):
        progress.report("Cross-validating", k / folds)
        train, test = fold != k, np.flatnonzero(fold == k)
        probabilities["majority class"][test] = np.bincount(labels[train], minlength=n_classes) / train.sum()
        for name, model in models.items():
            with warnings.catch_warnings(), progress.muted():
                warnings.filterwarnings("ignore", "Values not seen in training")  # rare values, as expected in folds
                if k:
                    warnings.simplefilter("ignore", DataWarning)  # the first fold has said how columns are read
                present = np.unique(labels[train])
                model.set_params(class_prior=None if prior is None else prior[present] / prior[present].sum())
                probabilities[name][np.ix_(test, present)] = model.fit(X[train], y[train]).predict_proba(X.iloc[test])

    decisions = {name: best_classes(p, costs) for name, p in probabilities.items()}
    figures = {}
    for name, p in probabilities.items():
        accuracy = float((decisions[name] == labels).mean())
        figures[name] = {
            "accuracy": accuracy,
            "standard_error": (accuracy * (1 - accuracy) / len(y)) ** 0.5,
            "log_loss": float(-np.log(np.maximum(p[rows, labels], FLOOR)).mean()) + 0.0,
        } | ({} if costs is None else {"cost": float(costs[labels, decisions[name]].mean())})
    confusion = np.zeros((n_classes, n_classes), int)
    np.add.at(confusion, (labels, decisions[next(iter(models))]), 1)
    classes = [plain(label) for label in target.classes]
    return {"rows": len(y), "folds": folds, "classes": classes, "models": figures, "confusion": confusion.tolist()}


def _rivals(clf: Any) -> dict[str, Any]:
    """The estimator, then the textbook models that read the columns as it does."""
    shared = ("missing", "bins", "categorical", "numeric", "max_levels", "smoothing", "n_jobs")
    reading = {name: value for name, value in clf.get_params().items() if name in shared and value != "auto"}
    ours = {"tuned BAN": clf, "BAN": BANClassifier(**reading)} if isinstance(clf, TunedBANClassifier) else {"BAN": clf}
    return ours | {"naive Bayes": BANClassifier(penalty=np.inf, **reading), "TAN": BANClassifier("loglik", **reading)}
