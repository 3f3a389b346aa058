"""The scorecard's lines, grouped by attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from banlearn.data.target import BINARY
from banlearn.model.model import Model
from banlearn.model.points import PointScale
from banlearn.report.scorecard import obstacle, scorecard
from banlearn.report.sections.columns import Column

POINTS, ODDS, PDO = 600, 50, 20  # This is the usual scale: 600 points at odds of 50 to 1, and 20 more to double them.
MOST_ATTRIBUTES = 100  # Nobody adds up more by hand, and the points for gaps take a prediction for each attribute.
MOST_LINES = 2_500  # They would fill some thirty pages.


@dataclass(frozen=True)
class Card:
    """An attribute's points by level, and the rows of `scorecard` that add points for a level of its parent too."""

    name: str
    by_level: list[tuple[str, float]]
    for_gap: float | None  # It is None where a gap is one of the levels.
    pairs: list[Any]


@dataclass(frozen=True)
class ScorecardSection:
    """It has no cards if the scorecard is too long to read."""

    good: Any
    base: float = 0.0
    cards: Sequence[Card] = ()
    points: int = POINTS
    odds: int = ODDS
    pdo: int = PDO


def scorecard_section(model: Model, positive: Any, ranked: list[Column]) -> ScorecardSection | None:
    """None if the model has no scorecard."""
    if len(model.classes) != BINARY or obstacle(model) or not any(column.is_used for column in ranked):
        return None
    good = None if positive is None else model.classes[1 - model.schema.target.position(positive, "positive")]
    scale = PointScale.of(model, POINTS, ODDS, PDO, good)
    n_lines = sum(table.logs[0].size for table in model.network.tables)
    if len(ranked) > MOST_ATTRIBUTES or n_lines > MOST_LINES:
        return ScorecardSection(model.classes[scale.good])
    lines = scorecard(model, scale)
    base, lines = lines.points.iloc[0], lines.iloc[1:]
    cards = []
    for column in (column for column in ranked if column.is_used):
        own = lines[lines.attribute == column.name]
        alone = own[own.parent.isna()]
        by_level = [(level.name, alone.points.iloc[level.code]) for level in column.levels]
        for_gap = None if model.schema.attributes[column.position].gap_level else alone.gap_points.iloc[0]
        cards.append(Card(column.name, by_level, for_gap, list(own[own.parent.notna()].itertuples())))
    return ScorecardSection(model.classes[scale.good], base, cards)
