"""Judge a fitted model on rows whose classes are known."""

from typing import Any

import numpy as np

from banlearn.data.attributes import Categories
from banlearn.data.cells import Cells, plain
from banlearn.data.codes import GAP
from banlearn.errors import BanlearnError, listing, warn
from banlearn.model.model import Model
from banlearn.report.metrics import evaluation

MOST_STRANGERS = 0.1  # with a larger share of labels that the model never had, it is the wrong column or spelling


def judge(model: Model, probabilities: np.ndarray, labels: Cells, positive: int | None) -> dict[str, Any]:
    """The model beside one that always gives its class prior."""
    if labels.n_rows != len(probabilities):
        raise BanlearnError(f"X has {len(probabilities):,} rows, but y has {labels.n_rows:,} labels.")
    codes = _class_codes(model, labels)
    probabilities = probabilities[codes != GAP]
    codes = codes[codes != GAP]
    prior = np.tile(model.class_prior, (len(codes), 1))
    rivals = {"tuned BAN" if model.tuning else "BAN": probabilities, "prior alone": prior}
    return evaluation(rivals, codes, model.classes, model.costs, positive)


def _class_codes(model: Model, labels: Cells) -> np.ndarray:
    target = model.schema.target
    classes = tuple(map(plain, target.classes))
    codes, strangers = Categories(target.name, "text", classes).encode(labels)
    n_gaps = int(labels.gaps.sum())
    n_strangers = int((codes == GAP).sum()) - n_gaps
    if n_gaps == len(codes):
        raise BanlearnError(f"No row has a label in {target.name!r}.")
    if n_strangers > MOST_STRANGERS * len(codes):
        raise BanlearnError(f"The labels {listing(strangers)} are not classes. The classes are {listing(classes, 30)}.")
    if n_strangers:
        warn(f"Skipped {n_strangers:,} row(s) of {listing(strangers)}, which the model has no class for.")
    if n_gaps:
        warn(f"Skipped {n_gaps:,} row(s) with no label in {target.name!r}.")
    return codes.astype(np.intp)
