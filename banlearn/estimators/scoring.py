"""The cost of a structure that the user gives."""

from collections.abc import Sequence
from typing import Any

from banlearn.data.sources import Chunks
from banlearn.estimators.base import training_chunk
from banlearn.learning.textbook import TextbookLearner


def score_structure(
    X: Any,
    y: Any,
    arcs: Sequence[tuple[str, str]],
    criterion: str = "mdl",
    *,
    sample_weight: Any = None,
    **options: Any,
) -> float:
    """Return the cost of a given BAN on a table. Lower is better.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
    arcs : list of (parent, child)
        The arcs between attributes, with any number of parents. No arcs is naive Bayes.
    criterion : str, default="mdl"
        As in `BANClassifier`.
    sample_weight : array-like of shape (n_rows,), optional
    **options
        `BANClassifier`'s options for the score and for reading columns, such as `penalty` or `categorical`.

    Returns
    -------
    float
        In nats.
    """
    learner = TextbookLearner(criterion=criterion, **options)
    return learner.cost_of(arcs, Chunks.of(training_chunk(X, y, sample_weight, learner.n_jobs)))
