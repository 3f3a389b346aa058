"""Each attribute as the report shows it: how much it matters, and the effects of its levels."""

import re
from dataclasses import dataclass
from math import inf, log

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.report.effects import EffectTables

FEW_ROWS = 20  # A rate among fewer rows is uncertain by over 20 points either way.
FEW_ROWS_OF_CLASS = 5  # One row more or less would move an effect that rests on fewer.
LARGE_EFFECT = log(2)  # It doubles or halves the odds.
MOST_CLASSES = 30  # With more, a level lists only those that it is most for and against.


@dataclass(frozen=True)
class ClassEffect:
    """A level's effect on one class, with that class's training rows at the level and their share of all there."""

    label: str
    effect: float
    rows: float
    rate: float

    @property
    def is_doubtful(self) -> bool:
        return self.effect > 0 and self.rows < FEW_ROWS_OF_CLASS


@dataclass(frozen=True)
class Level:
    """`by_class` has only the positive class if there is one. Otherwise it starts with the most favoured class."""

    code: int
    name: str
    rows: float
    by_class: list[ClassEffect]

    @property
    def is_doubtful(self) -> bool:
        return self.rows < FEW_ROWS

    @property
    def few_exceptions(self) -> float | None:
        """The rows that go against a large effect on the positive class, if its size rests on just a few of them."""
        [own] = self.by_class
        exceptions = own.rows if own.effect < 0 else self.rows - own.rows
        return exceptions if exceptions < FEW_ROWS_OF_CLASS and abs(own.effect) > LARGE_EFFECT else None


@dataclass(frozen=True)
class Column:
    position: int
    name: str
    read_as: str
    importance: float
    direction: int  # It is 1 if the positive class's probability was made to rise with the column, and -1 if to fall.
    levels: list[Level]
    interactions: dict[str, float]  # Each one's root mean square, by the names of its other attributes.

    @property
    def is_used(self) -> bool:
        return len(self.levels) > 1

    @property
    def reach(self) -> float:
        return max(abs(each.effect) for level in self.levels for each in level.by_class)

    @property
    def extremes(self) -> list[Level]:
        """The levels with the lowest and the highest rate of the positive class, if two have enough rows to say."""
        sound = sorted((each for each in self.levels if each.rows >= FEW_ROWS), key=lambda each: each.by_class[0].rate)
        return [sound[0], sound[-1]] if sound[1:] else []


def columns_of(tables: EffectTables) -> list[Column]:
    """In the order of the attributes."""
    importances = tables.importances()[tables.model.schema.names]
    return [_column(tables, i, importance) for i, importance in enumerate(importances)]


def _column(tables: EffectTables, i: int, importance: float) -> Column:
    model = tables.model
    attribute = model.schema.attributes[i]
    table = tables.effect(attribute.name)
    labels = model.classes if tables.positive is None else [model.classes[tables.positive]]
    effects = table[["effect"] if tables.is_binary else [f"effect({label})" for label in labels]].to_numpy()
    rates = table[[f"rate({label})" for label in labels]].to_numpy()
    rows = table["rows"].to_numpy()
    names = attribute.levels

    def level(x: int) -> Level:
        class_rows = np.where(rows[x] == 0, 0, rows[x] * rates[x]).round(2).tolist()
        by_class = [ClassEffect(str(labels[c]), effects[x, c], class_rows[c], rates[x, c]) for c in _listed(effects[x])]
        return Level(x, str(names[x]), float(rows[x]), by_class)

    interactions = {
        heading.removeprefix("interaction(")[:-1]: np.sqrt(tables.effects.shares[i] @ sizes**2)
        for heading, sizes in table.filter(regex=r"^interaction\(").items()
    }
    directions = {} if model.tuning is None else model.tuning.monotonic
    direction = directions.get(attribute.name, 0) * (1 if tables.positive else -1)
    levels = [level(x) for x in _reading_order(attribute)]
    return Column(i, attribute.name, attribute.describe(), importance, direction, levels, interactions)


def _listed(effects: np.ndarray) -> list[int]:
    falling = np.argsort(-effects, kind="stable").tolist()
    return falling if len(falling) <= MOST_CLASSES else falling[: MOST_CLASSES // 2] + falling[-MOST_CLASSES // 2 :]


def _reading_order(attribute: Attribute) -> list[int]:
    """The levels' codes. Categories that start with a number go by that number, so that 2 comes before 10."""
    codes = list(range(attribute.n_levels))
    if isinstance(attribute, Bins) or attribute.ordered:
        return codes
    starts = [re.match(r"[-+]?\d+(\.\d+)?", str(name)) for name in attribute.levels]
    numbers = [float(start[0]) if start else inf for start in starts]
    return sorted(codes, key=numbers.__getitem__)
