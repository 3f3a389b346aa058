"""Whether gaps should be summed out, or be a level of their own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from banlearn.data.cells import recode
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.model.fitted import Model
from banlearn.scores.criteria import Score

# A level misleads when a value goes missing for a new reason, so it has to win clearly.
LEAST_SHARE, LEAST_NATS = 0.02, 10.0


def tune_with_gaps(tune: Callable[[Schema, Rows], Model], schema: Schema, rows: Rows) -> Model:
    """Tune with gaps summed out and, if some columns' gaps depend on the class, again with levels for those."""
    model, weighted = tune(schema, rows), rows.rescaled()
    telling = [i for i, codes in enumerate(rows.codes) if codes.min() < 0 and _depends_on_class(codes < 0, weighted)]
    if not telling:
        return model
    attributes, codes = list(schema.attributes), list(rows.codes)
    for i in telling:
        codes[i] = recode(codes[i], np.arange(rows.levels[i]), gap=rows.levels[i])
        attributes[i] = replace(attributes[i], gap_level=True)
    schema = replace(schema, attributes=tuple(attributes))
    rival = tune(schema, replace(rows, codes=codes, levels=schema.levels))
    assert model.tuning and rival.tuning
    loss = model.tuning.held_out_log_loss
    margin = max(LEAST_SHARE * loss, LEAST_NATS / model.structure.n_rows)
    return rival if rival.tuning.held_out_log_loss < loss - margin else model


def _depends_on_class(gaps: np.ndarray, rows: Rows) -> bool:
    """By MDL: whether an arc from the class to "is a gap" would pay."""
    n = np.bincount(2 * rows.labels.astype(np.intp) + gaps, rows.weights, 2 * rows.n_classes).astype(float)
    return bool(Score().gain(n.reshape(1, -1, 2), n.sum()) > 1e-9)
