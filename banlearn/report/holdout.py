"""Judge a fitted model on rows whose classes are known."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from banlearn.data.attributes import Categories
from banlearn.data.cells import Cells, plain
from banlearn.data.codes import GAP
from banlearn.data.rows import Rows
from banlearn.data.schema import InputNotices
from banlearn.data.table import Table
from banlearn.errors import BanlearnError, listing, warn
from banlearn.learning.leaks import leak_notices
from banlearn.model.model import Model
from banlearn.report.metrics import Outcomes, curves, evaluation
from banlearn.report.overlap import seems_trained_on

MOST_STRANGERS = 0.1  # with a larger share of labels that the model never had, it is the wrong column or spelling

TRAINING_ROWS = (
    "These rows seem to be, in large part, the ones that the model was fitted on, so the figures are optimistic. "
    "Judge it on rows that were kept out of training."
)


def evaluate_holdout(
    model: Model, tables: Iterable[Table], labels: Cells, positive: int | None, weights: np.ndarray | None = None
) -> dict[str, Any]:
    """The model's figures beside those of guessing, with the cautions that a reader needs, which are also warned of.

    `tables` are the holdout's blocks of rows, in order. `labels` and `weights` are for all of them.
    """
    probabilities, codes = _predicted(model, tables)
    if labels.n_rows != len(probabilities):
        raise BanlearnError(f"X has {len(probabilities):,} rows, but y has {labels.n_rows:,} labels.")
    class_codes, cautions = _class_codes(model, labels)
    rows = Rows(codes, model.schema.n_levels, class_codes, len(model.classes), weights)
    judged = np.flatnonzero((rows.labels != GAP) & (rows.row_weights > 0))
    if not len(judged):
        raise BanlearnError("Every row with a class has a weight of 0.")
    rows, probabilities = rows.take(judged), probabilities[judged]
    outcomes = Outcomes(model.classes, rows.labels, model.costs, positive, rows.weights)
    if model.counts is not None:
        cautions += leak_notices(model.schema, model.counts)
        if seems_trained_on(replace(rows, weights=outcomes.row_weights), model.counts):
            cautions.append(TRAINING_ROWS)
    for caution in cautions:
        warn(caution)
    by_model = {"tuned BAN" if model.tuning else "BAN": probabilities, "prior alone": outcomes.guess()}
    return evaluation(by_model, outcomes) | {"curves": curves(probabilities, outcomes), "cautions": cautions}


def _predicted(model: Model, tables: Iterable[Table]) -> tuple[np.ndarray, list[np.ndarray]]:
    """All the rows' probabilities, and each attribute's codes."""
    notices = InputNotices()
    logs, codes = [], []
    for table in tables:
        evidence = model.evidence(table, notices)
        logs.append(model.log_posterior(evidence))
        codes.append(evidence.codes)
    notices.warn()
    return np.exp(np.concatenate(logs)), [np.concatenate(column) for column in zip(*codes, strict=True)]


def _class_codes(model: Model, labels: Cells) -> tuple[np.ndarray, list[str]]:
    """Each row's class, or GAP if the row has to be skipped, and what to tell of those."""
    target = model.schema.target
    classes = tuple(map(plain, target.classes))
    codes, strangers = Categories(target.name, "text", classes).encode(labels)
    n_gaps = int(labels.gaps.sum())
    n_strangers = int((codes == GAP).sum()) - n_gaps
    if n_gaps == len(codes):
        raise BanlearnError(f"No row has a label in {target.name!r}.")
    if n_strangers > MOST_STRANGERS * (len(codes) - n_gaps):
        raise BanlearnError(f"The labels {listing(strangers)} are not classes. The classes are {listing(classes, 30)}.")
    skipped = []
    if n_strangers:
        skipped.append(f"Skipped {n_strangers:,} row(s) of {listing(strangers)}, which the model has no class for.")
    if n_gaps:
        skipped.append(f"Skipped {n_gaps:,} row(s) with no label in {target.name!r}.")
    return codes.astype(np.intp), skipped
