"""A model's effects as tables for people: by attribute, and as a scorecard."""

from itertools import product
from math import inf, log
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.target import BINARY
from banlearn.errors import BanlearnError, listing
from banlearn.model.effects import Effects
from banlearn.model.model import Model


class EffectTables:
    """With two classes, an effect is on the log-odds of the positive one. With more, each class has its own."""

    def __init__(self, model: Model, positive: Any = None) -> None:
        self.model = model
        self.effects = Effects.of(model)
        self.positive = model.positive_class(positive)
        self.is_binary = len(model.classes) == BINARY

    @property
    def meaning(self) -> str:
        if self.is_binary:
            return f"effect on the log-odds of {self.model.classes[self.positive]}"
        return "effect on each class's score"

    def importances(self) -> pd.Series:
        """By column, with 0 for one that was left out."""
        schema = self.model.schema
        shares = pd.Series(self.effects.importances(self.model), schema.names, name="importance")
        return shares.reindex(schema.columns, fill_value=0.0)

    def linked(self, name: str) -> dict[str, np.ndarray]:
        """For each attribute that shares an arc with it, interaction[c, own level, other level]."""
        names = self.model.schema.names
        i = self.model.schema.index(name)
        forest = self.model.network.forest
        found = {names[child]: self.effects.interaction[child] for child in forest.children[i]}
        if (parent := forest.parents[i]) is not None:
            found = {names[parent]: self.effects.interaction[i].swapaxes(1, 2), **found}
        return found

    def effect(self, name: str) -> pd.DataFrame:
        model = self.model
        i = model.schema.index(name)
        main = self.effects.main[i]
        counts = np.full(main.shape, np.nan) if model.counts is None else model.counts.levels[i]
        rows = counts.sum(0)
        columns = {"rows": rows}
        for label, own in zip(model.classes, counts, strict=True):
            columns[f"rate({label})"] = own / np.where(rows > 0, rows, np.nan)
        columns |= self._by_class(main)
        for other, interaction in self.linked(name).items():
            cells = self._cells(i, model.schema.index(other))
            mean_square = (interaction**2 * cells).sum(2) / cells.sum(1)
            columns[f"interaction({other})"] = self._size(mean_square)
        if i in self.effects.in_patterns:
            columns[f"interaction({model.structure.subtype_name})"] = self._size(self.effects.in_patterns[i] ** 2)
        return pd.DataFrame(columns, model.levels(i))

    def interaction(self, name: str, other: str) -> pd.DataFrame:
        """A row for each pair of their levels."""
        schema = self.model.schema
        levels = [self.model.levels(schema.index(each)) for each in (name, other)]
        linked = self.linked(name)
        if other not in linked:
            raise BanlearnError(f"{name!r} has no arc with {other!r}. It has arcs with {listing(linked) or 'nothing'}.")
        by_pair = linked[other].reshape(len(self.model.classes), -1)
        return pd.DataFrame(self._by_class(by_pair), pd.MultiIndex.from_product(levels))

    def scorecard(self, points: float, odds: float, pdo: float) -> pd.DataFrame:
        """score = points + pdo · log₂(the row's odds / odds)"""
        self._check_scorecard(points, odds, pdo)
        per_nat = pdo / log(2)
        base = points + per_nat * (self._log_odds(self.effects.base) - log(odds))
        lines: list[tuple[Any, ...]] = [("(base)", None, None, None, base)]
        attributes = self.model.schema.attributes
        for attribute, main in zip(attributes, self.effects.main, strict=True):
            by_level = zip(attribute.levels, per_nat * self._log_odds(main), strict=True)
            lines += [(attribute.name, level, None, None, value) for level, value in by_level]
        for parent, child in self.model.network.forest.arcs:
            table = per_nat * self._log_odds(self.effects.interaction[child])
            above, own = attributes[parent], attributes[child]
            pairs = zip(product(own.levels, above.levels), table.T.ravel(), strict=True)
            lines += [(own.name, level, above.name, given, value) for (level, given), value in pairs]
        columns = ["attribute", "level", "parent", "parent_level", "points"]
        return pd.DataFrame(lines, columns=columns, dtype=object).astype({"points": float})

    def _check_scorecard(self, points: float, odds: float, pdo: float) -> None:
        if not self.is_binary:
            raise BanlearnError(f"A scorecard is for two classes, and the model has {len(self.model.classes)}.")
        if self.effects.in_patterns:
            raise BanlearnError(
                "This model's subtypes hold patterns, so no points add up to its score. Fit it with subtypes=1."
            )
        for option, value, least in (("points", points, -inf), ("odds", odds, 0), ("pdo", pdo, 0)):
            if not (isinstance(value, Real) and least < float(value) < inf):
                raise BanlearnError(f"`{option}=` must be a number{' above 0' * (least == 0)}; got {value!r}.")

    def _cells(self, i: int, other: int) -> np.ndarray:
        """The share of the rows at [i's level, the other's level]."""
        return self.effects.cells[i].T if self.model.network.forest.parents[i] == other else self.effects.cells[other]

    def _log_odds(self, scores: np.ndarray) -> np.ndarray:
        """The two classes' scores are opposites."""
        return 2 * scores[self.positive]

    def _by_class(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        if self.is_binary:
            return {"effect": self._log_odds(scores)}
        return {f"effect({label})": own for label, own in zip(self.model.classes, scores, strict=True)}

    def _size(self, mean_square: np.ndarray) -> np.ndarray:
        """On the scale of the effects."""
        return np.sqrt(mean_square.mean(0)) * (2 if self.is_binary else 1)


def good_class(model: Model) -> Any:
    """What a high score stands for: not the class that the user named as positive, and otherwise the commoner."""
    return model.classes[model.class_prior.argmax() if model.positive is None else int(model.positive == 0)]


def scorecard(model: Model, points: float, odds: float, pdo: float, good: Any = None) -> pd.DataFrame:
    label = good_class(model) if good is None else model.classes[model.schema.target.position(good, "good")]
    return EffectTables(model, label).scorecard(points, odds, pdo)
