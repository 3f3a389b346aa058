"""How far the holdout has drifted from the training rows, in words."""

from dataclasses import dataclass

import pandas as pd
from scipy.special import chdtri

from banlearn.model.model import Model

SOME_SHIFT, LARGE_SHIFT = 0.1, 0.25  # These are the usual limits for the population stability index.
FALSE_ALARMS = 0.001  # So often would a column that hasn't moved be called shifted.
SCORE_BUCKETS = 10


@dataclass(frozen=True)
class Shift:
    """`name` is None for the model's score. Chance alone seldom gives a PSI above `by_chance`."""

    name: str | None
    psi: float
    by_chance: float
    gaps: float
    training_gaps: float
    unseen: float

    @property
    def has_moved(self) -> bool:
        return self.psi >= max(SOME_SHIFT, self.by_chance)

    @property
    def verdict(self) -> str:
        if self.has_moved:
            return "shifted" if self.psi < LARGE_SHIFT else "shifted a lot"
        return "stable" if self.psi < SOME_SHIFT else "within chance"


def shifts_of(model: Model, drift: pd.DataFrame, n_rows: float) -> list[Shift]:
    """The score first, and then the attributes, from the largest shift down."""
    n_levels = dict(zip(model.schema.names, model.schema.n_levels, strict=True))
    # Two samples of one population have a PSI of about chi-squared times this, which is large on few rows.
    scale = 1 / n_rows + 1 / model.structure.n_rows
    shifts = []
    for name, line in drift.iterrows():
        by_chance = scale * chdtri(n_levels.get(name, SCORE_BUCKETS), FALSE_ALARMS)
        shifts.append(
            Shift(name if name in n_levels else None, line.psi, by_chance, line.gaps, line.training_gaps, line.unseen)
        )
    return sorted(shifts, key=lambda shift: (shift.name is not None, -shift.psi))
