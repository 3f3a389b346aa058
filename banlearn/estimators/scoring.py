"""The cost of a structure that the user gives."""

from collections.abc import Sequence
from typing import Any

from banlearn.data.counts import RowCounts
from banlearn.data.sources import Chunks
from banlearn.estimators.base import training_chunk
from banlearn.estimators.options import arcs_of
from banlearn.estimators.textbook import BANClassifier
from banlearn.model.families import families, naive_families
from banlearn.model.structure import Structure
from banlearn.search.forests import parents_from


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
        The arcs between attributes, which must form a forest. No arcs is naive Bayes.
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
    settings = BANClassifier(criterion, **options)
    score, chunk = settings._score(), training_chunk(X, y, sample_weight, settings.n_jobs)
    schema, survey = settings._discover(Chunks.of(chunk))
    parents = parents_from(arcs_of(arcs, schema, "arcs"), schema.names)
    counts = RowCounts(schema.encode_chunk(chunk)).as_rows(survey.weighing)
    chosen, naive = families(counts, parents), naive_families(counts)
    return Structure.measure(schema, parents, counts.classes, chosen, naive, score).cost
