"""A model's effects as lines of points, which add up to a complete row's score."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.codes import GAP
from banlearn.errors import BanlearnError
from banlearn.inference.case import sample
from banlearn.inference.evidence import Evidence
from banlearn.model.effects import DRAWN_ROWS, Effects
from banlearn.model.model import Model
from banlearn.model.points import PointScale

ROUNDING = 1e-8  # A term of fewer nats is floating-point noise, and gets no line.
COLUMNS = ["attribute", "level", "parent", "parent_level", "gap_points", "points"]


def obstacle(model: Model) -> str | None:
    """Why no lines of points can add up to the score of this model of two classes, or None if they can."""
    if model.network.for_complete_rows.tilts:
        return "This model's subtypes hold patterns, so no points add up to its score. Fit it with `subtypes=1`."
    if model.network.dag.most_parents > 1:
        return "A scorecard's lines hold one parent, and this model has several. Fit it with `max_parents=1`."
    return None


def scorecard(model: Model, scale: PointScale) -> pd.DataFrame:
    if reason := obstacle(model):
        raise BanlearnError(f"{reason} Each row's points can still be had.")
    effects = Effects.of(model)

    def points(scores: np.ndarray) -> np.ndarray:
        return scale.per_nat * (scores[scale.good] - scores[1 - scale.good])

    attributes = model.schema.attributes
    least = ROUNDING * scale.per_nat
    mains = [points(main) for main in effects.main]
    lines: list[tuple[Any, ...]] = [("(base)", None, None, None, None, scale.offset + points(effects.base))]
    for attribute, by_level, for_gap in zip(attributes, mains, _gap_points(model, scale, mains), strict=True):
        if abs(by_level).max() > least:
            pairs = zip(attribute.levels, by_level, strict=True)
            lines += [(attribute.name, level, None, None, for_gap, value) for level, value in pairs]
    for (parent, child), interaction in effects.interactions.items():
        above, own = attributes[parent], attributes[child]
        for (level, given), value in zip(product(own.levels, above.levels), points(interaction).T.ravel(), strict=True):
            if abs(value) > least:
                lines.append((own.name, level, above.name, given, None, value))
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object).astype({"gap_points": float, "points": float})


def _gap_points(model: Model, scale: PointScale, mains: list[np.ndarray]) -> Iterator[float]:
    """What a gap scores in place of each attribute's own line: its level's points, or else a mean over drawn rows."""
    _, codes = sample(model.network, DRAWN_ROWS, np.random.default_rng(0))
    whole = scale.of_logs(model.log_posterior(Evidence(codes, DRAWN_ROWS)))
    gaps = np.full(DRAWN_ROWS, GAP, np.int8)
    for i, (attribute, main) in enumerate(zip(model.schema.attributes, mains, strict=True)):
        if attribute.gap_level:
            yield main[attribute.gap_code]
        else:
            with_gap = scale.of_logs(model.log_posterior(Evidence([*codes[:i], gaps, *codes[i + 1 :]], DRAWN_ROWS)))
            yield np.mean(with_gap - (whole - main[codes[i]]))
