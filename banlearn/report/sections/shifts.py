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
    """`name` is None for the model's score."""

    name: str | None
    psi: float
    verdict: str
    gaps: float
    training_gaps: float
    unseen: float

    @property
    def has_moved(self) -> bool:
        return self.verdict.startswith("shifted")


def shifts_of(model: Model, drift: pd.DataFrame, n_rows: float) -> list[Shift]:
    """The score first, and then the attributes, from the largest shift down."""
    n_levels = dict(zip(model.schema.names, model.schema.n_levels, strict=True))
    shifts = []
    for name, line in drift.iterrows():
        # Two samples of one population have a PSI of about chi-squared times this, which is large on few rows.
        scale = 1 / n_rows + 1 / model.structure.n_rows
        by_chance = scale * chdtri(n_levels.get(name, SCORE_BUCKETS), FALSE_ALARMS)
        verdict = _verdict(line.psi, by_chance)
        shifts.append(
            Shift(name if name in n_levels else None, line.psi, verdict, line.gaps, line.training_gaps, line.unseen)
        )
    return sorted(shifts, key=lambda shift: (shift.name is not None, -shift.psi))


def _verdict(psi: float, by_chance: float) -> str:
    if psi < SOME_SHIFT:
        return "stable"
    if psi < by_chance:
        return "within chance"
    return "shifted" if psi < LARGE_SHIFT else "shifted a lot"
