"""How many subtypes a table has room for."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from banlearn.errors import BanlearnError
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import Sample
from banlearn.limits import MAX_SUBTYPE_ATTRIBUTES, MAX_SUBTYPE_CELLS

FEWEST_OBSERVATIONS = 50  # With fewer, a fold can't judge subtypes.
MOST_COMPONENTS = 384  # The time of training, and of every prediction, grows with classes × subtypes.
# A step of training moves every level's tilts, however few of them its rows have. So these bound levels × subtypes for
# all attributes and classes together, and for the mean attribute.
MOST_TILTS, MOST_TILTS_EACH = 2**17, 3_200
FEW, MANY = 8, 48  # Gaps and weak patterns need few, and more than many would only cost time.


@dataclass(frozen=True)
class Subtypes:
    """What a model's subtypes may be. `given` is the user's number of them, and `limit` is the most."""

    untilted: Collection[int]
    given: int | None
    limit: int

    @classmethod
    def of(cls, card: Network, sample: Sample, untilted: Collection[int], given: int | None) -> "Subtypes":
        n_cells = sum(table.logs.size for table in card.tables)
        room = max(MAX_SUBTYPE_CELLS // max(n_cells, 1), 1) if len(card.tables) <= MAX_SUBTYPE_ATTRIBUTES else 1
        if given is not None and given > room:
            raise BanlearnError(
                f"`subtypes=` is {given:,}, but {len(card.tables):,} attributes with {n_cells:,} table entries leave "
                f"room for {room:,}. Lower it, or fit on fewer columns."
            )
        n_classes = sample.rows.n_classes
        can_help = len(card.tables) > 1 and n_classes > 1
        if not can_help or sample.weights.sum() < FEWEST_OBSERVATIONS or not sample.can_hold_out(0):
            return cls(untilted, given, 1)
        by_levels = min(MOST_TILTS // n_classes, MOST_TILTS_EACH * len(card.tables)) // sum(card.n_levels)
        affordable = min(MOST_COMPONENTS // n_classes, max(by_levels, FEW))
        return cls(untilted, given, given or int(np.clip(affordable, 1, room)))

    def size(self, wanted: float) -> int:
        return self.given or min(int(wanted), self.limit)
