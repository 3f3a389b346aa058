"""Decisions by a threshold, and the reasons for them."""

import numpy as np

from banlearn.data.schema import UnseenValues
from banlearn.data.table import Table
from banlearn.model.model import Model, best_others


def by_threshold(probabilities: np.ndarray, positive: int, threshold: float) -> np.ndarray:
    """The positive class where its probability is at least the threshold, and elsewhere the most probable other."""
    return np.where(probabilities[:, positive] >= threshold, positive, best_others(probabilities, positive))


def explained_pair(model: Model, positive: int | None) -> list[object] | None:
    """The positive class against each row's most probable other, so that a sign means the same in every row."""
    return None if positive is None else [model.classes[positive], None]


def reasons(model: Model, table: Table, positive: int | None, most: int) -> np.ndarray:
    """texts[k, n]: each row's largest terms, as "attribute: level (+0.84)". None where it has no more."""
    codes = model.schema.encode(table, UnseenValues())  # predicting has told of them
    terms = model.terms(codes, table.n_rows, explained_pair(model, positive))[:, 1:]
    findings = [[f"{each.name}: {level}" for level in each.levels] for each in model.schema.attributes]
    texts = np.full((most, table.n_rows), None, object)
    for k, chosen in enumerate(np.argsort(-abs(terms), kind="stable")[:, :most].T):
        for n, i in enumerate(chosen.tolist()):
            if terms[n, i]:
                texts[k, n] = f"{findings[i][codes[i][n]]} ({terms[n, i]:+.2f})"
    return texts
