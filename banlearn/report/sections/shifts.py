"""How far the holdout has drifted from the training rows, in words."""

from dataclasses import dataclass

import pandas as pd

from banlearn.model.model import Model
from banlearn.report.drift import LARGE_SHIFT, SOME_SHIFT, psi_by_chance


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
    attributes = model.schema.positions
    shifts = [
        Shift(name if name in attributes else None, line.psi, by_chance, line.gaps, line.training_gaps, line.unseen)
        for (name, line), by_chance in zip(drift.iterrows(), psi_by_chance(model, n_rows), strict=True)
    ]
    return sorted(shifts, key=lambda shift: (shift.name is not None, -shift.psi))
